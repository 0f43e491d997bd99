/* The soak: clients load, delete and ask while a cluster's rows are moved and its members killed.
 * The seed fixes the rows and each thread's choices, but not how the threads interleave. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/soak/gauges.h"
#include "tests/soak/steward.h"
#include "tests/soak/tables.h"
#include "tests/soak/upheaval.h"
#include "tests/soak/views.h"
#include "weir/storage/base/random.h"

#define TICK_US (G_USEC_PER_SEC / 4)
#define PATIENCE_US (5 * G_TIME_SPAN_MINUTE)
/* A shorter run is mostly warming up. */
#define JUDGED_MINUTES_MIN 10

static double minutes = 30;
static uint64_t seed, random_state;
static struct target *target;
static atomic_uint busy_clients;

/* The readers often ask all at once, so that they queue for memory. */
static void read_and_rest(struct client *client)
{
	if (client_draw(client, 4))
		tables_ask(client);
	else
		views_ask(client);
	if (client_draw(client, 100) == 0)
		client_hang_up(client);
	if (client_draw(client, 2))
		client_rest(client, 2000);
	else
		client_rest_until_beat(5000);
}

static void prepare(struct client *client)
{
	tables_make(client);
	views_make(client);
}

static void audit(struct client *client)
{
	tables_audit(client);
	views_audit(client);
}

static const struct role {
	void (*step)(struct client *client);
	unsigned clients;
	bool is_once;
} preparer = {prepare, 1, true}, auditor = {audit, 1, true},
  roles[] = {
	  {read_and_rest, 16}, {tables_load, 2 * TABLE_COUNT}, {tables_trim, TABLE_COUNT},
	  {views_renew, 1},    {steward_move_rows, 1},	       {steward_count_work, 1},
};

struct player {
	const struct role *role;
	struct client client;
};

static void *play(void *argument)
{
	g_autofree struct player *player = argument;

	do
		player->role->step(&player->client);
	while (!player->role->is_once && !soak.is_ending);
	client_hang_up(&player->client);
	busy_clients--;
	return NULL;
}

static void start_clients(const struct role *role)
{
	for (unsigned i = 0; i < role->clients; i++) {
		struct player player = {role, {i, random_next(&random_state)}};

		busy_clients++;
		g_thread_unref(g_thread_new("client", play, g_memdup2(&player, sizeof(player))));
	}
}

static volatile sig_atomic_t is_interrupted;

static void note_interruption(int signal)
{
	is_interrupted = signal;
}

static void tick(void)
{
	g_usleep(TICK_US);
	if (soak.failure)
		fail_msg("%s", soak.failure);
	if (is_interrupted)
		fail_msg("interrupted");
}

static void await_clients(void)
{
	for (int64_t start_us = g_get_monotonic_time(); busy_clients; tick())
		if (g_get_monotonic_time() - start_us > PATIENCE_US)
			fail_msg("%u clients are stuck", busy_clients);
}

/* The least for each minute is far below what an idle machine does. */
static const struct quota {
	const char *name;
	double each_minute;
} quotas[TALLY_COUNT] = {
	[TALLY_TABLE_ANSWERS] = {"right answers from tables", 100},
	[TALLY_VIEW_ANSWERS] = {"right answers from views", 20},
	[TALLY_LOADS] = {"loads acknowledged", 40},
	[TALLY_LOADS_ABANDONED] = {"loads abandoned", 1},
	[TALLY_CUT_OFF_IN] = {"loads cut off, wholly in", 0.05},
	[TALLY_CUT_OFF_OUT] = {"loads cut off, wholly out", 0.05},
	[TALLY_DELETIONS] = {"deletions", 2},
	[TALLY_VIEWS_MADE] = {"views made", 1},
	[TALLY_COMPACTIONS] = {"compactions, unasked", 2},
	[TALLY_MOVES] = {"migrations", 2},
	[TALLY_SPILLS] = {"queries that spilled", 0.2},
	[TALLY_DRAINS] = {"nodes drained", 1},
	[TALLY_NODES_ADDED] = {"nodes added"},
	[TALLY_NODE_KILLS] = {"nodes killed", 2},
	[TALLY_APPLIANCE_KILLS] = {"appliances killed", 0.5},
	[TALLY_ERRORS] = {"errors that a kill explains", 1},
};

/* Returns how many fall short. */
static unsigned report_tallies(void)
{
	unsigned short_count = 0;

	for (size_t i = 0; i < TALLY_COUNT; i++) {
		bool is_short = soak.tallies[i] < (unsigned)(quotas[i].each_minute * minutes);

		printf("  %-28s %8u%s\n", quotas[i].name, soak.tallies[i],
		       is_short ? "  TOO FEW" : "");
		short_count += is_short;
	}
	return short_count;
}

static void disturb(struct upheaval *upheaval)
{
	int64_t start_us = g_get_monotonic_time();
	unsigned told_minutes = 0;

	for (;; tick()) {
		double past = (double)(g_get_monotonic_time() - start_us) / G_TIME_SPAN_MINUTE;

		if (past >= minutes)
			return;
		upheaval_step(upheaval, past / minutes);
		gauges_read(target, past / minutes);
		if (past >= told_minutes + 1)
			printf("%u min: %u answers, %u loads, %u kills\n", ++told_minutes,
			       soak.tallies[TALLY_TABLE_ANSWERS] + soak.tallies[TALLY_VIEW_ANSWERS],
			       soak.tallies[TALLY_LOADS],
			       soak.tallies[TALLY_NODE_KILLS] +
				       soak.tallies[TALLY_APPLIANCE_KILLS]);
	}
}

/* Background work starts sooner than by default, since rows live for under a minute. */
static void open_cluster(void)
{
	target = target_open_cluster(
		NODES_IN_USE, ARGUMENTS("--memory-limit=" G_STRINGIFY(MEMORY_LIMIT_MIB) "M"));
	cluster_run(target, "down", NULL);
	member_configure(target, "appliance", "compaction", "delay", "3");
	member_configure(target, "appliance", "rebalance", "delay", "3");
	cluster_run(target, "up", NULL);
	soak.url = g_strdup(target->url);
}

static void the_cluster_stays_exact_and_flat(void **state)
{
	(void)state;
	open_cluster();

	struct upheaval upheaval = {target, random_next(&random_state)};

	start_clients(&preparer);
	await_clients();
	for (size_t i = 0; i < COUNT_OF(roles); i++)
		start_clients(&roles[i]);
	disturb(&upheaval);
	soak.is_ending = true;
	await_clients();
	upheaval_kill_all(&upheaval);
	start_clients(&auditor);
	await_clients();

	unsigned short_count = report_tallies(), growing = gauges_report();

	if (short_count)
		fail_msg("too little happened");
	if (minutes < JUDGED_MINUTES_MIN)
		printf("Growth fails only a run of %d minutes or more.\n", JUDGED_MINUTES_MIN);
	else if (growing)
		fail_msg("the use of memory, descriptors or disk is not flat");
	cluster_close(g_steal_pointer(&target));
}

/* Closing the cluster removes its folder. */
static void keep_evidence(void)
{
	g_autofree char *kept = g_strconcat(target->folder, "-kept", NULL);
	struct outcome outcome = process_run(ARGUMENTS("cp", "-a", target->data, kept), NULL);

	printf("The seed was %" PRIu64 ". The cluster's logs and files are in %s\n", seed, kept);
	outcome_free(&outcome);
}

static bool read_arguments(int argc, char **argv)
{
	char *end = "";

	if (argc > 1)
		minutes = g_ascii_strtod(argv[1], &end);
	seed = g_random_int();
	return argc <= 3 && !*end && minutes > 0 && minutes <= 7 * 24 * 60 &&
	       (argc < 3 || g_ascii_string_to_unsigned(argv[2], 10, 0, UINT64_MAX, &seed, NULL));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(the_cluster_stays_exact_and_flat)};

	if (!read_arguments(argc, argv)) {
		fprintf(stderr, "Usage: tools/soak [MINUTES [SEED]], for up to a week\n");
		return 2;
	}
	setlinebuf(stdout);
	printf("Soaking for %g minutes, with seed %" PRIu64 "\n", minutes, seed);
	random_state = seed;
	for (size_t i = 0; i < TABLE_COUNT; i++)
		soak.tables[i].seed = random_next(&random_state);
	signal(SIGINT, note_interruption);
	signal(SIGTERM, note_interruption);

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	if (target && !is_interrupted)
		keep_evidence();
	/* Not left to exit(), which takes OpenSSL away from clients that are still running. */
	g_clear_pointer(&target, target_close);
	return failures;
}
