/* Makes and compares the signatures of aggregations. */
#include "control/sharing/signature.h"

#include <stdlib.h>

#include "control/sharing/relation.h"

struct ranked_branch {
	uint64_t feed;
	uint64_t columns_hash;
	const struct branch *branch;
};

struct signer {
	struct global_plan *plan;
	struct arena *arena;
	size_t branch_count;	     /* of both sides */
	const struct expr **columns; /* of the sides, over the imagined row */
	size_t rank;		     /* of the branch in hand */
};

static int compare_branches(const void *left, const void *right)
{
	const struct ranked_branch *one = left, *other = right;

	return THREE_WAY(one->feed, other->feed)
		       ?: THREE_WAY(one->columns_hash, other->columns_hash);
}

static struct ranked_branch *rank_branches(struct arena *scratch, const struct side *side,
					   const struct feed *const *feeds, uint64_t *hash)
{
	struct ranked_branch *ranked = ARENA_NEW(scratch, struct ranked_branch, side->branch_count);

	for (size_t i = 0; i < side->branch_count; i++) {
		ranked[i] = (struct ranked_branch){feeds[i]->id, 0, &side->branches[i]};
		for (size_t at = 0; side->branch_count > 1 && at < side->width; at++)
			ranked[i].columns_hash +=
				term_of_value(scratch, side->branches[i].columns[at])->hash;
		*hash += random_mix(feeds[i]->id);
	}
	qsort(ranked, side->branch_count, sizeof(*ranked), compare_branches);
	return ranked;
}

/* The choosers come first, and then the tables' columns take turns, since a table may widen. */
static const struct expr *imagine_column(void *context, const struct expr *expr)
{
	const struct signer *signer = context;

	if (signer->branch_count == 1)
		return expr;
	if (expr->kind != EXPR_COLUMN)
		return NULL;
	return expr_column(signer->arena, expr->type,
			   (1 + expr->index) * signer->branch_count + signer->rank);
}

static int imagine_side(struct signer *signer, const struct side *side,
			const struct ranked_branch *ranked, size_t first_rank,
			const struct expr **columns, struct error *err)
{
	const struct expr **arms = EXPRS_NEW(&signer->plan->scratch, 2 * side->branch_count);
	size_t count = 2 * side->branch_count - 1;

	for (size_t at = 0; at < side->width; at++) {
		for (size_t i = 0; i < side->branch_count; i++) {
			signer->rank = first_rank + i;
			if (2 * i + 1 < count)
				arms[2 * i] = expr_column(signer->arena, TYPE_BOOL, signer->rank);
			arms[MIN(2 * i + 1, count - 1)] =
				expr_rewrite(signer->arena, ranked[i].branch->columns[at],
					     imagine_column, signer);
		}
		columns[at] = arms[0];
		if (count > 1)
			TRY(build_form(&(struct expr_builder){signer->arena, .err = err}, EXPR_CASE,
				       arms, count, &columns[at]));
	}
	return 0;
}

static struct meaning settle(struct signer *signer, struct meaning meaning)
{
	return signer->arena == &signer->plan->scratch ? meaning
						       : graph_keep(signer->plan, meaning);
}

static struct meaning sign_value(struct signer *signer, const struct expr *expr)
{
	return settle(signer, meaning_of_value(&signer->plan->scratch, expr));
}

static struct meaning *sign_values(struct signer *signer, const struct expr *const *exprs,
				   size_t count)
{
	struct meaning *meanings = ARENA_NEW(signer->arena, struct meaning, count);

	for (size_t i = 0; i < count; i++)
		meanings[i] = sign_value(signer,
					 expr_substitute(signer->arena, exprs[i], signer->columns));
	return meanings;
}

static int sign_sides(struct signer *signer, const struct state *state, struct signature *signature,
		      struct error *err)
{
	const struct side *sides = state->aggregation.sides;
	const struct ranked_branch *ranked[2] = {0};
	uint64_t hashes[2] = {0};
	size_t rank = 0;

	for (size_t i = 0; i < signature->side_count; i++)
		ranked[i] = rank_branches(&signer->plan->scratch, &sides[i], state->feeds[i],
					  &hashes[i]);
	for (size_t place = 0; place < signature->side_count; place++) {
		size_t side = place ^ (hashes[1] > hashes[0]);
		const struct expr **columns = signer->columns + side * sides[0].width;

		TRY(imagine_side(signer, &sides[side], ranked[side], rank, columns, err));
		for (size_t i = 0; i < sides[side].branch_count; i++)
			signature->feeds[rank++] = ranked[side][i].feed;
		signature->branch_counts[place] = sides[side].branch_count;
		signature->times[place] = sign_value(signer, columns[0]);
		signature->feeds_hash = hash_more(signature->feeds_hash, hashes[side]);
	}
	return 0;
}

/* Counts cannot, nor can sums of integers, which have a wider type. */
static bool may_overflow(const struct query_aggregate *aggregate)
{
	if (aggregate->kind == AGGREGATE_SUM)
		return type_domain(aggregate->arguments[0]->type) != TYPE_INT8;
	return !aggregate_is_count(aggregate->kind) && !aggregate_ignores_repeats(aggregate->kind);
}

static uint64_t sign_aggregate(struct signer *signer, const struct query_aggregate *aggregate,
			       struct aggregate_signature *signature)
{
	*signature = (struct aggregate_signature){
		aggregate->kind, aggregate->distinct && !aggregate_ignores_repeats(aggregate->kind),
		may_overflow(aggregate), aggregate->argument_count,
		sign_values(signer, aggregate->arguments, aggregate->argument_count)};
	uint64_t hash = hash_more(signature->kind, signature->distinct);

	for (size_t i = 0; i < signature->argument_count; i++) {
		signature->may_fail |= signature->arguments[i].term->may_fail;
		hash += signature->arguments[i].term->hash;
	}
	return random_mix(hash);
}

int signature_make(struct global_plan *plan, const struct state *state, bool lasts,
		   const struct signature **result, struct error *err)
{
	const struct aggregation *aggregation = &state->aggregation;
	const struct side *sides = aggregation->sides;
	struct arena *arena = lasts ? &plan->signatures : &plan->scratch;
	struct signer signer = {plan, arena, sides[0].branch_count + sides[1].branch_count,
				EXPRS_NEW(&plan->scratch, sides[0].width + sides[1].width)};
	struct signature *signature = ARENA_NEW(arena, struct signature, 1);
	const struct expr *condition = aggregation->condition;

	*signature = (struct signature){.side_count = aggregation->side_count,
					.feeds = ARENA_NEW(arena, uint64_t, signer.branch_count),
					.key_count = aggregation->key_count,
					.aggregate_count = aggregation->aggregate_count,
					.aggregates = ARENA_NEW(arena, struct aggregate_signature,
								aggregation->aggregate_count)};
	TRY(sign_sides(&signer, state, signature, err));
	if (condition)
		condition = expr_substitute(arena, condition, signer.columns);
	signature->condition = settle(&signer, meaning_of_filter(&plan->scratch, condition));
	signature->keys = sign_values(&signer, aggregation->keys, aggregation->key_count);
	signature->keys_hash += signature->feeds_hash + signature->condition.term->hash;
	for (size_t i = 0; i < signature->key_count; i++)
		signature->keys_hash += random_mix(signature->keys[i].term->hash);
	for (size_t i = 0; i < signature->aggregate_count; i++)
		signature->aggregates_hash += sign_aggregate(&signer, &aggregation->aggregates[i],
							     &signature->aggregates[i]);
	*result = signature;
	return 0;
}

static bool have_same_rows(struct judge *judge, const struct signature *left,
			   const struct signature *right)
{
	size_t feed_count = left->branch_counts[0] + left->branch_counts[1];

	if (memcmp(left->branch_counts, right->branch_counts, sizeof(left->branch_counts)) != 0 ||
	    memcmp(left->feeds, right->feeds, feed_count * sizeof(*left->feeds)) != 0)
		return false;
	/* Event time moves by the rows of the whole table, so it must be the same on all of them.
	 */
	for (size_t i = 0; i < left->side_count; i++)
		if (!judge_same(judge, left->times[i], right->times[i]))
			return false;
	return judge_same(judge, left->condition, right->condition);
}

static bool aggregates_agree(struct judge *judge, const struct aggregate_signature *left,
			     const struct aggregate_signature *right)
{
	size_t count = left->argument_count;

	if (left->kind != right->kind || left->distinct != right->distinct ||
	    count != right->argument_count)
		return false;
	/* The members of a distinct tuple, which follow its filter, may come in any order. */
	return !count ||
	       (judge_same(judge, left->arguments[0], right->arguments[0]) &&
		judge_same_sets(judge, left->arguments + 1, count - 1, right->arguments + 1,
				count - 1, ARENA_NEW(judge->scratch, uint32_t, count)));
}

/* Returns the number of aggregates if there is none. Normal forms are tried on all of them first.
 */
static size_t find_aggregate(struct judge *judge, const struct signature *held,
			     const struct aggregate_signature *wanted)
{
	struct judge *judges[] = {&(struct judge){judge->scratch}, judge};

	for (size_t pass = 0; pass < COUNT_OF(judges); pass++)
		for (size_t i = 0; i < held->aggregate_count; i++)
			if (aggregates_agree(judges[pass], wanted, &held->aggregates[i]))
				return i;
	return held->aggregate_count;
}

bool signature_covers(struct judge *judge, const struct signature *held,
		      const struct signature *wanted, uint32_t *columns)
{
	if (!have_same_rows(judge, held, wanted) ||
	    !judge_same_sets(judge, wanted->keys, wanted->key_count, held->keys, held->key_count,
			     columns + 1))
		return false;
	bool *is_wanted = ARENA_NEW(judge->scratch, bool, held->aggregate_count);

	columns[0] = 0;
	for (size_t i = 0; i < wanted->key_count; i++)
		columns[1 + i]++;
	for (size_t i = 0; i < wanted->aggregate_count; i++) {
		size_t at = find_aggregate(judge, held, &wanted->aggregates[i]);

		if (at == held->aggregate_count)
			return false;
		is_wanted[at] = true;
		columns[1 + wanted->key_count + i] = (uint32_t)(1 + held->key_count + at);
	}
	for (size_t i = 0; i < held->aggregate_count; i++)
		if (!is_wanted[i] && held->aggregates[i].may_fail)
			return false;
	return true;
}

bool signature_covers_sets(struct judge *judge, const struct signature *held,
			   const struct signature *wanted, uint32_t *columns)
{
	if (!signature_covers(judge, held, wanted, columns))
		return false;
	for (size_t i = 0; i < wanted->aggregate_count; i++) {
		const struct aggregate_signature *own = &wanted->aggregates[i];
		size_t lent = columns[1 + wanted->key_count + i] - 1 - held->key_count;

		for (size_t at = 1; at < own->argument_count; at++)
			if (!judge_same(judge, own->arguments[at],
					held->aggregates[lent].arguments[at]))
				return false;
	}
	return true;
}
