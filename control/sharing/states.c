/* Finds a state that holds what a view needs: one with just its aggregates, or with more, or one
 * whose expressions can be proved the same. A new state reads the coarsest finer one there is, and
 * takes in the coarser ones beside it. */
#include "control/sharing/signature.h"

/* How many states of one list are looked at: the oldest, so that equal views choose alike. */
#define CANDIDATES_MAX 32
#define PROBINGS_MAX 16

/* What the states that are listed under a key have in common, besides their feeds. */
enum likeness {
	LIKE_IN_ALL,
	LIKE_IN_WINDOW_AND_KEYS,
	LIKE_IN_WINDOW,
	LIKE_IN_KEYS,
	LIKENESS_COUNT,
};

static uint64_t key_for(const struct state *state, const struct signature *signature,
			enum likeness likeness)
{
	const struct aggregation *aggregation = &state->aggregation;
	uint64_t key = likeness == LIKE_IN_WINDOW ? signature->feeds_hash : signature->keys_hash;

	if (likeness == LIKE_IN_ALL)
		key += signature->aggregates_hash;
	if (likeness != LIKE_IN_KEYS)
		key += hash_more(hash_more(aggregation->size_us, aggregation->slide_us),
				 state->lateness_us);
	return hash_more(key, likeness);
}

static struct node_list list_alike(const struct global_plan *plan, const struct state *state,
				   const struct signature *signature, enum likeness likeness)
{
	struct node_list list =
		index_find(&plan->indexes[NODE_STATE], key_for(state, signature, likeness));

	list.count = MIN(list.count, CANDIDATES_MAX);
	return list;
}

int states_index(struct global_plan *plan, struct state_node *state, struct error *err)
{
	TRY(signature_make(plan, &state->state, true, &state->signature, err));
	for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++)
		graph_index(plan, &state->node, key_for(&state->state, state->signature, likeness));
	return 0;
}

static bool have_same_windows(const struct state *left, const struct state *right)
{
	return left->aggregation.size_us == right->aggregation.size_us &&
	       left->aggregation.slide_us == right->aggregation.slide_us &&
	       left->lateness_us == right->lateness_us;
}

static struct state_node *find_running(struct global_plan *plan, const struct state *draft,
				       const struct signature *signature, uint32_t *columns)
{
	for (enum likeness likeness = LIKE_IN_ALL; likeness <= LIKE_IN_WINDOW; likeness++) {
		struct node_list list = list_alike(plan, draft, signature, likeness);

		judge_allow(&plan->judge, likeness == LIKE_IN_WINDOW ? PROBINGS_MAX : 0);
		for (size_t i = 0; i < list.count; i++) {
			struct state_node *state = AS_STATE(list.items[i]);

			if (have_same_windows(&state->state, draft) &&
			    signature_covers(&plan->judge, state->signature, signature, columns))
				return state;
		}
	}
	return NULL;
}

static int64_t pane_of(const struct state_node *state)
{
	return aggregation_pane_us(&state->state.aggregation);
}

static bool can_read(struct judge *judge, const struct state_node *coarse,
		     const struct state_node *fine, uint32_t *columns)
{
	return coarse != fine && pane_of(coarse) % pane_of(fine) == 0 &&
	       signature_covers_sets(judge, fine->signature, coarse->signature, columns);
}

static uint32_t *new_columns(struct global_plan *plan, const struct state_node *state)
{
	return ARENA_NEW(&plan->scratch, uint32_t, aggregation_width(&state->state.aggregation));
}

/* It takes in only states that have the same parent, and so can make no loop. */
static void link_by_containment(struct global_plan *plan, struct state_node *state)
{
	struct node_list kin = list_alike(plan, &state->state, state->signature, LIKE_IN_KEYS);
	uint32_t *columns = new_columns(plan, state);

	judge_allow(&plan->judge, 0);
	for (size_t i = 0; i < kin.count; i++) {
		const struct state_node *best = AS_STATE(state->node.parent);

		if ((!best || pane_of(AS_STATE(kin.items[i])) > pane_of(best)) &&
		    can_read(&plan->judge, state, AS_STATE(kin.items[i]), columns))
			graph_link(&state->node, kin.items[i], columns);
	}
	for (size_t i = 0; i < kin.count; i++) {
		columns = new_columns(plan, AS_STATE(kin.items[i]));
		if (kin.items[i]->parent == state->node.parent &&
		    can_read(&plan->judge, AS_STATE(kin.items[i]), state, columns)) {
			graph_link(kin.items[i], &state->node, columns);
			graph_mark_changed(plan, kin.items[i]->id);
		}
	}
}

int states_place(struct global_plan *plan, const struct state *draft, struct state_node **state,
		 uint32_t *columns, struct error *err)
{
	const struct signature *signature;
	struct node *node;

	TRY(signature_make(plan, draft, false, &signature, err));
	*state = find_running(plan, draft, signature, columns);
	if (*state)
		return 0;
	TRY(record_copy(plan, &(struct state_node){{NODE_STATE}, *draft}.node, &node, err));
	*state = AS_STATE(node);
	TRY(states_index(plan, *state, err));
	if (draft->aggregation.side_count == 1)
		link_by_containment(plan, *state);
	for (size_t i = 0; i < aggregation_width(&draft->aggregation); i++)
		columns[i] = (uint32_t)i;
	return 1;
}
