/* Weir's planner, and three baselines. Each baseline does the least that its method needs: none
 * stores a plan or looks for containment. */
#include "tools/bench/planners.h"

static void free_bytes(void *bytes)
{
	g_bytes_unref(bytes);
}

void planner_state_init(struct planner_state *state)
{
	*state = (struct planner_state){
		.plan = global_plan_create(NULL),
		.seen = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, free_bytes, NULL)};
}

void planner_state_free(struct planner_state *state)
{
	global_plan_destroy(state->plan);
	solver_destroy(state->solver);
	g_hash_table_unref(state->seen);
	arena_free(&state->arena);
}

static int add_by_meaning(struct planner_state *state, size_t number, const struct sql_query *query,
			  struct arena *arena, uint64_t *plan, struct error *err)
{
	const char *name = arena_printf(arena, "v%zu", number);
	struct view_form form;

	TRY(form_make(query, arena, &form, err));
	TRY(global_plan_add(state->plan, name, &form, &(struct view_settings){"UTC"}, err));
	*plan = global_plan_find(state->plan, name)->shared_plan;
	state->proofs = state->plan->judge.proofs;
	return 0;
}

static int add_alone(struct planner_state *state, size_t number, const struct sql_query *query,
		     struct arena *arena, uint64_t *plan, struct error *err)
{
	(void)state, (void)query, (void)arena, (void)err;
	*plan = number;
	return 0;
}

/* Numbers each different string of bytes, and frees the buffer. */
static uint64_t intern(struct planner_state *state, struct buffer *bytes)
{
	GBytes *key = g_bytes_new(bytes->data, bytes->size);
	size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(state->seen, key))
				?: g_hash_table_size(state->seen) + 1;

	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	g_hash_table_insert(state->seen, key, GSIZE_TO_POINTER(number));
	buffer_free(bytes);
	return number;
}

/* An operator's signature is its own text and its inputs' signatures. */
static uint64_t hash_operator(struct planner_state *state, const struct query *query)
{
	struct buffer bytes = {0};

	for (size_t i = 0; i < query->input_count; i++)
		field_put(&bytes, hash_operator(state, query->inputs[i]), sizeof(uint64_t));
	field_put(&bytes, query->table ? query->table->id : 0, sizeof(uint64_t));
	field_put_operator(&bytes, query);
	return intern(state, &bytes);
}

static int add_by_syntax(struct planner_state *state, size_t number, const struct sql_query *query,
			 struct arena *arena, uint64_t *plan, struct error *err)
{
	(void)number, (void)arena, (void)err;
	*plan = hash_operator(state, query->root);
	return 0;
}

/* To find partial sharing too, the filter is compared with each running one until it matches. */
static size_t solve_filter(struct planner_state *state, const struct term *filter,
			   struct arena *arena)
{
	for (size_t i = 0; i < state->filter_count; i++) {
		state->proofs++;
		if (prove(state->solver, arena, CLAIM_SAME, filter, state->filters[i]))
			return i;
	}
	LIST_PUSH(&state->arena, state->filters, state->filter_count,
		  term_keep(&state->arena, filter));
	return state->filter_count - 1;
}

/* For the generator's queries, which have one table. What follows the filter is spared the solver,
 * and compared by the hashes of normal forms. */
static int add_by_solving(struct planner_state *state, size_t number, const struct sql_query *query,
			  struct arena *arena, uint64_t *plan, struct error *err)
{
	struct buffer bytes = {0};
	struct view_form form;
	uint64_t columns_hash = 0;

	(void)number;
	if (!state->solver)
		TRY(solver_create(NULL, &state->solver, err));
	TRY(form_make(query, arena, &form, err));
	const struct side *side = form.aggregation.sides;

	for (size_t i = 0; i < side->width; i++)
		columns_hash += term_of_value(arena, side->branches->columns[i])->hash;
	const uint64_t parts[] = {
		solve_filter(state, term_of_filter(arena, side->branches->filter), arena),
		(uint64_t)form.aggregation.size_us, (uint64_t)form.aggregation.slide_us,
		columns_hash, term_of_filter(arena, form.having)->hash};

	buffer_append(&bytes, parts, sizeof(parts));
	*plan = intern(state, &bytes);
	return 0;
}

const struct merging_method merging_methods[] = {
	{"weir", add_by_meaning},
	{"no sharing", add_alone},
	{"syntax hashing", add_by_syntax},
	{"pair by pair", add_by_solving, true},
};
