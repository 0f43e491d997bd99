/* Binds GROUP BY. Each grouping set is a grouping of its own, with only its own keys, and their
 * union gives all the keys and then all the slots. */
#include "control/sql/binder.h"

#define SET_KIND(name) PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_##name
/* PostgreSQL's limits. */
#define SETS_MAX 4096
#define CUBE_ITEMS_MAX 12

struct key_set {
	uint64_t words[TARGETS_MAX / 64];
};

struct key_sets {
	size_t count;
	struct key_set *items;
};

struct grouper {
	struct binder *binder;
	const struct scope *scope;
	struct selection *selection;
	struct expr_list keys;
	const struct expr *ungrouped; /* a column that regroup() could not account for */
};

static bool set_has(const struct key_set *set, size_t key)
{
	return set->words[key / 64] >> key % 64 & 1;
}

static void set_add_all(struct key_set *set, const struct key_set *more)
{
	for (size_t i = 0; i < COUNT_OF(set->words); i++)
		set->words[i] |= more->words[i];
}

static int sets_add(struct binder *binder, struct key_sets *sets, struct key_set set)
{
	if (sets->count == SETS_MAX)
		return bind_fail(binder, NO_LOCATION, "54001",
				 "too many grouping sets present (maximum %d)", SETS_MAX);
	LIST_PUSH(binder->arena, sets->items, sets->count, set);
	return query_check_memory(binder->arena, binder->err);
}

/* An input column's name wins over an output column's. */
static int bind_key(struct grouper *grouper, const PgQuery__Node *node, const struct expr **key)
{
	struct binder *binder = grouper->binder;
	const struct from_item *from = grouper->scope->from;
	struct scope scope = scope_for(grouper->scope, "GROUP BY");
	const char *name = bare_column_name(node);
	const struct named_column *column;

	*key = NULL;
	scope.hop = grouper->scope->hop;
	if (!name || !columns_find(&from->columns, name, &column))
		TRY(bind_target_reference(binder, "GROUP BY", node, grouper->selection, key));
	if (!*key)
		TRY(bind_expr(binder, &scope, node, key));
	if (expr_reads(*key, from->query->width, SIZE_MAX))
		return bind_fail(binder, node_location(node), "42803",
				 "aggregate functions are not allowed in GROUP BY");
	return bind_default_type(binder, key);
}

/* Adds an expression, or a bracketed list of them, to the set. */
static int bind_keys(struct grouper *grouper, const PgQuery__Node *node, struct key_set *set)
{
	const struct expr *key;

	if (NODE_IS(node, ROW_EXPR) &&
	    node->row_expr->row_format == PG_QUERY__COERCION_FORM__COERCE_IMPLICIT_CAST) {
		for (size_t i = 0; i < node->row_expr->n_args; i++)
			TRY(bind_keys(grouper, node->row_expr->args[i], set));
		return 0;
	}
	TRY(bind_key(grouper, node, &key));
	size_t at = expr_list_place(grouper->binder->arena, &grouper->keys, 0, key);

	TRY(bind_check_width(grouper->binder, grouper->keys.count, TARGETS_MAX));
	set->words[at / 64] |= UINT64_C(1) << at % 64;
	return 0;
}

static int bind_cube(struct grouper *grouper, const PgQuery__GroupingSet *cube,
		     struct key_sets *sets)
{
	size_t first = sets->count;

	if (cube->n_content > CUBE_ITEMS_MAX)
		return bind_fail(grouper->binder, cube->location, "54011",
				 "CUBE is limited to %d elements", CUBE_ITEMS_MAX);
	TRY(sets_add(grouper->binder, sets, (struct key_set){0}));
	for (size_t i = 0; i < cube->n_content; i++) {
		struct key_set item = {0};

		TRY(bind_keys(grouper, cube->content[i], &item));
		for (size_t at = first, end = sets->count; at < end; at++) {
			TRY(sets_add(grouper->binder, sets, sets->items[at]));
			set_add_all(&sets->items[at], &item);
		}
	}
	return 0;
}

/* Appends the sets that one item of GROUP BY stands for. */
static int bind_sets(struct grouper *grouper, const PgQuery__Node *node, struct key_sets *sets)
{
	struct key_set set = {0};

	if (!NODE_IS(node, GROUPING_SET)) {
		TRY(bind_keys(grouper, node, &set));
		return sets_add(grouper->binder, sets, set);
	}
	const PgQuery__GroupingSet *group = node->grouping_set;

	if (group->kind == SET_KIND(CUBE))
		return bind_cube(grouper, group, sets);
	if (group->kind == SET_KIND(SETS)) {
		for (size_t i = 0; i < group->n_content; i++)
			TRY(bind_sets(grouper, group->content[i], sets));
		return 0;
	}
	/* The empty set is a ROLLUP of nothing. */
	for (size_t i = 0; i < group->n_content; i++) {
		TRY(sets_add(grouper->binder, sets, set));
		TRY(bind_keys(grouper, group->content[i], &set));
	}
	return sets_add(grouper->binder, sets, set);
}

static void drop_repeats(struct key_sets *sets)
{
	size_t kept = 0;

	for (size_t i = 0; i < sets->count; i++) {
		size_t at = 0;

		while (at < kept &&
		       memcmp(&sets->items[at], &sets->items[i], sizeof(*sets->items)) != 0)
			at++;
		if (at == kept)
			sets->items[kept++] = sets->items[i];
	}
	sets->count = kept;
}

/* The clause's sets are the product of its items'. */
static int bind_clause(struct grouper *grouper, const PgQuery__SelectStmt *select,
		       struct key_sets *sets)
{
	TRY(sets_add(grouper->binder, sets, (struct key_set){0}));
	for (size_t i = 0; i < select->n_group_clause; i++) {
		struct key_sets factors = {0}, product = {0};

		TRY(bind_sets(grouper, select->group_clause[i], &factors));
		for (size_t at = 0; at < sets->count * factors.count; at++) {
			struct key_set set = sets->items[at / factors.count];

			set_add_all(&set, &factors.items[at % factors.count]);
			TRY(sets_add(grouper->binder, &product, set));
		}
		*sets = product;
	}
	if (select->group_distinct)
		drop_repeats(sets);
	return 0;
}

/* A bit for each argument of grouping(), set if the set leaves it out. */
static int grouping_value(const struct grouper *grouper, const struct slot *slot,
			  const struct key_set *set, const struct expr **result)
{
	datum value = 0;

	for (size_t i = 0; i < slot->aggregate.argument_count; i++) {
		size_t key = exprs_find(grouper->keys.items, grouper->keys.count,
					slot->aggregate.arguments[i]);

		if (key == grouper->keys.count)
			return bind_fail(
				grouper->binder, slot->location, "42803",
				"arguments to GROUPING must be grouping expressions of the "
				"associated query level");
		value = value << 1 | !set_has(set, key);
	}
	*result = expr_constant(grouper->binder->arena, TYPE_INT4, value);
	return 0;
}

static int group_by_set(const struct grouper *grouper, const struct query *input,
			const struct key_set *set, const struct query **result)
{
	struct arena *arena = grouper->binder->arena;
	const struct slots *slots = grouper->scope->slots;
	const struct expr **keys = EXPRS_NEW(arena, grouper->keys.count);
	const struct expr **outputs = EXPRS_NEW(arena, grouper->keys.count + slots->count);
	struct query_aggregate *aggregates = ARENA_NEW(arena, struct query_aggregate, slots->count);
	size_t key_count = 0, aggregate_count = 0;

	for (size_t i = 0; i < grouper->keys.count; i++) {
		enum type type = grouper->keys.items[i]->type;

		outputs[i] = set_has(set, i) ? expr_column(arena, type, key_count)
					     : expr_null(arena, type);
		if (set_has(set, i))
			TRY(build_simplified(&grouper->binder->build, grouper->keys.items[i],
					     &keys[key_count++]));
	}
	for (size_t i = 0; i < slots->count; i++) {
		const struct slot *slot = &slots->items[i];
		const struct expr **output = &outputs[grouper->keys.count + i];

		if (slot->is_grouping) {
			TRY(grouping_value(grouper, slot, set, output));
			continue;
		}
		*output = expr_column(arena, slot->aggregate.type, key_count + aggregate_count);
		aggregates[aggregate_count++] = slot->aggregate;
	}
	*result = query_project(
		arena, query_group(arena, input, keys, key_count, aggregates, aggregate_count),
		outputs, grouper->keys.count + slots->count);
	return query_check_memory(arena, grouper->binder->err);
}

static const struct expr *read_from_groups(void *context, const struct expr *expr)
{
	struct grouper *grouper = context;
	size_t width = grouper->scope->from->query->width;
	size_t at = exprs_find(grouper->keys.items, grouper->keys.count, expr);

	/* A constant is a key only where GROUP BY named that very column. */
	if (at < grouper->keys.count &&
	    (expr->kind != EXPR_CONSTANT || expr == grouper->keys.items[at]))
		return expr_column(grouper->binder->arena, expr->type, at);
	if (expr->kind != EXPR_COLUMN && expr != grouper->scope->hop->start)
		return NULL;
	if (expr->kind == EXPR_COLUMN && expr->index >= width)
		return expr_column(grouper->binder->arena, expr->type,
				   grouper->keys.count + expr->index - width);
	if (!grouper->ungrouped)
		grouper->ungrouped = expr;
	return expr;
}

static int regroup(struct grouper *grouper, const struct expr **expr)
{
	*expr = expr_rewrite(grouper->binder->arena, *expr, read_from_groups, grouper);
	if (!grouper->ungrouped)
		return query_check_memory(grouper->binder->arena, grouper->binder->err);
	struct origin origin = origin_find(grouper->binder, grouper->ungrouped);

	return bind_fail(grouper->binder, origin.location, "42803",
			 "column \"%s\" must appear in the GROUP BY clause or be used in an "
			 "aggregate function",
			 origin.name ? origin.name : "?column?");
}

int bind_group_by(struct binder *binder, const struct scope *scope,
		  const PgQuery__SelectStmt *select, const struct expr *having,
		  struct selection *selection)
{
	struct arena *arena = binder->arena;
	struct grouper grouper = {binder, scope, selection};
	struct key_sets sets = {0};

	TRY(bind_clause(&grouper, select, &sets));
	const struct query **groups = ARENA_NEW(arena, const struct query *, sets.count);
	struct sort_key *order = ordering_copy_keys(arena, &selection->ordering);

	for (size_t i = 0; i < selection->count; i++)
		TRY(regroup(&grouper, &selection->exprs[i]));
	for (size_t i = 0; i < selection->ordering.key_count; i++)
		TRY(regroup(&grouper, &order[i].expr));
	if (having) {
		TRY(regroup(&grouper, &having));
		TRY(build_simplified(&binder->build, having, &having));
	}
	const struct query *rows = hop_lift(binder, scope->hop, selection->source,
					    grouper.keys.items, grouper.keys.count);
	const struct query *input = query_shared(arena, rows, sets.count);

	for (size_t i = 0; i < sets.count; i++)
		TRY(group_by_set(&grouper, input, &sets.items[i], &groups[i]));
	selection->source = query_filter(arena, query_union(arena, groups, sets.count), having);
	return 0;
}
