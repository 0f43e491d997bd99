/* Finds the shared plan for what a view does with its state's groups. Views that give the same
 * values have one plan, whatever their columns are called and however they are ordered. */
#include "control/sharing/graph.h"
#include "control/sharing/relation.h"

#define CANDIDATES_MAX 32
#define PROBINGS_MAX 8

static struct span encode_tail(const struct view_form *form, struct arena *arena)
{
	struct buffer bytes = {.budget = arena->budget};

	for (size_t i = 0; i < form->tail_count; i++)
		field_put_operator(&bytes, form->tail[i]);
	struct span tail = {arena_copy(arena, bytes.data, bytes.size), bytes.size};

	buffer_free(&bytes);
	return tail;
}

/* Returns the key that it is indexed by. */
static uint64_t sign(struct finish_node *finish, struct arena *arena)
{
	struct meaning *outputs = ARENA_NEW(arena, struct meaning, finish->output_count);
	uint64_t key = finish->tail.size;

	finish->having_meaning = meaning_of_filter(arena, finish->having);
	finish->output_meanings = outputs;
	for (size_t i = 0; i < finish->output_count; i++) {
		outputs[i] = meaning_of_value(arena, finish->outputs[i]);
		key += outputs[i].term->hash;
	}
	for (size_t i = 0; i < finish->tail.size; i++)
		key = key * 257 + ((const uint8_t *)finish->tail.data)[i];
	return hash_more(hash_more(key, finish->state->node.id), finish->having_meaning.term->hash);
}

void finishes_index(struct global_plan *plan, struct finish_node *finish)
{
	struct meaning *outputs =
		ARENA_NEW(&plan->signatures, struct meaning, finish->output_count);

	graph_index(plan, &finish->node, sign(finish, &plan->scratch));
	finish->having_meaning = graph_keep(plan, finish->having_meaning);
	for (size_t i = 0; i < finish->output_count; i++)
		outputs[i] = graph_keep(plan, finish->output_meanings[i]);
	finish->output_meanings = outputs;
}

static bool finishes_agree(struct judge *judge, const struct finish_node *wanted,
			   const struct finish_node *held)
{
	size_t count = wanted->output_count;

	if (wanted->state != held->state || count != held->output_count ||
	    !span_equal(wanted->tail, held->tail))
		return false;
	/* A tail reads the outputs by position. */
	for (size_t i = 0; wanted->tail.size && i < count; i++)
		if (!judge_same(judge, wanted->output_meanings[i], held->output_meanings[i]))
			return false;
	return (wanted->tail.size ||
		judge_same_sets(judge, wanted->output_meanings, count, held->output_meanings, count,
				ARENA_NEW(judge->scratch, uint32_t, count))) &&
	       judge_same(judge, wanted->having_meaning, held->having_meaning);
}

static struct finish_node *find_among(struct judge *judge, struct node_list list,
				      const struct finish_node *draft, size_t probings)
{
	judge_allow(judge, probings);
	for (size_t i = 0; i < MIN(list.count, CANDIDATES_MAX); i++)
		if (finishes_agree(judge, draft, AS_FINISH(list.items[i])))
			return AS_FINISH(list.items[i]);
	return NULL;
}

int finishes_place(struct global_plan *plan, const struct view_form *form, struct state_node *state,
		   const uint32_t *columns, struct finish_node **finish, struct error *err)
{
	struct arena *scratch = &plan->scratch;
	const enum type *types = aggregation_types(&form->aggregation, scratch);
	const struct expr **groups = EXPRS_NEW(scratch, aggregation_width(&form->aggregation));
	const struct expr **outputs = EXPRS_NEW(scratch, form->output_count);
	struct node *node;

	for (size_t i = 0; i < aggregation_width(&form->aggregation); i++)
		groups[i] = expr_column(scratch, types[i], columns[i]);
	for (size_t i = 0; i < form->output_count; i++)
		outputs[i] = expr_substitute(scratch, form->outputs[i], groups);
	struct finish_node draft = {
		{NODE_FINISH},
		state,
		form->having ? expr_substitute(scratch, form->having, groups) : NULL,
		form->output_count,
		outputs,
		encode_tail(form, scratch)};
	struct node_list alike = index_find(&plan->indexes[NODE_FINISH], sign(&draft, scratch));

	*finish = find_among(&plan->judge, alike, &draft, 0)
			  ?: find_among(&plan->judge, state->node.users, &draft, PROBINGS_MAX);
	if (*finish)
		return 0;
	TRY(record_copy(plan, &draft.node, &node, err));
	*finish = AS_FINISH(node);
	finishes_index(plan, *finish);
	return 0;
}
