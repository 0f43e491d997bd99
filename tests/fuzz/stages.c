/* What crosses between the appliance and a node in a stage: the plan, and the stream of tuples. A
 * query runs as on two nodes, with one of these replaced by the input. */
#include "tests/fuzz/rig.h"

#define IDLE_STEPS_MAX 100000

/* Between them they have each form of key, of aggregate and of stream. */
static const char *const queries[] = {
	"SELECT j, count(DISTINCT i), count(DISTINCT a) FROM flows GROUP BY j",
	"SELECT t, a, count(*), sum(b), avg(n), min(t), max(s), sum(f) FROM flows GROUP BY t, a",
	"SELECT count(DISTINCT b), count(DISTINCT (b, s)), bool_or(o) FROM flows",
	"SELECT DISTINCT n, f, s - '2024-01-01' FROM flows",
	"SELECT * FROM flows WHERE t LIKE '%S%' OR a << '10.0.0.0/8' AND i IN (1, 2, 30)",
	"SELECT upper(t), CASE WHEN o THEN b / 3 END, date_trunc('hour', s) FROM flows ORDER BY 2 "
	"LIMIT 5",
	"SELECT v, count(*) FROM flows LEFT JOIN (VALUES (1, 'x'), (2, 'y')) s(k, v) ON j = k "
	"GROUP BY v",
	"SELECT i FROM flows WHERE i > (SELECT 1 UNION SELECT 1) AND t IN (VALUES ('S1'), ('S2'))",
	"SELECT j, count(DISTINCT a) FROM indexed WHERE t = 'S1' GROUP BY j HAVING count(*) > 1",
	"SELECT count(DISTINCT j), hop(s, interval '10 min', interval '5 min') FROM indexed GROUP "
	"BY 2",
	"SELECT j, count(DISTINCT i), count(DISTINCT (b, s)) FROM coded GROUP BY j",
};

struct relay {
	struct read_hook hook;
	struct remote remote;
	struct stream_writer writer;
	const struct segment_set *sets;
	/* At most one of these is given. */
	struct span false_request;
	struct span false_stream;
	/* The true ones. */
	struct buffer request;
	struct buffer stream;
};

static int keep_stream(struct stream_writer *writer, const void *bytes, size_t size,
		       struct error *err)
{
	struct buffer *stream = &CONTAINER_OF(writer, struct relay, writer)->stream;

	buffer_append(stream, bytes, size);
	return stream->size < MIB ? 0 : error_set(err, -E2BIG, "the stream is long enough");
}

/* In two pieces, since a stream is cut anywhere. */
static int feed(struct stream_consumer *consumer, unsigned stream, struct span bytes,
		struct error *err)
{
	size_t half = bytes.size / 2;

	if (bytes.size) {
		TRY(consumer->feed(consumer, stream, bytes.data, half, err));
		TRY(consumer->feed(consumer, stream, (const uint8_t *)bytes.data + half,
				   bytes.size - half, err));
	}
	return consumer->end(consumer, stream, err);
}

static int run_stage(struct remote *remote, const struct remote_stage *stage, struct error *err)
{
	struct relay *relay = CONTAINER_OF(remote, struct relay, remote);
	struct stream_consumer *consumer = stage->consumer;

	relay->request.size = relay->stream.size = 0;
	buffer_append(&relay->request, stage->request.data, stage->request.size);
	TRY(execution_serve(
		stage->job, relay->false_request.data ? relay->false_request : stage->request,
		relay->sets, stage->plan->table_count, &relay->writer, stage->progress, err));

	struct span stream = {relay->stream.data, relay->stream.size};

	TRY(feed(consumer, 0, stream, err));
	TRY(feed(consumer, 1, relay->false_stream.data ? relay->false_stream : stream, err));
	for (int state, idle = 0; (state = consumer->step(consumer, 0, err)) != CONSUMER_DONE;) {
		TRY(state);
		TRY(job_check(stage->job, err));
		if (state == CONSUMER_WAITING && ++idle == IDLE_STEPS_MAX)
			g_error("the merge waits, though every stream has ended");
	}
	return 0;
}

static void interpose(struct read_hook *hook, struct table_read *read)
{
	struct relay *relay = CONTAINER_OF(hook, struct relay, hook);

	relay->sets = read->sets;
	read->remote = &relay->remote;
}

static int run_relayed(struct relay *relay, uint8_t query, struct error *err)
{
	relay->hook.change = interpose;
	relay->remote = (struct remote){2, run_stage};
	relay->writer.write = keep_stream;
	return rig_run(queries[query % COUNT_OF(queries)], &relay->hook, err);
}

static void relay_free(struct relay *relay)
{
	buffer_free(&relay->request);
	buffer_free(&relay->stream);
}

/* The input's first byte picks the query. */
static int run_false(struct span input, bool is_request, struct error *err)
{
	const uint8_t *query = span_take(&input, 1);
	struct relay relay = {0};

	*(is_request ? &relay.false_request : &relay.false_stream) = input;

	int rc = query ? run_relayed(&relay, *query, err) : 0;

	relay_free(&relay);
	return rc;
}

static void add_true(GPtrArray *seeds, bool is_request)
{
	for (uint8_t query = 0; query < (uint8_t)COUNT_OF(queries); query++) {
		struct relay relay = {0};
		const struct buffer *part = is_request ? &relay.request : &relay.stream;
		struct buffer seed = {0};
		struct error err;

		must(run_relayed(&relay, query, &err), &err);
		buffer_append(&seed, &query, 1);
		buffer_append(&seed, part->data, part->size);
		seeds_take(seeds, &seed);
		relay_free(&relay);
	}
}

int run_plans(struct span input, struct error *err)
{
	return run_false(input, true, err);
}

void seed_plans(GPtrArray *seeds)
{
	add_true(seeds, true);
}

int run_tuples(struct span input, struct error *err)
{
	return run_false(input, false, err);
}

void seed_tuples(GPtrArray *seeds)
{
	add_true(seeds, false);
}
