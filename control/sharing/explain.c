/* Words a view's part of the global plan, from its finish down to its tables. Under each step are
 * the other views that share it, and did not share the step above. */
#include "control/sharing/graph.h"

#define NAMES_MAX 8

struct explainer {
	const struct catalog_table *tables;
	size_t table_count;
	struct buffer *text;
	struct arena arena;
};

struct company {
	GHashTable *seen; /* the nodes whose views are counted, or are to be left out */
	size_t count;
	const char *names[NAMES_MAX];
};

static void gather(struct company *company, const struct node *node)
{
	if (!g_hash_table_add(company->seen, (void *)node))
		return;
	if (node->kind == NODE_VIEW && company->count++ < NAMES_MAX)
		company->names[company->count - 1] = AS_VIEW(node)->view.name;
	for (size_t i = 0; i < node->users.count; i++)
		gather(company, node->users.items[i]);
}

/* Says nothing if all the views of the nodes are under `except`, which may be NULL. */
static void print_company(struct explainer *explainer, int depth, const char *label,
			  struct node_list nodes, const struct node *except)
{
	struct company company = {g_hash_table_new(NULL, NULL)};

	g_hash_table_add(company.seen, (void *)except);
	for (size_t i = 0; i < nodes.count; i++)
		gather(&company, nodes.items[i]);
	g_hash_table_unref(company.seen);
	if (!company.count)
		return;
	buffer_printf(explainer->text, "%*s%s: ", 2 * depth, "", label);
	for (size_t i = 0; i < MIN(company.count, NAMES_MAX); i++)
		buffer_printf(explainer->text, "%s%s", i ? ", " : "", company.names[i]);
	if (company.count > NAMES_MAX)
		buffer_printf(explainer->text, " and %zu more", company.count - NAMES_MAX);
	buffer_printf(explainer->text, "\n");
}

static const char *take_text(struct explainer *explainer, struct buffer *text)
{
	char *kept = arena_printf(&explainer->arena, "%.*s", (int)text->size, (char *)text->data);

	buffer_free(text);
	return kept;
}

static const char *word_expr(struct explainer *explainer, const struct expr *expr,
			     const char *const *names)
{
	struct buffer text = {.budget = explainer->arena.budget};

	expr_format(expr, names, &text);
	return take_text(explainer, &text);
}

static const char *word_duration(struct explainer *explainer, int64_t duration_us)
{
	struct buffer text = {.budget = explainer->arena.budget};

	value_format(TYPE_INTERVAL, duration_us, NULL, &text);
	return take_text(explainer, &text);
}

static const char *word_list(struct explainer *explainer, const char *const *items, size_t count,
			     const char *separator)
{
	struct buffer text = {.budget = explainer->arena.budget};

	buffer_reserve(&text, 1);
	for (size_t i = 0; i < count; i++)
		buffer_printf(&text, "%s%s", i ? separator : "", items[i]);
	return take_text(explainer, &text);
}

static const struct catalog_table *find_table(const struct explainer *explainer, uint64_t id)
{
	size_t at = 0;

	while (at + 1 < explainer->table_count && explainer->tables[at].id != id)
		at++;
	return &explainer->tables[at];
}

static const char *const *column_names(struct explainer *explainer, uint64_t id, bool is_qualified)
{
	const struct catalog_table *table = find_table(explainer, id);
	const char **names = ARENA_NEW(&explainer->arena, const char *, table->column_count);

	for (size_t i = 0; i < table->column_count; i++)
		names[i] = is_qualified ? arena_printf(&explainer->arena, "%s.%s", table->name,
						       table->columns[i].name)
					: table->columns[i].name;
	return names;
}

/* A column of a UNION ALL is named by its first branch. */
static const char *const *side_names(struct explainer *explainer,
				     const struct aggregation *aggregation)
{
	const struct side *sides = aggregation->sides;
	const char **names =
		ARENA_NEW(&explainer->arena, const char *, sides[0].width + sides[1].width);

	for (size_t at = 0; at < aggregation->side_count; at++) {
		const char *const *columns = column_names(explainer, sides[at].branches->table,
							  aggregation->side_count > 1);

		for (size_t i = 0; i < sides[at].width; i++)
			names[at * sides[0].width + i] =
				word_expr(explainer, sides[at].branches->columns[i], columns);
	}
	return names;
}

static const char *word_aggregate(struct explainer *explainer,
				  const struct query_aggregate *aggregate, const char *const *names)
{
	size_t count = aggregate->argument_count;
	const char **arguments = ARENA_NEW(&explainer->arena, const char *, count);

	for (size_t i = 0; i < count; i++)
		arguments[i] = word_expr(explainer, aggregate->arguments[i], names);
	return arena_printf(&explainer->arena, "%s(%s%s)", aggregate_kind_name(aggregate->kind),
			    aggregate->distinct ? "DISTINCT " : "",
			    count ? word_list(explainer, arguments, count, ", ") : "*");
}

static const char *word_window(struct explainer *explainer, const struct aggregation *aggregation)
{
	const char *time = side_names(explainer, aggregation)[0];
	const char *size = word_duration(explainer, aggregation->size_us);

	if (aggregation->slide_us == aggregation->size_us)
		return arena_printf(&explainer->arena, "tumble(%s, '%s')", time, size);
	return arena_printf(&explainer->arena, "hop(%s, '%s', '%s')", time, size,
			    word_duration(explainer, aggregation->slide_us));
}

static const char *const *group_names(struct explainer *explainer,
				      const struct aggregation *aggregation)
{
	const char *const *sides = side_names(explainer, aggregation);
	const char **names =
		ARENA_NEW(&explainer->arena, const char *, aggregation_width(aggregation));

	names[0] = word_window(explainer, aggregation);
	for (size_t i = 0; i < aggregation->key_count; i++)
		names[1 + i] = word_expr(explainer, aggregation->keys[i], sides);
	for (size_t i = 0; i < aggregation->aggregate_count; i++)
		names[1 + aggregation->key_count + i] =
			word_aggregate(explainer, &aggregation->aggregates[i], sides);
	return names;
}

static const char *word_filter(struct explainer *explainer, const struct feed *feed)
{
	const char *table = find_table(explainer, feed->table)->name;

	if (!feed->filter)
		return table;
	return arena_printf(
		&explainer->arena, "%s where %s", table,
		word_expr(explainer, feed->filter, column_names(explainer, feed->table, false)));
}

static void print_feed(struct explainer *explainer, const struct feed *feed,
		       const struct state_node *state)
{
	const struct node *node = &node_of_feed(feed)->node;

	buffer_printf(explainer->text, "    Feed %" PRIu64 ": %s\n", feed->id,
		      word_filter(explainer, feed));
	/* With no filter there is no work to share: each state reads the table. */
	if (!feed->filter)
		return;
	print_company(explainer, 3, "Shares these rows with", node->users, &state->node);
	print_company(explainer, 3, "Narrower filters that read them", node->children, NULL);
	if (!feed->wider)
		return;
	buffer_printf(explainer->text, "      Reads the rows of feed %" PRIu64 ": %s\n",
		      feed->wider->id, word_filter(explainer, feed->wider));
	print_company(explainer, 4, "Of", node->parent->users, NULL);
}

static void print_state(struct explainer *explainer, const struct finish_node *finish,
			const char *const *names)
{
	const struct state_node *node = finish->state;
	const struct state *state = &node->state;
	const struct aggregation *aggregation = &state->aggregation;
	size_t keys = 1 + aggregation->key_count;

	buffer_printf(explainer->text, "  State %" PRIu64 ": %s%sby %s, lateness %s\n", state->id,
		      word_list(explainer, names + keys, aggregation->aggregate_count, ", "),
		      aggregation->aggregate_count ? " " : "",
		      word_list(explainer, names, keys, ", "),
		      word_duration(explainer, state->lateness_us));
	print_company(explainer, 2, "Shares this state with", node->node.users, &finish->node);
	print_company(explainer, 2, "Windows that read its sets", node->node.children, NULL);
	if (state->finer) {
		buffer_printf(explainer->text, "    Reads the sets of state %" PRIu64 ": %s\n",
			      state->finer->id, word_window(explainer, &state->finer->aggregation));
		print_company(explainer, 3, "Of", node->node.parent->users, NULL);
	}
	if (aggregation->side_count > 1)
		buffer_printf(explainer->text, "    Join within each window%s%s\n",
			      aggregation->condition ? " on " : "",
			      aggregation->condition ? word_expr(explainer, aggregation->condition,
								 side_names(explainer, aggregation))
						     : "");
	for (size_t side = 0; side < aggregation->side_count; side++)
		for (size_t i = 0; i < aggregation->sides[side].branch_count; i++)
			print_feed(explainer, state->feeds[side][i], node);
}

void global_plan_explain(const struct global_plan *plan, const char *name,
			 const struct catalog_table *tables, size_t table_count,
			 struct buffer *text)
{
	const struct view_node *view = g_hash_table_lookup(plan->views, name);
	const struct finish_node *finish = view->finish;
	struct explainer explainer = {tables, table_count, text, {plan->budget}};
	const char *const *names = group_names(&explainer, &finish->state->state.aggregation);

	buffer_printf(text, "Shared plan %" PRIu64 "%s%s\n", finish->node.id,
		      finish->having ? ": having " : "",
		      finish->having ? word_expr(&explainer, finish->having, names) : "");
	print_company(&explainer, 1, "Fully merged with", finish->node.users, &view->node);
	print_state(&explainer, finish, names);
	arena_free(&explainer.arena);
}
