/* Tries normal forms, probes and the solver in turn. */
#include "control/sharing/judge.h"

#define PROOFS_MAX 4
#define COMMON_CONJUNCTS_MAX 256
/* For each of the two expressions. */
#define PROBE_ROWS ((size_t)16)

void judge_allow(struct judge *judge, size_t probings)
{
	judge->probings_left = probings;
	judge->proofs_left = PROOFS_MAX;
}

void judge_free(struct judge *judge)
{
	solver_destroy(judge->solver);
	judge->solver = NULL;
}

static bool survives_probes(struct judge *judge, enum claim claim, struct meaning left,
			    struct meaning right)
{
	struct probes probes = {judge->scratch, 2 * PROBE_ROWS};
	uint64_t outcomes[2][2 * PROBE_ROWS];

	probes_aim(&probes, left.term, PROBE_ROWS);
	probes_aim(&probes, right.term, PROBE_ROWS);
	probes_run(&probes, judge->scratch, left, outcomes[0]);
	probes_run(&probes, judge->scratch, right, outcomes[1]);
	for (size_t row = 0; row < probes.rows; row++)
		if (outcomes[0][row] != outcomes[1][row] &&
		    (claim == CLAIM_SAME || outcomes[0][row] == OUTCOME_TRUE))
			return false;
	return true;
}

/* Without the memory for a solver, nothing is proved. */
static bool has_solver(struct judge *judge)
{
	struct budget *budget = judge->scratch->budget;

	if (!judge->solver && !judge->rc && budget_room(budget) > 2 * SOLVER_MEMORY)
		judge->rc = solver_create(budget, &judge->solver, &judge->err);
	return judge->solver;
}

/* A condition without the conjuncts that the other has too. */
static const struct term *own_part(struct arena *arena, const struct term *condition,
				   const struct term *other)
{
	const struct term *const *all, *const *others;
	size_t count = term_conjuncts(&condition, &all), kept = 0;
	size_t other_count = term_conjuncts(&other, &others);
	const struct term **own = ARENA_NEW(arena, const struct term *, count);

	for (size_t i = 0; i < count; i++) {
		bool is_common = false;

		for (size_t at = 0; at < MIN(other_count, COMMON_CONJUNCTS_MAX); at++)
			is_common |= term_equal(all[i], others[at]);
		if (!is_common)
			own[kept++] = all[i];
	}
	return kept == count ? condition : term_connect(arena, TERM_AND, own, kept);
}

/* Two conditions mostly differ in one conjunct, and the rest, such as a long list, only slow the
 * solver. So it first tries without them. */
static bool ask_solver(struct judge *judge, enum claim claim, const struct term *left,
		       const struct term *right)
{
	struct arena *scratch = judge->scratch;

	if (left->domain == TYPE_BOOL && !left->may_fail && !right->may_fail) {
		const struct term *own = own_part(scratch, left, right);

		if (own != left &&
		    prove(judge->solver, scratch, claim, own, own_part(scratch, right, left)))
			return true;
	}
	return prove(judge->solver, scratch, claim, left, right);
}

static bool examine(struct judge *judge, enum claim claim, struct meaning left,
		    struct meaning right)
{
	bool is_settled = left.is_filter ? term_is_plain(left.term) && term_is_plain(right.term)
					 : !left.term->count && !right.term->count;

	if (is_settled || !judge->probings_left || !judge->proofs_left)
		return false;
	judge->probings_left--;
	if (!survives_probes(judge, claim, left, right) || !has_solver(judge))
		return false;
	bool is_proved = ask_solver(judge, claim, left.term, right.term);

	judge->proofs++;
	judge->proofs_left -= !is_proved;
	return is_proved;
}

static bool are_alike(struct meaning left, struct meaning right)
{
	return left.expr->type == right.expr->type && term_equal(left.term, right.term);
}

bool judge_same(struct judge *judge, struct meaning left, struct meaning right)
{
	return are_alike(left, right) ||
	       (left.expr->type == right.expr->type && examine(judge, CLAIM_SAME, left, right));
}

bool judge_implies(struct judge *judge, struct meaning narrow, struct meaning wide)
{
	return !narrow.term->may_fail && !wide.term->may_fail &&
	       (term_implies(narrow.term, wide.term) ||
		examine(judge, CLAIM_IMPLIES, narrow, wide));
}

/* Returns `count` if the value is not in the list. */
static size_t find_value(struct judge *judge, struct meaning value, const struct meaning *list,
			 size_t count)
{
	size_t at = 0;

	for (size_t i = 0; i < count; i++)
		if (are_alike(value, list[i]))
			return i;
	while (at < count && !judge_same(judge, value, list[at]))
		at++;
	return at;
}

bool judge_same_sets(struct judge *judge, const struct meaning *wanted, size_t wanted_count,
		     const struct meaning *held, size_t held_count, uint32_t *places)
{
	bool *is_used = ARENA_NEW(judge->scratch, bool, held_count);

	for (size_t i = 0; i < wanted_count; i++) {
		places[i] = (uint32_t)find_value(judge, wanted[i], held, held_count);
		if (places[i] == held_count)
			return false;
		is_used[places[i]] = true;
	}
	for (size_t i = 0; i < held_count; i++)
		if (!is_used[i] && find_value(judge, held[i], wanted, wanted_count) == wanted_count)
			return false;
	return true;
}
