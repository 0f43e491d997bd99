/* Properties of the planner, over seeded histograms. */
#include "control/placement/balance.h"

#include <math.h>

#include "tests/support/test.h"
#include "weir/storage/base/random.h"

#define LOTS 1024
#define NODES_MAX 41
#define SEEDS 40

static const struct balance_case {
	const char *name;
	unsigned before; /* nodes */
	unsigned after;
	double zipf;   /* of the buckets' sizes */
	double growth; /* of the first node's buckets, after they are assigned */
} balance_cases[] = {
	{"a balanced table", 4, 4, 0, 1},
	{"one node has grown a little", 4, 4, 0, 1.06},
	{"one node has tripled", 4, 4, 0, 3},
	{"uneven buckets have doubled", 4, 4, 0.7, 2},
	{"a fifth node", 4, 5, 0, 1},
	{"a fifth node, with uneven buckets", 4, 5, 0.9, 1},
	{"a second node", 1, 2, 0.5, 1},
	{"twice the nodes", 8, 16, 0.3, 1},
	{"a node drains", 5, 4, 0, 1},
	{"a node drains, with uneven buckets", 5, 4, 0.9, 1.5},
	{"all but one drain", 3, 1, 0.5, 1},
};

static struct node_set first_nodes(unsigned count)
{
	static uint32_t ids[NODES_MAX];

	for (uint32_t i = 0; i < NODES_MAX; i++)
		ids[i] = i + 1;
	return (struct node_set){count, ids};
}

struct weights {
	double mean;
	double heaviest;
	double excess; /* a node that is not among the first `count` is all excess */
};

static struct weights weigh(const struct lot *lots, unsigned count)
{
	double loads[NODES_MAX + 1] = {0};
	struct weights weights = {0};

	for (size_t i = 0; i < LOTS; i++) {
		loads[lots[i].node] += (double)lots[i].rows;
		weights.mean += (double)lots[i].rows / count;
	}
	for (unsigned node = 1; node <= NODES_MAX; node++) {
		weights.heaviest = fmax(weights.heaviest, loads[node]);
		weights.excess += fmax(loads[node] - (node <= count ? weights.mean : 0), 0);
	}
	return weights;
}

/* Returns the rows that moved. */
static double rebalance(struct lot *lots, unsigned count)
{
	struct lot before[LOTS];
	double moved = 0;

	memcpy(before, lots, sizeof(before));
	lots_rebalance(lots, LOTS, first_nodes(count));
	for (size_t i = 0; i < LOTS; i++) {
		assert_in_range(lots[i].node, 1, count);
		assert_int_equal(lots[i].rows, before[i].rows);
		moved += lots[i].node != before[i].node ? (double)lots[i].rows : 0;
	}
	return moved;
}

static void plans_balance_with_few_moves_and_then_rest(void **state)
{
	const struct balance_case *test = *state;

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		uint64_t random = seed;
		struct lot lots[LOTS];

		for (size_t i = 0; i < LOTS; i++)
			lots[i] = (struct lot){
				(uint64_t)((double)(1000000 + random_below(&random, 200000)) /
					   pow((double)i + 1, test->zipf))};
		lots_assign(lots, LOTS, first_nodes(test->before));
		assert_true(weigh(lots, test->before).heaviest <=
			    1.01 * weigh(lots, test->before).mean);
		for (size_t i = 0; i < LOTS; i++)
			if (lots[i].node == 1)
				lots[i].rows = (uint64_t)((double)lots[i].rows * test->growth);

		struct weights before = weigh(lots, test->after);
		double moved = rebalance(lots, test->after);

		assert_true(weigh(lots, test->after).heaviest <= 1.03 * before.mean);
		assert_true(moved <= 1.1 * before.excess);
		assert_true(rebalance(lots, test->after) == 0);
	}
}

static void a_hot_bucket_stays_and_gets_a_node_to_itself(void **state)
{
	struct lot lots[LOTS];

	(void)state;
	for (uint32_t i = 0; i < LOTS; i++)
		lots[i] = (struct lot){i ? 100 : 100000, i % 4 + 1};
	assert_true(rebalance(lots, 4) == 255 * 100);
	assert_true(weigh(lots, 4).heaviest == 100000);
	assert_true(rebalance(lots, 4) == 0);
}

static void two_large_buckets_are_parted(void **state)
{
	struct lot lots[LOTS];

	(void)state;
	for (uint32_t i = 0; i < LOTS; i++)
		lots[i] = i < 2 ? (struct lot){30000, 1} : (struct lot){100, i % 3 + 2};
	rebalance(lots, 4);
	assert_true(weigh(lots, 4).heaviest <= 1.03 * weigh(lots, 4).mean);
}

static void a_new_node_is_filled_though_no_other_is_heavy(void **state)
{
	struct lot lots[LOTS] = {0};

	(void)state;
	for (uint32_t i = 0; i < LOTS; i++)
		lots[i] = (struct lot){i < 40 ? 97000 : i < 1000 ? 125 : 0, i % 40 + 1};
	assert_true(rebalance(lots, 41) > 70000);
}

static void empty_buckets_are_spread(void **state)
{
	struct lot lots[LOTS] = {{1}};
	size_t held[6] = {0};

	(void)state;
	lots_assign(lots, LOTS, first_nodes(4));
	assert_true(rebalance(lots, 5) == 0);
	for (size_t i = 0; i < LOTS; i++)
		held[lots[i].node]++;
	for (size_t node = 1; node <= 5; node++)
		assert_in_range(held[node], 204, 206);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_hot_bucket_stays_and_gets_a_node_to_itself),
		cmocka_unit_test(two_large_buckets_are_parted),
		cmocka_unit_test(a_new_node_is_filled_though_no_other_is_heavy),
		cmocka_unit_test(empty_buckets_are_spread),
	};

	return run_cases(balance_cases, plans_balance_with_few_moves_and_then_rest) +
	       cmocka_run_group_tests(tests, NULL, NULL);
}
