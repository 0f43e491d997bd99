/* Plans are lean, and EXPLAIN shows them. tests/e2e/sql checks their answers. */
#include "control/plan/planner.h"
#include "tests/control/sql/fixture.h"

#define FLOWS "    Scan flows (rows: 1000000, segments: 0)\n"
#define NETS "    Scan nets (rows: 10, segments: 0)\n"

static const struct plan_case {
	const char *name;
	const char *sql;
	size_t stage_count;
	const char *fragment; /* of EXPLAIN on a cluster */
} cases[] = {
	{"a top-N of distinct counts is one stage",
	 "SELECT src, count(DISTINCT dst) AS n FROM flows WHERE port = 40 + 3 GROUP BY 1 "
	 "HAVING count(DISTINCT dst) > 1 ORDER BY n DESC LIMIT 20",
	 1,
	 "Stage 0 (the result)\n  On the nodes\n" FLOWS "    Filter (port = 43)\n"
	 "    Sort and pre-aggregate by src: count(DISTINCT dst)\n  On the appliance\n"
	 "    Merge by src: count(DISTINCT dst)\n    Filter (count(DISTINCT dst) > 1)\n"
	 "    Sort by count(DISTINCT dst) DESC\n    Limit 20\n    Output src, count(DISTINCT "
	 "dst)\n"},
	{"nodes sort and cut plain rows", "SELECT src FROM flows ORDER BY ts LIMIT 5 OFFSET 2", 1,
	 "    Sort by ts\n    Limit 7\n  On the appliance\n    Gather rows\n"},
	{"simple subqueries vanish",
	 "WITH c AS (SELECT *, port + 1 AS p FROM flows) SELECT max(p) FROM (TABLE c) t WHERE p > "
	 "2",
	 1, FLOWS "    Filter ((port + 1) > 2)\n    Sort and pre-aggregate: max((port + 1))\n"},
	{"unread aggregates are dropped",
	 "SELECT max(n) FROM (SELECT src, count(*) n, count(DISTINCT dst) FROM flows GROUP BY 1) t",
	 2, "    Merge by src: count(*)\n    Output count(*)\n"},
	{"equal aggregates are shared", "SELECT avg(bytes), sum(bytes), count(bytes) FROM flows", 1,
	 "    Merge: sum(bytes), count(bytes)\n"},
	{"a condition on keys runs before the grouping",
	 "SELECT port FROM flows GROUP BY port HAVING port < 9", 1,
	 FLOWS "    Filter (port < 9)\n"},
	{"a numeric key is shown as it was stored", "SELECT DISTINCT cost FROM flows", 1,
	 "    Output min(cost)\n"},
	{"a whole-numbered key needs no such care",
	 "SELECT floor(extract(epoch FROM ts) / 300) * 300, count(*) FROM flows GROUP BY 1", 1,
	 "): count(*)\n"},
	{"a key is cast to text after the grouping",
	 "SELECT port::text, count(*) FROM flows GROUP BY 1", 1, "    Merge by port: count(*)\n"},
	{"a table is made distinct before it meets constants",
	 "SELECT port FROM flows EXCEPT VALUES (1)", 2, "    Merge by port\n"},
	{"a chain of unions groups once",
	 "SELECT src FROM flows UNION SELECT dst FROM flows UNION SELECT net FROM nets", 1,
	 FLOWS "    Union all\n" FLOWS "    Union all\n" NETS
	       "    Sort and pre-aggregate by src\n"},
	{"the larger table streams", "SELECT count(*) FROM nets n, flows f WHERE n.port = f.port",
	 2, FLOWS "    Join stage 0 on port = port\n"},
	{"a prefix is looked up",
	 "SELECT owner FROM nets JOIN flows ON net >>= dst WHERE owner <> ''", 2,
	 "    Join stage 0 on dst <<= "},
	{"it streams past a small table's outer join too",
	 "SELECT owner, count(src) FROM nets LEFT JOIN flows USING (port) GROUP BY 1", 5,
	 FLOWS "    Join stage 0 on port = port\n    Union all\n" NETS "    Left join stage"},
	{"an outer join that reads a LIMIT three times runs it once",
	 "SELECT count(src) FROM (SELECT port FROM nets LIMIT 3) n LEFT JOIN flows USING (port)", 7,
	 "Stage 2\n  On the appliance\n    Read stage 0\n"},
	{"so do grouping sets",
	 "SELECT 1 FROM flows JOIN (SELECT port FROM nets LIMIT 3) n USING (port) GROUP BY src, "
	 "ROLLUP (dst)",
	 6, "Stage 2\n  On the appliance\n    Read stage 0\n"},
	{"a subquery's values are made distinct",
	 "SELECT 1 FROM nets WHERE port IN (SELECT port FROM flows)", 2, "    Merge by port\n"},
	{"a grouped WITH query runs once",
	 "WITH c AS (SELECT port, count(*) n FROM flows GROUP BY 1) "
	 "SELECT * FROM c WHERE n = (SELECT max(n) FROM c)",
	 3, "    Read stage 0\n    Filter (count(*) = $1)\n"},
	{"a grouping set has only its own keys",
	 "SELECT count(DISTINCT src) FROM flows GROUP BY ROLLUP (port)", 3,
	 "    Merge: count(DISTINCT src)\n"},
};

static void plan_has_shape(void **state)
{
	const struct plan_case *test = *state;
	struct planned_query planned;
	struct buffer text = {0};
	struct bound bound;

	assert_ok(fixture_bind(test->sql, &bound), &bound.err);
	assert_ok(plan_query(bound.command.query, &bound.arena, &planned, &bound.err), &bound.err);
	plan_explain(&planned, 4, NULL, &text);
	if (planned.plan.stage_count != test->stage_count ||
	    !strstr((char *)text.data, test->fragment))
		fail_msg("the plan is\n%s", (char *)text.data);
	buffer_free(&text);
	arena_free(&bound.arena);
}

static void counting_groups_reads_no_keys(void **state)
{
	struct planned_query planned;
	struct bound bound;

	(void)state;
	assert_ok(fixture_bind("SELECT count(*) FROM (SELECT DISTINCT src, dst FROM flows) t",
			       &bound),
		  &bound.err);
	assert_ok(plan_query(bound.command.query, &bound.arena, &planned, &bound.err), &bound.err);
	assert_true(planned.plan.stages[0].grouping->keys_unused);
	assert_int_equal(planned.plan.stages[0].column_count, 0);
	arena_free(&bound.arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(counting_groups_reads_no_keys)};

	return run_cases(cases, plan_has_shape) + cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
