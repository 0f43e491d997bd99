#include "control/shard/read.h"

#include "control/rpc/convert.h"

void shard_read_encode(const struct shard_read *read, size_t part, size_t part_count,
		       struct buffer *bytes)
{
	Shard__Request request = read->request;

	request.n_servers = 0;
	request.servers = ARENA_NEW(read->arena, Shard__Server *, read->request.n_servers);
	for (size_t i = part; i < read->request.n_servers; i += part_count)
		request.servers[request.n_servers++] = read->request.servers[i];
	shard__request__pack(&request,
			     buffer_extend(bytes, shard__request__get_packed_size(&request)));
}

static int fail_malformed(struct error *err)
{
	return error_set(err, -EBADMSG, "the measures of foreign tables are malformed");
}

static int add_measure(struct plan_table *table, const Shard__Measure *measure, struct arena *arena,
		       struct error *err)
{
	struct bounds *all = arena_copy(arena, table->bounds, table->column_count * sizeof(*all));
	struct segment_info part;

	TRY(segment_bounds_decode(bytes_to_span(measure->bounds), arena, &part, err));
	if (part.bounds_count != table->column_count)
		return fail_malformed(err);
	for (size_t i = 0; i < table->column_count; i++)
		bounds_add_bounds(&all[i], &part.bounds[i]);
	table->bounds = all;
	table->rows += measure->rows;
	return 0;
}

int shard_read_measure(struct shard_read *read, struct span bytes, struct error *err)
{
	Shard__Answer *answer = shard__answer__unpack(NULL, bytes.size, bytes.data);
	int rc = answer && answer->n_measures == read->request.n_scans ? 0 : fail_malformed(err);

	for (size_t i = 0; rc == 0 && i < answer->n_measures; i++)
		rc = add_measure(&read->tables[read->request.scans[i]->table], answer->measures[i],
				 read->arena, err);
	shard__answer__free_unpacked(answer, NULL);
	return rc;
}
