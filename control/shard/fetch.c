#include "control/shard/fetch.h"

#include "control/rpc/convert.h"
#include "control/shard/deparse.h"
#include "control/shard/source.h"

/* Each has a thread, which mostly waits. */
#define CONNECTIONS_MAX 32

struct fetch {
	struct job *job;
	struct arena arena;
	const Shard__Request *request;
	const struct plan **remotes; /* for each scan */
	struct holding *holding;
};

static int fail_malformed(struct error *err)
{
	return error_set(err, -EBADMSG, "a request to read foreign tables is malformed");
}

static bool is_remote_query(const struct plan *plan)
{
	const struct plan_stage *stage = plan->stages;
	const struct plan_steps *steps = &stage->inputs->steps;

	return plan->table_count == 1 && plan->stage_count == 1 && steps->count == 2 &&
	       steps->items[0].kind == STEP_FILTER && steps->items[1].kind == STEP_PROJECT &&
	       stage->steps.count == 0 && !(stage->grouping && stage->order_count);
}

static int add_scan(struct fetch *fetch, size_t index, struct error *err)
{
	const Shard__Scan *scan = fetch->request->scans[index];
	const struct plan *remote;

	TRY(plan_decode(bytes_to_span(scan->plan), &fetch->arena, &remote, err));
	if (!is_remote_query(remote) || scan->n_modifiers != remote->tables->column_count ||
	    scan->table >= fetch->request->table_count || holding_find(fetch->holding, scan->table))
		return fail_malformed(err);
	fetch->remotes[index] = remote;
	holding_add(fetch->holding, scan->table, remote_types(remote, &fetch->arena),
		    remote->stages->column_count);
	return 0;
}

static int read_source(const struct fetch *fetch, struct shard_connection *connection,
		       const Shard__Source *names, unsigned worker, struct error *err)
{
	if (names->scan >= fetch->request->n_scans)
		return fail_malformed(err);

	const Shard__Scan *scan = fetch->request->scans[names->scan];
	struct source source = {connection,
				names,
				fetch->remotes[names->scan],
				scan->modifiers,
				{scan->n_text_uses, scan->text_uses}};

	if (names->n_columns != scan->n_modifiers)
		return fail_malformed(err);
	return source_copy(&source, held_sink(holding_find(fetch->holding, scan->table)), worker,
			   err);
}

/* A failure fails the job at once, which stops the other servers. */
static int read_server(void *context, unsigned worker, size_t index, struct error *err)
{
	const struct fetch *fetch = context;
	const Shard__Server *server = fetch->request->servers[index];
	struct shard_connection connection;
	int rc = connection_open(&connection, fetch->job, server, err);

	for (size_t i = 0; i < server->n_sources && rc >= 0; i++)
		rc = read_source(fetch, &connection, server->sources[i], worker, err);
	rc = connection_blame(fetch->job, server, rc, err);
	if (rc < 0)
		job_fail(fetch->job, rc, err);
	connection_close(&connection);
	return rc;
}

static int read_servers(struct fetch *fetch, struct error *err)
{
	struct job readers;

	job_init(&readers, NULL, SIZE_MAX, CONNECTIONS_MAX, NULL);

	int rc = job_run(&readers, fetch->request->n_servers, read_server, fetch, err);

	job_finish(&readers);
	TRY(job_check(fetch->job, err));
	return rc;
}

static Shard__Measure *measure(const struct held_rows *held, size_t width, struct arena *arena)
{
	Shard__Measure *result = ARENA_NEW(arena, Shard__Measure, 1);
	struct buffer bounds = {0};

	segment_bounds_encode(
		&(struct segment_info){.bounds_count = width, .bounds = held_bounds(held)},
		&bounds);
	shard__measure__init(result);
	result->rows = held_row_count(held);
	result->bounds =
		(ProtobufCBinaryData){bounds.size, arena_copy(arena, bounds.data, bounds.size)};
	buffer_free(&bounds);
	return result;
}

static int run(struct fetch *fetch, struct buffer *bytes, struct error *err)
{
	size_t count = fetch->request->n_scans;
	Shard__Answer answer = SHARD__ANSWER__INIT;

	fetch->remotes = ARENA_NEW(&fetch->arena, const struct plan *, count);
	for (size_t i = 0; i < count; i++)
		TRY(add_scan(fetch, i, err));
	TRY(read_servers(fetch, err));
	answer.n_measures = count;
	answer.measures = ARENA_NEW(&fetch->arena, Shard__Measure *, count);
	for (size_t i = 0; i < count; i++) {
		struct held_rows *held =
			holding_find(fetch->holding, fetch->request->scans[i]->table);

		TRY(held_seal(held, err));
		answer.measures[i] =
			measure(held, fetch->remotes[i]->stages->column_count, &fetch->arena);
	}
	shard__answer__pack(&answer, buffer_extend(bytes, shard__answer__get_packed_size(&answer)));
	return 0;
}

int shard_fetch(struct job *job, struct span request, struct holding **holding,
		struct buffer *answer, struct error *err)
{
	Shard__Request *unpacked = shard__request__unpack(NULL, request.size, request.data);
	struct fetch fetch = {job, {.budget = &job->budget}, unpacked};
	int rc;

	if (unpacked && unpacked->table_count <= PLAN_INPUTS_MAX) {
		fetch.holding = holding_create(job, unpacked->table_count);
		rc = run(&fetch, answer, err);
	} else {
		rc = fail_malformed(err);
	}
	*holding = fetch.holding;
	arena_free(&fetch.arena);
	shard__request__free_unpacked(unpacked, NULL);
	return rc;
}
