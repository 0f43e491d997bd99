/* A plan is one pass over the lots, from the largest down. A node keeps each that still fits under
 * a ceiling just above the mean, and the others go to the lightest node that has room. So a heavy
 * node sheds its smallest lots, which overshoots least and packs best. A low ceiling balances
 * better and a high one moves less: the lowest that wastes few rows is taken. */
#include "control/placement/balance.h"

#include <glib.h>

/* How many rows may move for each that is over the mean. */
#define MOVES_PER_EXCESS_MAX 1.1
/* A plan that takes less than this share of the mean off the heaviest node is not worth its moves.
 */
#define GAIN_MIN 0.0025

static const double headrooms[] = {0.005, 0.01, 0.02, BALANCE_TOLERANCE};

struct scales {
	const struct lot *lots;
	size_t count;
	struct node_set nodes;
	size_t *order; /* of the lots, largest first */
	/* For each node, and then for all others as one. */
	uint64_t *loads;
	uint64_t *kept; /* by the lots that the pass has seen */
};

struct outcome {
	uint64_t heaviest;
	uint64_t moved;
};

size_t node_set_find(struct node_set nodes, uint32_t id)
{
	size_t at = 0;

	while (at < nodes.count && nodes.ids[at] != id)
		at++;
	return at;
}

/* Equal lots keep their order, so that neighbours move together. */
static int compare_lots(const void *left, const void *right, void *context)
{
	const struct lot *lots = context;
	size_t a = *(const size_t *)left, b = *(const size_t *)right;

	if (lots[a].rows != lots[b].rows)
		return lots[a].rows < lots[b].rows ? 1 : -1;
	return (a > b) - (a < b);
}

static void weigh(struct scales *scales, uint64_t extra)
{
	for (size_t node = 0; node <= scales->nodes.count; node++)
		scales->loads[node] = scales->kept[node] = 0;
	for (size_t i = 0; i < scales->count; i++)
		scales->loads[node_set_find(scales->nodes, scales->lots[i].node)] +=
			scales->lots[i].rows + extra;
}

static struct scales scales_create(const struct lot *lots, size_t count, struct node_set nodes)
{
	struct scales scales = {lots,
				count,
				nodes,
				g_new0(size_t, count + 1),
				g_new0(uint64_t, nodes.count + 1),
				g_new0(uint64_t, nodes.count + 1)};

	for (size_t i = 0; i < count; i++)
		scales.order[i] = i;
	qsort_r(scales.order, count, sizeof(size_t), compare_lots, (void *)lots);
	return scales;
}

static void scales_free(struct scales *scales)
{
	g_free(scales->order);
	g_free(scales->loads);
	g_free(scales->kept);
}

static size_t least(const uint64_t *loads, size_t count)
{
	size_t best = 0;

	for (size_t node = 1; node < count; node++)
		best = loads[node] < loads[best] ? node : best;
	return best;
}

static uint64_t heaviest(const struct scales *scales)
{
	uint64_t most = 0;

	for (size_t node = 0; node < scales->nodes.count; node++)
		most = MAX(most, scales->loads[node]);
	return most;
}

void lots_assign(struct lot *lots, size_t count, struct node_set nodes)
{
	struct scales scales = scales_create(lots, count, nodes);

	weigh(&scales, 1);
	for (size_t i = 0; i < count; i++) {
		struct lot *lot = &lots[scales.order[i]];
		size_t node = least(scales.loads, nodes.count);

		if (!lot->node) {
			lot->node = nodes.ids[node];
			scales.loads[node] += lot->rows + 1;
		}
	}
	scales_free(&scales);
}

/* A lot that fits nowhere goes where the larger ones take least room. */
static size_t choose_node(const struct scales *scales, size_t holder, uint64_t rows,
			  uint64_t ceiling)
{
	size_t count = scales->nodes.count;
	uint64_t fewest = scales->kept[least(scales->kept, count)];
	uint64_t kept_max = MAX(ceiling, fewest + rows) - rows;
	size_t best = count;

	if (holder < count && scales->kept[holder] <= kept_max)
		return holder;
	for (size_t node = 0; node < count; node++)
		if (scales->kept[node] <= kept_max &&
		    (best == count || scales->loads[node] < scales->loads[best]))
			best = node;
	return best;
}

/* Changes `lots`, if there are any, to follow the plan. */
static struct outcome pack(struct scales *scales, uint64_t ceiling, struct lot *lots)
{
	uint64_t moved = 0;

	weigh(scales, 0);
	for (size_t i = 0; i < scales->count && scales->lots[scales->order[i]].rows; i++) {
		struct lot lot = scales->lots[scales->order[i]];
		size_t holder = node_set_find(scales->nodes, lot.node);
		size_t node = choose_node(scales, holder, lot.rows, ceiling);

		scales->kept[node] += lot.rows;
		scales->loads[node] += lot.rows;
		scales->loads[holder] -= lot.rows;
		moved += node == holder ? 0 : lot.rows;
		if (lots)
			lots[scales->order[i]].node = scales->nodes.ids[node];
	}
	return (struct outcome){heaviest(scales), moved};
}

/* Balance comes first, and among plans that have enough of it, thrift. */
static bool is_better(struct outcome new, struct outcome old, uint64_t limit)
{
	if (MAX(new.heaviest, limit) != MAX(old.heaviest, limit))
		return new.heaviest < old.heaviest;
	return new.moved < old.moved;
}

static void move_rows(struct scales *scales, struct lot *lots)
{
	size_t count = scales->nodes.count;
	uint64_t homeless = scales->loads[count], before = heaviest(scales), total = homeless;
	double excess = (double)homeless;

	for (size_t node = 0; node < count; node++)
		total += scales->loads[node];

	double mean = (double)total / (double)count;
	uint64_t limit = (uint64_t)(mean * (1 + BALANCE_TOLERANCE));
	uint64_t lightest = scales->loads[least(scales->loads, count)];
	struct outcome best = {UINT64_MAX};
	uint64_t best_ceiling = limit;

	if (!homeless && before <= limit && (double)lightest >= mean * (1 - BALANCE_TOLERANCE))
		return;
	for (size_t node = 0; node < count; node++)
		excess += MAX((double)scales->loads[node] - mean, 0);
	for (size_t i = 0; i < COUNT_OF(headrooms); i++) {
		uint64_t ceiling = (uint64_t)(mean * (1 + headrooms[i]));
		struct outcome outcome = pack(scales, ceiling, NULL);

		if (is_better(outcome, best, limit)) {
			best = outcome;
			best_ceiling = ceiling;
		}
		if (best.heaviest <= limit && (double)best.moved <= excess * MOVES_PER_EXCESS_MAX)
			break;
	}
	if (homeless || (double)best.heaviest + mean * GAIN_MIN < (double)before ||
	    (best.heaviest <= limit && before > limit))
		pack(scales, best_ceiling, lots);
}

/* Empty lots cost nothing to move, and are where later rows will go. */
static void deal_empty_lots(struct lot *lots, size_t count, struct node_set nodes)
{
	uint64_t *held = g_new0(uint64_t, nodes.count + 1);

	for (size_t i = 0; i < count; i++)
		held[node_set_find(nodes, lots[i].node)] += !lots[i].rows;
	for (size_t i = 0; i < count; i++) {
		size_t holder = node_set_find(nodes, lots[i].node);
		size_t node = least(held, nodes.count);

		if (!lots[i].rows && (holder == nodes.count || held[holder] > held[node] + 1)) {
			held[holder]--;
			held[node]++;
			lots[i].node = nodes.ids[node];
		}
	}
	g_free(held);
}

void lots_rebalance(struct lot *lots, size_t count, struct node_set nodes)
{
	struct scales scales = scales_create(lots, count, nodes);

	weigh(&scales, 0);
	move_rows(&scales, lots);
	scales_free(&scales);
	deal_empty_lots(lots, count, nodes);
}
