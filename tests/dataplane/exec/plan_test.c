/* Each plan must give the model's rows, however and wherever it runs. */
#include "tests/dataplane/exec/model.h"
#include "tests/dataplane/exec/rig.h"

static const struct rig_settings settings[] = {
	{"on one worker", 1, GIB},
	{"on four workers", 4, GIB},
	{"on nodes", 2, GIB, true},
};

/* Too little for a grouping, and for any run but the smallest. */
static const struct rig_settings cramped = {"in little memory", 2, 6 * MIB};

struct plan_case {
	const char *name;
	void (*write)(struct draft *draft, const struct plan_case *row);
	uint32_t table;
	uint32_t side;
	int columns[3]; /* ends at -1 */
	bool left;	/* a left join */
	bool descending;
	bool nulls_first;
	uint64_t offset;
	uint64_t limit; /* 0 for none */
	bool spills;	/* in little memory */
	bool is_empty;
};

static void write_filter(struct draft *draft, const struct plan_case *row)
{
	draft_stage(draft, FROM_TABLE(row->table));
	draft_where(draft, COLUMN_SMALL, ">", 1);
	draft_where(draft, COLUMN_ID, ">=", 0);
	draft_step(draft, draft_on_columns(draft, STEP_PROJECT, row->columns));
}

static void write_union(struct draft *draft, const struct plan_case *row)
{
	draft_stage(draft, FROM_TABLE(TABLE_EMPTY));
	DRAFT_SELECT(draft, COLUMN_ID, COLUMN_TEXT);
	draft_union(draft, FROM_TABLE(row->table));
	DRAFT_SELECT(draft, COLUMN_WIDE, COLUMN_TEXT);
	draft_union(draft, FROM_TABLE(TABLE_EMPTY));
	DRAFT_SELECT(draft, COLUMN_ID, COLUMN_TEXT);
	draft_union(draft, FROM_TABLE(row->table));
	draft_where(draft, COLUMN_SMALL, "<", 0);
	DRAFT_SELECT(draft, COLUMN_ID, COLUMN_TEXT);
}

static void write_constants(struct draft *draft, const struct plan_case *row)
{
	const struct rows *rows = &rig_tables[row->table];
	struct scalar *cells = ARENA_NEW(&draft->arena, struct scalar, rows->count * COLUMN_COUNT);

	for (size_t i = 0; i < rows->count; i++)
		memcpy(cells + i * COLUMN_COUNT, rows->items[i], COLUMN_COUNT * sizeof(*cells));
	draft_stage(draft, (struct plan_source){SOURCE_ROWS, 0, rows->count, COLUMN_COUNT,
						rows->shape.types, cells});
	DRAFT_SELECT(draft, COLUMN_ADDRESS, COLUMN_SMALL);
	draft_group(draft);
}

static void write_order(struct draft *draft, const struct plan_case *row)
{
	draft_stage(draft, FROM_TABLE(row->table));
	for (const int *column = row->columns; *column >= 0; column++)
		draft_order(draft, (struct order_key){(uint32_t)*column, row->descending,
						      row->nulls_first});
	draft_order(draft, (struct order_key){COLUMN_ID});
	draft->stage->offset = row->offset;
	if (row->limit)
		draft_limit(draft, row->offset, row->limit);
}

static void write_hidden_order(struct draft *draft, const struct plan_case *row)
{
	write_order(draft, row);
	draft->stage->column_count = 2;
	draft_stage(draft, FROM_STAGE(0));
	draft_where(draft, COLUMN_SMALL, "<>", 3);
	draft_stage(draft, FROM_STAGE(1));
	draft_limit(draft, 33000, 1500);
}

static void write_nested_groups(struct draft *draft, const struct plan_case *row)
{
	write_filter(draft, row);
	draft_group(draft);
	draft_where(draft, (uint32_t)draft->shape.width - 1, ">", 1);
	DRAFT_SELECT(draft, (int)draft->shape.width - 1);
	draft_stage(draft, FROM_STAGE(0));
	draft_group(draft);
	draft_order(draft, (struct order_key){1, true});
	draft_order(draft, (struct order_key){0});
	draft_limit(draft, 1, 5);
}

static void write_count_of_bare_rows(struct draft *draft, const struct plan_case *row)
{
	write_filter(draft, row);
	draft_stage(draft, FROM_STAGE(0));
	draft_group(draft);
}

static void write_repeat(struct draft *draft, const struct plan_case *row)
{
	draft_stage(draft, FROM_TABLE(row->table));
	draft_where(draft, COLUMN_WIDE, "<", 3000);
	draft_step(draft, ON_COLUMNS(draft, STEP_REPEAT, COLUMN_WIDE));
}

static void write_parameter(struct draft *draft, const struct plan_case *row)
{
	draft_stage(draft, FROM_TABLE(row->side));
	draft_where(draft, COLUMN_ID, "=", 5);
	DRAFT_SELECT(draft, COLUMN_NUMERIC);
	draft->stage->is_parameter = true;
	draft_stage(draft, FROM_TABLE(row->table));

	const struct expr *condition =
		draft_operator(draft, draft_column(draft, COLUMN_NUMERIC), "is not distinct from",
			       expr_parameter(&draft->arena, TYPE_NUMERIC, 0));

	draft_step(draft, (struct plan_step){STEP_FILTER, .condition = condition});
}

/* The side has the keys, and then the listed columns. */
static void write_side(struct draft *draft, const struct plan_case *row, const int *more)
{
	int columns[DRAFT_ITEMS_MAX];
	int *end = columns;

	for (const int *column = row->columns; *column >= 0; column++)
		*end++ = *column;
	do
		*end++ = *more;
	while (*more++ >= 0);
	draft_stage(draft, FROM_TABLE(row->side));
	draft_step(draft, draft_on_columns(draft, STEP_PROJECT, columns));
	draft_stage(draft, FROM_TABLE(row->table));
}

static struct plan_step *add_join(struct draft *draft, const struct plan_case *row)
{
	write_side(draft, row, (const int[]){COLUMN_ADDRESS, COLUMN_TEXT, COLUMN_ID, -1});

	struct plan_step step = draft_on_columns(draft, STEP_JOIN, row->columns);

	step.keeps_unmatched = row->left;
	return draft_step(draft, step);
}

static void write_join(struct draft *draft, const struct plan_case *row)
{
	add_join(draft, row);
}

static void write_residual_join(struct draft *draft, const struct plan_case *row)
{
	struct plan_step *join = add_join(draft, row);
	int last = (int)draft->shape.width - 1;

	join->condition = draft_operator(draft, draft_column(draft, COLUMN_WIDE), ">",
					 draft_column(draft, (uint32_t)last));
	DRAFT_SELECT(draft, COLUMN_ID, last - 1);
}

static void write_prefix_join(struct draft *draft, const struct plan_case *row)
{
	struct plan_step *join = add_join(draft, row);

	join->address = draft_column(draft, COLUMN_ADDRESS);
	DRAFT_SELECT(draft, COLUMN_ID, (int)draft->shape.width - 1);
}

static void write_grouped_join(struct draft *draft, const struct plan_case *row)
{
	add_join(draft, row);
	DRAFT_SELECT(draft, (int)draft->shape.width - 1, (int)draft->shape.width - 2);
	draft_group(draft);
}

static void write_member(struct draft *draft, const struct plan_case *row)
{
	write_side(draft, row, (const int[]){-1});
	draft_step(draft, draft_on_columns(draft, STEP_MEMBER, row->columns));
	DRAFT_SELECT(draft, COLUMN_ID, COLUMN_COUNT);
}

/* The side has no NULL, and the rows have. */
static void write_member_of_ids(struct draft *draft, const struct plan_case *row)
{
	draft_stage(draft, FROM_TABLE(row->side));
	DRAFT_SELECT(draft, COLUMN_ID);
	draft_stage(draft, FROM_TABLE(row->table));
	draft_step(draft, ON_COLUMNS(draft, STEP_MEMBER, COLUMN_WIDE));
}

#define ON(...) .columns = {__VA_ARGS__, -1}
#define NO_COLUMNS .columns = {-1}
#define JOINED(to) TABLE_MEDIUM, to

static const struct plan_case cases[] = {
	{"a filter keeps the rows that are true", write_filter, ON(COLUMN_TEXT, COLUMN_FLOAT)},
	{"an empty table gives no rows", write_filter, TABLE_EMPTY, ON(0), .is_empty = true},
	{"rows may have no columns", write_count_of_bare_rows, NO_COLUMNS},
	{"inputs follow one another, empty ones too", write_union},
	{"constant rows group", write_constants, TABLE_MEDIUM},
	{"groups feed groups", write_nested_groups, ON(COLUMN_ADDRESS, COLUMN_SMALL)},
	{"rows repeat", write_repeat, TABLE_SMALL},
	{"a subquery is a parameter", write_parameter, JOINED(TABLE_SMALL)},
	{"a subquery with no row is NULL", write_parameter, JOINED(TABLE_EMPTY)},

	{"integers sort", write_order, ON(COLUMN_WIDE), .spills = true},
	{"floats sort", write_order, TABLE_MEDIUM, ON(COLUMN_FLOAT), .descending = true},
	{"text sorts", write_order, ON(COLUMN_TEXT), .nulls_first = true, .spills = true},
	{"addresses sort", write_order, TABLE_MEDIUM, ON(COLUMN_ADDRESS)},
	{"numerics sort", write_order, TABLE_MEDIUM, ON(COLUMN_NUMERIC), .descending = true},
	{"later keys break ties", write_order, TABLE_MEDIUM, ON(COLUMN_SMALL, COLUMN_TEXT),
	 .descending = true, .nulls_first = true, .offset = 1030},
	{"an order outlasts its columns and its stage", write_hidden_order, ON(COLUMN_ADDRESS)},
	{"the top integers win", write_order, ON(COLUMN_WIDE), .descending = true, .limit = 700},
	{"the top floats win", write_order, ON(COLUMN_FLOAT), .offset = 5, .limit = 3000},
	{"the top short text wins", write_order, ON(COLUMN_TEXT), .limit = 2000},
	{"the top long text wins", write_order, ON(COLUMN_TEXT), .descending = true, .limit = 9},
	{"the top addresses win", write_order, ON(COLUMN_ADDRESS), .limit = 1},
	{"NULLs that come first win", write_order, ON(COLUMN_SMALL, COLUMN_NUMERIC),
	 .nulls_first = true, .limit = 20},
	{"NULLs that come first beat a value", write_order, ON(COLUMN_SMALL), .descending = true,
	 .nulls_first = true, .limit = 3000},
	{"a long top spills", write_order, ON(COLUMN_SMALL), .limit = 15000, .spills = true},
	{"a limit may pass the end", write_order, TABLE_SMALL, NO_COLUMNS, .offset = 50,
	 .limit = UINT64_MAX},
	{"an offset may pass the end", write_order, TABLE_SMALL, NO_COLUMNS, .offset = 60,
	 .is_empty = true},

	{"a join pairs repeated keys", write_join, JOINED(TABLE_SMALL), ON(COLUMN_SMALL)},
	{"a join takes boxed keys", write_join, JOINED(TABLE_MEDIUM),
	 ON(COLUMN_TEXT, COLUMN_ADDRESS)},
	{"a left join pads", write_join, JOINED(TABLE_SMALL), ON(COLUMN_TEXT), .left = true},
	{"a left join to nothing pads", write_join, JOINED(TABLE_EMPTY), ON(COLUMN_ID),
	 .left = true},
	{"a join to nothing is empty", write_join, JOINED(TABLE_EMPTY), NO_COLUMNS,
	 .is_empty = true},
	{"a cross join pairs all", write_join, TABLE_SMALL, TABLE_SMALL, NO_COLUMNS},
	{"a condition unmatches rows", write_residual_join, JOINED(TABLE_SMALL), ON(COLUMN_SMALL),
	 .left = true},
	{"a condition may be all there is", write_residual_join, TABLE_SMALL, TABLE_MEDIUM,
	 NO_COLUMNS},
	{"addresses join their networks", write_prefix_join, JOINED(TABLE_SMALL), NO_COLUMNS},
	{"a prefix joins beside a key", write_prefix_join, JOINED(TABLE_SMALL), ON(COLUMN_SMALL),
	 .left = true},
	{"a side's bounds reach the grouping", write_grouped_join, JOINED(TABLE_SMALL),
	 ON(COLUMN_WIDE), .left = true},
	{"IN is in doubt beside a NULL", write_member, JOINED(TABLE_SMALL), ON(COLUMN_ADDRESS)},
	{"IN is in doubt for a NULL", write_member_of_ids, JOINED(TABLE_SMALL)},
	{"nothing is IN nothing", write_member, JOINED(TABLE_EMPTY), ON(COLUMN_TEXT)},
	{"IN compares rows", write_member, JOINED(TABLE_SMALL), ON(COLUMN_SMALL, COLUMN_TEXT)},
};

static int compare_lines(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static GPtrArray *lines_of(const struct rows *rows, const struct plan_stage *result)
{
	GPtrArray *lines = rows_format(rows);

	if (result->order_count == 0 && !result->has_limit)
		g_ptr_array_sort(lines, compare_lines);
	return lines;
}

static void expect_lines(struct rig *rig, const struct rig_settings *how, const GPtrArray *expected)
{
	struct rows rows;
	struct error err;

	rig_start(rig, how);
	assert_ok(rig_read(rig, &rows, &err), &err);
	rig_stop(rig);

	g_autoptr(GPtrArray) lines = lines_of(&rows, plan_result(&rig->draft.plan));

	for (size_t i = 0; i < MIN(lines->len, expected->len); i++)
		if (strcmp(lines->pdata[i], expected->pdata[i]) != 0)
			fail_msg("%s, row %zu is %s and not %s", how->name, i,
				 (char *)lines->pdata[i], (char *)expected->pdata[i]);
	assert_int_equal(lines->len, expected->len);
}

static void test_plan(void **state)
{
	const struct plan_case *row = *state;
	struct rig rig;

	rig_init(&rig);
	row->write(&rig.draft, row);

	struct rows rows = model_run(&rig.draft.plan, rig_tables, &rig.draft.arena);
	g_autoptr(GPtrArray) expected = lines_of(&rows, plan_result(&rig.draft.plan));

	assert_int_equal(rows.count == 0, row->is_empty);
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		expect_lines(&rig, &settings[i], expected);
	if (row->spills) {
		expect_lines(&rig, &cramped, expected);
		assert_true(rig.job.counters.spill_bytes > 0);
		assert_in_range(rig.job.budget.peak, 0, cramped.memory_limit);
	}
	rig_free(&rig);
}

int main(void)
{
	rig_make_tables();

	int failures = run_cases(cases, test_plan);

	rig_free_tables();
	return failures;
}
