/* Control messages with their payloads, but for plans, which are a target of their own. An input is
 * the message's size in two bytes, the message, and the payload. */
#include "control/rpc/channel.h"
#include "control/rpc/convert.h"
#include "tests/fuzz/rig.h"
#include "weir/control/rpc/preamble.h"
#include "weir/dataplane/exec/table_writer.h"
#include "weir/storage/base/fields.h"
#include "weir/storage/segment/codec.h"
#include "weir/storage/segment/transfer.h"

struct call {
	const Rpc__Message *message;
	struct span payload;
	struct job job;
	struct arena arena;
	struct store *store;
};

static int read_stage(struct call *call, struct error *err)
{
	const Rpc__RunStage *stage = call->message->run_stage;
	struct preamble preamble;
	struct segment_set set;

	for (size_t i = 0; i < stage->n_tables; i++) {
		TRY(table_decode(stage->tables[i], &call->arena, &set, err));
		for (size_t column = 0; column < set.column_count; column++)
			segment_set_bounds(&set, column);
	}
	return preamble_decode(bytes_to_span(stage->preamble), &preamble, err);
}

/* The payload stands for that of the `rows` that would follow. */
static int write_rows(struct call *call, struct error *err)
{
	const Rpc__BeginWrite *begin = call->message->begin_write;
	size_t count = begin->columns->n_types;
	const struct table_column *columns;
	const struct segment_info *segments;
	struct arrangement arrangement;
	struct batch batch;

	TRY(columns_decode(begin->columns, &call->arena, &columns, err));
	TRY(arrangement_decode(bytes_to_span(begin->arrangement), count, &call->arena, &arrangement,
			       err));

	enum type *types = ARENA_NEW(&call->arena, enum type, count);

	for (size_t i = 0; i < count; i++)
		types[i] = columns[i].type;

	struct batch_decoder *decoder = batch_decoder_create(NULL, types, count);
	struct table_writer *writer =
		table_writer_create(&call->job, call->store, 1, columns, count, &arrangement, true);
	struct row_sink *sink = table_writer_sink(writer);
	int rc = batch_decode(decoder, call->payload, &batch, err)
			 ?: sink->push(sink, 0, &batch, err)
			 ?: table_writer_finish(writer, &segments, &count, err);

	table_writer_destroy(writer);
	batch_decoder_destroy(decoder);
	return rc;
}

/* The payload is the size of a list of one segment, the list, and the parcel that would follow. */
static int import_parcel(struct call *call, struct error *err)
{
	struct span list = take_sized(&call->payload);
	struct segment_info *source, copy;
	size_t count = 0;

	TRY(segment_infos_decode(list, &call->arena, &source, &count, err));
	if (count != 1)
		return error_set(err, -EBADMSG, "there is not one segment");

	struct segment_import *import = segment_import_create(&call->job, call->store, 1, source);
	int rc = segment_import_add(import, call->payload, err)
			 ?: segment_import_finish(import, &copy, err)
			 ?: segment_verify(&call->job, call->store, &copy, err);

	segment_import_destroy(import);
	return rc;
}

static int read_outcome(struct call *call, struct error *err)
{
	struct segment_info *segments;
	size_t count;

	if (call->message->outcome->failure)
		(void)!failure_decode(call->message->outcome->failure, err);
	return segment_infos_decode(call->payload, &call->arena, &segments, &count, err);
}

static int read_call(struct call *call, struct error *err)
{
	switch (call->message->body_case) {
	case RPC__MESSAGE__BODY_RUN_STAGE:
		return read_stage(call, err);
	case RPC__MESSAGE__BODY_BEGIN_WRITE:
		return write_rows(call, err);
	case RPC__MESSAGE__BODY_BEGIN_IMPORT:
		return import_parcel(call, err);
	case RPC__MESSAGE__BODY_OUTCOME:
		return read_outcome(call, err);
	default:
		return 0;
	}
}

static void remove_file(void *store, const char *name, bool is_readable)
{
	struct error err;

	(void)is_readable;
	must(store_remove(store, &name, 1, &err), &err);
}

int run_control(struct span input, struct error *err)
{
	struct span packed = take_sized(&input);
	Rpc__Message *message = rpc__message__unpack(NULL, packed.size, packed.data);
	struct error ignored;

	if (!message)
		return error_set(err, -EBADMSG, "the message is malformed");

	struct call call = {message, input, .store = store_of_folder(rig_folder())};

	rig_start_job(&call.job);

	int rc = read_call(&call, err);

	must(store_list(call.store, remove_file, call.store, &ignored), &ignored);
	store_close(call.store);
	arena_free(&call.arena);
	job_finish(&call.job);
	rpc__message__free_unpacked(message, NULL);
	return rc;
}

/* Makes each kind of call from a table that a query reads. */
struct seeder {
	struct read_hook hook;
	struct row_sink encoder;
	GPtrArray *seeds;
	struct arena arena;
	struct buffer payload;
};

static void add_call(struct seeder *seeder, const Rpc__Message *message)
{
	size_t size = rpc__message__get_packed_size(message);
	struct buffer seed = {0};

	field_put(&seed, size, 2);
	rpc__message__pack(message, buffer_extend(&seed, size));
	buffer_append(&seed, seeder->payload.data, seeder->payload.size);
	buffer_free(&seeder->payload);
	seeds_take(seeder->seeds, &seed);
}

#define ADD_CALL(seeder, KIND, name, body) add_call(seeder, RPC_MESSAGE(1, KIND, name, body))

static void add_stage(struct seeder *seeder, const struct segment_set *set)
{
	Rpc__RunStage stage = RPC__RUN_STAGE__INIT;
	struct buffer preamble = {0};

	preamble_encode(&(struct preamble){.stream_count = 1, .plan = {"plan", 4}}, &preamble);
	stage.n_tables = 1;
	stage.tables = (Rpc__Table *[]){table_encode(set, &seeder->arena)};
	stage.preamble = bytes_from_span(buffer_to_span(&preamble));
	ADD_CALL(seeder, RUN_STAGE, run_stage, &stage);
	buffer_free(&preamble);
}

static int encode_batch(struct row_sink *sink, unsigned worker, const struct batch *batch,
			struct error *err)
{
	(void)worker, (void)err;
	batch_encode(batch, &CONTAINER_OF(sink, struct seeder, encoder)->payload);
	return SINK_FULL;
}

static void add_write(struct seeder *seeder, struct job *job, const struct segment_set *set)
{
	static const uint32_t all[] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
	struct row_source *scan = segment_scan_create(job, set, all, COUNT_OF(all));
	Rpc__BeginWrite begin = RPC__BEGIN_WRITE__INIT;
	struct buffer arrangement = {0};
	struct error err;

	arrangement_encode(
		&(struct arrangement){{.bucket_count = 2}, {2, all + 5}, true, {2, all + 5}},
		&arrangement);
	must(scan->read(scan, 0, 0, &seeder->encoder, &err), &err);
	begin.columns = columns_encode(set->columns, set->column_count, &seeder->arena);
	begin.arrangement = bytes_from_span(buffer_to_span(&arrangement));
	ADD_CALL(seeder, BEGIN_WRITE, begin_write, &begin);
	buffer_free(&arrangement);
	segment_scan_destroy(scan);
}

static void add_calls(struct read_hook *hook, struct table_read *read)
{
	struct seeder *seeder = CONTAINER_OF(hook, struct seeder, hook);
	const struct segment_set *set = read->sets;
	Rpc__Failure failure = failure_encode(-EIO, &(struct error){"58030", .message = "lost"});
	Rpc__BeginImport import = RPC__BEGIN_IMPORT__INIT;
	Rpc__Outcome outcome = RPC__OUTCOME__INIT;
	struct buffer list = {0};
	struct error err;

	add_stage(seeder, set);
	add_write(seeder, read->job, set);
	segment_infos_encode(set->segments, 1, &list);
	field_put(&seeder->payload, list.size, 2);
	buffer_append(&seeder->payload, list.data, list.size);
	must(segment_export(read->job, set->store, set->segments, 0, 1, &seeder->payload, &err),
	     &err);
	ADD_CALL(seeder, BEGIN_IMPORT, begin_import, &import);
	seeder->payload = list;
	outcome.failure = &failure;
	ADD_CALL(seeder, OUTCOME, outcome, &outcome);
}

void seed_control(GPtrArray *seeds)
{
	struct seeder seeder = {{add_calls}, {encode_batch}, seeds};
	struct error err;

	must(rig_run("SELECT i FROM few; SELECT i FROM indexed; SELECT i FROM coded", &seeder.hook,
		     &err),
	     &err);
	arena_free(&seeder.arena);
}
