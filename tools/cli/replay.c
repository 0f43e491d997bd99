/* `weir replay`: feeds captured tuple traffic through the merge again, or sends captured NetFlow
 * to a collector. */
#include "tools/cli/command.h"
#include "tools/cli/options.h"
#include "tools/cli/printer.h"
#include "tools/replay/capture_file.h"
#include "tools/replay/replayer.h"
#include "tools/replay/resend.h"
#include "weir/control/config/config.h"

struct replay {
	const char *path;
	const char *secret_path;
	enum format format;
	uint64_t loops;
	bool dumps;
	struct udp_endpoint collector;
	bool at_full_speed;
	struct resource_options limits;

	struct span secret;
	struct resources resources;
	struct recording recording;
};

struct totals {
	uint64_t tuples;
	uint64_t bytes;
	uint64_t elapsed_ns;
};

static int take_frame(void *context, const struct captured_frame *frame, int64_t time_us,
		      struct error *err)
{
	struct replay *replay = context;

	if (replay->dumps) {
		struct buffer line = {0};

		playback_describe(frame, replay->secret, &line);
		printf("%.6f %.*s\n", (double)time_us / 1e6, (int)line.size, (char *)line.data);
		buffer_free(&line);
	}
	recording_add(&replay->recording, frame);
	if (budget_check(&replay->resources.budget, err) < 0)
		return error_set(err, -ENOMEM,
				 "the capture does not fit in memory: raise --memory-limit");
	return 0;
}

/* With no printer the rows are made and dropped. */
static int drain(struct execution *execution, const struct plan *plan, struct printer *printer,
		 struct error *err)
{
	struct batch batch;
	int state;

	while ((state = execution_next(execution, NO_DEADLINE, &batch, err)) == EXECUTION_ROWS)
		if (printer)
			TRY(printer_add_batch(printer, &batch, plan->zone, err));
	return state;
}

static int run_once(struct replay *replay, const struct plan *plan, struct replayer *replayer,
		    struct printer *printer, struct totals *totals, struct error *err)
{
	uint64_t start_ns = clock_now_ns();
	struct job job;

	job_init(&job, &replay->resources.budget, SIZE_MAX,
		 resources_workers(&replay->resources, budget_room(&replay->resources.budget)),
		 replay->resources.spill);

	struct execution *execution = execution_start(&job, plan, NULL, &replayer->remote);
	int rc = drain(execution, plan, printer, err);

	execution_destroy(execution);
	totals->elapsed_ns += clock_now_ns() - start_ns;
	totals->tuples += job.counters.tuples_merged;
	totals->bytes += job.counters.wire_bytes;
	job_finish(&job);
	return rc;
}

static int run_loops(struct replay *replay, const struct plan *plan, struct replayer *replayer,
		     struct error *err)
{
	struct printer *printer = printer_create(replay->format, stdout);
	struct totals totals = {0};

	printer_begin(printer, plan_result(plan)->columns, plan_result(plan)->column_count);

	int rc = printer_end(printer, run_once(replay, plan, replayer, printer, &totals, err), err);

	printer_free(printer);
	TRY(rc);
	fflush(stdout);
	for (uint64_t loop = 1; loop < replay->loops; loop++)
		TRY(run_once(replay, plan, replayer, NULL, &totals, err));

	double elapsed_ns = (double)totals.elapsed_ns;

	command_note("Merged %" PRIu64 " tuples (%" PRIu64 " bytes) in %.3f ms: %.1f M tuples/s, "
		     "%.2f Gbit/s",
		     totals.tuples, totals.bytes, elapsed_ns / 1e6,
		     (double)totals.tuples * 1e3 / elapsed_ns,
		     (double)totals.bytes * 8 / elapsed_ns);
	return 0;
}

static int replay_query(struct replay *replay, const struct recorded_stage *stage,
			struct error *err)
{
	struct replayer replayer = replayer_for(&replay->recording, stage);
	struct arena arena = {&replay->resources.budget};
	const struct plan *plan;
	int rc = plan_decode(stage->preamble.plan, &arena, &plan, err);

	if (rc == 0)
		rc = run_loops(replay, plan, &replayer, err);
	arena_free(&arena);
	return rc;
}

/* A query that is incomplete does not keep the capture's others from being shown. */
static int replay_queries(struct replay *replay)
{
	GPtrArray *stages = replay->recording.stages;
	int code = EXIT_SUCCESS;
	struct error err;

	/* Without the secret a dump shows only the frames' headers, which prove nothing. */
	if (replay->dumps && !replay->secret.size && recorded_frame(stages->pdata[0], 0)->encrypted)
		return code;
	for (unsigned i = 0; i < stages->len; i++)
		code |= command_exit_code(
			recording_verify(&replay->recording, stages->pdata[i], &err), &err);
	for (unsigned i = 0; i < stages->len && !replay->dumps; i++)
		if (recording_starts_query(&replay->recording, stages->pdata[i]))
			code |= command_exit_code(replay_query(replay, stages->pdata[i], &err),
						  &err);
	return code;
}

static int replay_file(struct replay *replay)
{
	struct error err;

	replay->limits.spill_folder = g_get_tmp_dir();

	int rc = resources_open(&replay->resources, &replay->limits, g_get_tmp_dir(), &err);

	if (rc < 0)
		return command_exit_code(rc, &err);
	recording_init(&replay->recording, replay->secret, &replay->resources.budget);
	rc = capture_file_read(replay->path, take_frame, replay, &err);
	if (rc == 0 && !replay->recording.stages->len)
		rc = error_set(&err, -ENODATA,
			       "%s holds no tuple traffic: the capture is incomplete, or of "
			       "something else (--to sends NetFlow to a collector)",
			       replay->path);

	int code = rc < 0 ? command_exit_code(rc, &err) : replay_queries(replay);

	recording_free(&replay->recording);
	resources_close(&replay->resources);
	return code;
}

static int send_exports(const struct replay *replay)
{
	struct resend_options options = {replay->path, (const void *)&replay->collector.address,
					 replay->collector.size, !replay->at_full_speed,
					 replay->loops};
	uint64_t start_ns = clock_now_ns();
	struct resend_totals totals;
	struct error err;
	int rc = resend_exports(&options, &totals, &err);

	if (rc == 0)
		command_note("Sent %" PRIu64 " datagrams (%" PRIu64 " bytes) of %" PRIu64
			     " exporters in %.3f s; passed over %" PRIu64
			     " cut datagrams and %" PRIu64 " other packets",
			     totals.datagrams, totals.bytes, totals.exporters,
			     (double)(clock_now_ns() - start_ns) / NS_PER_S, totals.cut_datagrams,
			     totals.other_packets);
	return command_exit_code(rc, &err);
}

enum {
	OPTION_FORMAT = 256,
	OPTION_LOOP,
	OPTION_DUMP,
	OPTION_SECRET_FILE,
	OPTION_TO,
	OPTION_FULL_SPEED,
};

static const struct argp_option options[] = {
	{"format", OPTION_FORMAT, "table|csv|json", 0, "How to print the result (table)"},
	{"loop", OPTION_LOOP, "N", 0, "Merge or send N times, and print the result once"},
	{"dump", OPTION_DUMP, 0, 0, "Print a line for each frame, and merge nothing"},
	{"secret-file", OPTION_SECRET_FILE, "FILE", 0,
	 "The cluster's secret, for frames that were captured on the network"},
	{"to", OPTION_TO, "HOST:PORT", 0, "Send the capture's NetFlow and IPFIX to this collector"},
	{"full-speed", OPTION_FULL_SPEED, 0, 0, "Send at once, and not at the recorded pace"},
	{0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct replay *replay = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &replay->limits;
		return 0;
	case OPTION_FORMAT:
		replay->format = option_format(state, text);
		return 0;
	case OPTION_LOOP:
		replay->loops = option_number(state, "--loop", text, 1, UINT32_MAX);
		return 0;
	case OPTION_DUMP:
		replay->dumps = true;
		return 0;
	case OPTION_SECRET_FILE:
		replay->secret_path = text;
		return 0;
	case OPTION_TO:
		replay->collector = option_endpoint(state, "--to", text);
		return 0;
	case OPTION_FULL_SPEED:
		replay->at_full_speed = true;
		return 0;
	case ARGP_KEY_END:
		if (replay->collector.text ? replay->dumps || replay->secret_path
					   : replay->at_full_speed)
			argp_error(
				state,
				"--full-speed needs --to, which takes no --dump or --secret-file");
		return 0;
	case ARGP_KEY_ARG:
		if (replay->path)
			argp_error(state, "give one FILE");
		replay->path = text;
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_error(state, "give the FILE to replay");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int command_replay(int argc, char **argv)
{
	static const struct argp_child children[] = {{&resources_argp}, {0}};
	static const struct argp argp = {
		options, parse_option, "FILE",
		"Feeds captured tuple traffic through the merge again, and prints each query's "
		"result and the merge rate. With --to, it sends captured NetFlow and IPFIX to a "
		"collector.\v"
		"FILE is a pcap or pcapng from `weir ctl capture` or tcpdump, or - for standard "
		"input.",
		children};
	struct replay replay = {.loops = 1};
	struct arena arena = {0};
	struct error err;
	int code = EXIT_SUCCESS;

	argp_parse(&argp, argc, argv, 0, NULL, &replay);
	if (replay.collector.text)
		return send_exports(&replay);
	if (replay.secret_path)
		code = command_exit_code(
			secret_read(replay.secret_path, &arena, &replay.secret, &err), &err);
	if (code == EXIT_SUCCESS)
		code = replay_file(&replay);
	arena_free(&arena);
	return code;
}
