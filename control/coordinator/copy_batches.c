#include "control/coordinator/copy_batches.h"

#include "weir/storage/segment/codec.h"
#include "weir/storage/types/slice.h"

/* A batch whose blobs take more goes in parts. */
#define BOXED_SIZE_MAX (4 * MIB)

struct sender {
	struct row_sink sink;
	struct run *run;
	struct vector *slice;
	struct buffer bytes;
	struct buffer contents;
};

static int send_bytes(struct sender *sender, struct error *err)
{
	struct span bytes = {sender->bytes.data, sender->bytes.size};

	sender->bytes.size = 0;
	return sender->run->channel->write(sender->run->channel, bytes, err);
}

static int send_batch(struct row_sink *sink, unsigned worker, const struct batch *batch,
		      struct error *err)
{
	struct sender *sender = CONTAINER_OF(sink, struct sender, sink);
	struct batch part = {0, batch->column_count, sender->slice};

	(void)worker;
	for (size_t first = 0; first < batch->rows; first += part.rows) {
		part.rows = batch_rows_within(batch, first, BOXED_SIZE_MAX);
		columns_slice(batch->columns, batch->column_count, first, sender->slice);
		batch_encode(&part, &sender->bytes);
		TRY(send_bytes(sender, err));
	}
	return 0;
}

static int send_stream(struct sender *sender, const struct sql_command *command, struct error *err)
{
	struct run *run = sender->run;
	size_t width = run->shape->column_count;
	struct table_column *columns = ARENA_NEW(&run->binding.arena, struct table_column, width);

	for (size_t i = 0; i < width; i++)
		columns[i] = (struct table_column){run->shape->columns[i].name,
						   run->shape->columns[i].type};
	sender->slice = ARENA_NEW(&run->binding.arena, struct vector, width);
	if (command->table)
		TRY(catalog_list_contents(run->session->database->catalog, command->table->id,
					  catalog_snapshot_version(run->binding.snapshot),
					  &sender->contents, err));
	TRY(run_start_query(run, err));
	copy_weir_begin(columns, width, &sender->bytes);
	TRY(run_drain(run, &sender->sink, err));
	copy_weir_end(&sender->contents, &sender->bytes);
	return send_bytes(sender, err);
}

int copy_batches_out(struct run *run, const struct sql_command *command, struct error *err)
{
	struct budget *budget = &run->query->job.budget;
	struct sender sender = {{send_batch}, run, .bytes = {budget}, .contents = {budget}};
	int rc = send_stream(&sender, command, err);

	buffer_free(&sender.bytes);
	buffer_free(&sender.contents);
	return rc;
}
