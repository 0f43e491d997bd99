/* Times the planning of standing queries, from their text to the updated global plan, by Weir's
 * method and by the baselines. The methods take turns, a slice of the queries at a time, so that a
 * machine whose speed drifts treats them alike. */
#include <argp.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/bench/planners.h"
#include "tools/bench/rules.h"
#include "weir/storage/base/clock.h"

#define TABLE "event_base"
/* The run is reported in this many parts, to show whether planning slows. */
#define PARTS 6
#define SLICE_QUERIES 100

struct options {
	uint64_t queries;
	uint64_t classes;
	uint64_t seed;
	uint64_t pairwise;
	bool prints;
};

struct trial {
	const struct merging_method *method;
	struct planner_state state;
	size_t done;
	uint64_t *plans;
	uint64_t part_ns[PARTS];
	size_t part_queries[PARTS];
};

static const struct table_column columns[] = {
	{"ts", TYPE_TIMESTAMPTZ, -1}, {"inout_id", TYPE_INT8, -1}, {"dev_id", TYPE_INT8, -1},
	{"src_ip", TYPE_INET, -1},    {"dst_ip", TYPE_INET, -1},   {"src_port", TYPE_INT4, -1},
	{"dst_port", TYPE_INT4, -1},  {"proto", TYPE_INT2, -1},	   {"bytes", TYPE_INT8, -1},
};

static int find_relation(struct sql_environment *environment, const char *schema, const char *name,
			 struct sql_relation *relation, struct error *err)
{
	static const struct catalog_table table = {1, TABLE, COUNT_OF(columns), columns};

	(void)environment, (void)schema, (void)name, (void)err;
	relation->table = &table;
	return 0;
}

static int plan_query(struct trial *trial, const char *sql, struct arena *arena, struct error *err)
{
	struct sql_environment environment = {find_relation};
	const struct syntax *syntax;
	struct sql_command command;

	TRY(sql_parse((struct span){sql, strlen(sql)}, arena, &syntax, err));
	TRY(sql_bind(syntax, &environment, arena, &command, err));
	return trial->method->add(&trial->state, trial->done, command.query, arena,
				  &trial->plans[trial->done], err);
}

static int run_until(struct trial *trial, char *const *queries, size_t end, size_t total,
		     struct error *err)
{
	for (; trial->done < end; trial->done++) {
		size_t part = trial->done * PARTS / total;
		uint64_t start_ns = clock_now_ns();
		struct arena arena = {0};
		int rc = plan_query(trial, queries[trial->done], &arena, err);

		arena_free(&arena);
		TRY(rc);
		trial->part_ns[part] += clock_now_ns() - start_ns;
		trial->part_queries[part]++;
	}
	return 0;
}

static double mean_us(const struct trial *trial)
{
	uint64_t total_ns = 0;

	for (size_t part = 0; part < PARTS; part++)
		total_ns += trial->part_ns[part];
	return (double)total_ns / 1e3 / (double)trial->done;
}

static void report(const struct trial *trial, const struct trial *weir)
{
	g_autoptr(GHashTable) plans = g_hash_table_new(g_int64_hash, g_int64_equal);

	for (size_t i = 0; i < trial->done; i++)
		g_hash_table_add(plans, &trial->plans[i]);
	printf("%-15s %7zu %6u %7" PRIu64 " %9.0f %7.2f ", trial->method->name, trial->done,
	       g_hash_table_size(plans), trial->state.proofs, mean_us(trial),
	       mean_us(trial) / mean_us(weir));
	for (size_t part = 0; part < PARTS && trial->part_queries[part]; part++)
		printf(" %5.0f",
		       (double)trial->part_ns[part] / 1e3 / (double)trial->part_queries[part]);
	printf("\n");
}

/* What a new process pays to open the plan, and to add its first query. */
static int report_reopening(struct trial *weir, const char *sql, struct error *err)
{
	struct arena arena = {0};
	struct plan_record *records;
	size_t count = global_plan_take_changes(weir->state.plan, &arena, &records), bytes = 0;

	planner_state_free(&weir->state);
	planner_state_init(&weir->state);
	for (size_t i = 0; i < count; i++)
		bytes += records[i].bytes.size;
	uint64_t start_ns = clock_now_ns();
	int rc = global_plan_restore(weir->state.plan, records, count, err);
	uint64_t restored_ns = clock_now_ns();

	if (rc == 0)
		rc = plan_query(weir, sql, &arena, err);
	if (rc == 0)
		printf("\nStored in %zu KiB. Restored in %.1f ms; one more query then takes %.1f "
		       "ms.\n",
		       bytes / KIB, (double)(restored_ns - start_ns) / 1e6,
		       (double)(clock_now_ns() - restored_ns) / 1e6);
	arena_free(&arena);
	return rc;
}

static int run_trials(const struct options *options, char *const *queries, struct trial *trials,
		      size_t count, struct error *err)
{
	size_t total = options->queries;

	for (size_t end = 0; end < total;) {
		end = MIN(end + SLICE_QUERIES, total);
		for (size_t i = 0; i < count; i++)
			TRY(run_until(&trials[i], queries,
				      trials[i].method->is_slow ? MIN(end, options->pairwise) : end,
				      total, err));
	}
	printf("%-15s %7s %6s %7s %9s %7s  %s\n", "method", "queries", "plans", "proofs",
	       "us/query", "ratio", "us/query in each sixth of the run");
	for (size_t i = 0; i < count; i++)
		if (trials[i].done)
			report(&trials[i], trials);
	return report_reopening(trials, queries[total], err);
}

static int compare_methods(const struct options *options, char *const *queries, struct error *err)
{
	struct trial trials[MERGING_METHOD_COUNT];
	size_t count = COUNT_OF(trials);

	for (size_t i = 0; i < count; i++) {
		trials[i] = (struct trial){&merging_methods[i],
					   .plans = g_new(uint64_t, options->queries + 1)};
		planner_state_init(&trials[i].state);
	}
	int rc = run_trials(options, queries, trials, count, err);

	for (size_t i = 0; i < count; i++) {
		planner_state_free(&trials[i].state);
		g_free(trials[i].plans);
	}
	return rc;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	uint64_t *number = key == 'q'	? &options->queries
			   : key == 'c' ? &options->classes
			   : key == 's' ? &options->seed
			   : key == 'w' ? &options->pairwise
					: NULL;
	guint64 least = key == 'q' || key == 'c', value = 0;

	options->prints |= key == 'p';
	if (!number)
		return key == 'p' ? 0 : ARGP_ERR_UNKNOWN;
	if (!g_ascii_string_to_unsigned(argument, 10, least, 10000000, &value, NULL))
		argp_error(state, "\"%s\" is not a number from %d to 10000000", argument,
			   (int)least);
	*number = value;
	return 0;
}

int main(int count, char **arguments)
{
	static const struct argp_option known[] = {
		{"queries", 'q', "N", 0, "How many queries (12000)"},
		{"classes", 'c', "N", 0, "How many different meanings they have (100)"},
		{"seed", 's', "N", 0, "Gives other queries (1)"},
		{"pairwise", 'w', "N", 0,
		 "How many of them to solve pair by pair, which is slow (600)"},
		{"print", 'p', NULL, 0, "Time nothing, and write the queries as CREATE statements"},
		{0},
	};
	struct options options = {12000, 100, 1, 600};
	struct arena arena = {0};
	struct buffer sql = {0};
	struct error err;

	argp_parse(&(struct argp){known, parse_option, NULL,
				  "Times the planning of standing queries."},
		   count, arguments, 0, NULL, &options);
	char **queries = ARENA_NEW(&arena, char *, options.queries + 1);

	for (size_t i = 0; i <= options.queries; i++) {
		sql.size = 0;
		rule_write(options.seed, i % options.classes, i / options.classes, TABLE, &sql);
		queries[i] = arena_copy(&arena, sql.data, sql.size + 1);
		if (options.prints && i < options.queries)
			printf("CREATE MATERIALIZED VIEW v%zu AS %s;\n", i, queries[i]);
	}
	buffer_free(&sql);
	int rc = options.prints ? 0 : compare_methods(&options, queries, &err);

	if (rc < 0)
		fprintf(stderr, "%s\n", err.message);
	arena_free(&arena);
	return rc < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
