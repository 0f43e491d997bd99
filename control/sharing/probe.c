/* Makes each probe by choosing what its term should give, and working back to the columns. That
 * need only succeed often: a row that misses its aim is still a row. */
#include "control/sharing/probe.h"

#include "control/sql/list.h"
#include "weir/storage/base/random.h"
#include "weir/storage/types/inet.h"
#include "weir/storage/types/uniform.h"

#define OUTCOME_ERROR UINT64_MAX
#define OUTCOME_NULL (UINT64_MAX - 1)
/* One choice in this many is NULL or an end of the type. */
#define RARELY 8

struct meaning meaning_of_filter(struct arena *arena, const struct expr *filter)
{
	return (struct meaning){filter ?: expr_constant(arena, TYPE_BOOL, true),
				term_of_filter(arena, filter), true};
}

struct meaning meaning_of_value(struct arena *arena, const struct expr *expr)
{
	return (struct meaning){expr, term_of_value(arena, expr)};
}

/* Sets a value in the last row. */
static void put(struct probes *probes, uint32_t index, datum value, bool is_null)
{
	size_t at = 0;

	while (at < probes->column_count && probes->columns[at].index != index)
		at++;
	if (at == probes->column_count)
		LIST_PUSH(probes->arena, probes->columns, probes->column_count,
			  {index, ARENA_NEW(probes->arena, datum, probes->capacity),
			   arena_copy(probes->arena, all_nulls, probes->capacity)});
	probes->columns[at].values[probes->rows - 1] = is_null ? 0 : value;
	probes->columns[at].nulls[probes->rows - 1] = is_null;
}

void probes_copy(struct probes *probes, const struct probes *from, size_t row)
{
	probes->rows++;
	for (size_t i = 0; i < from->column_count; i++)
		put(probes, from->columns[i].index, from->columns[i].values[row],
		    from->columns[i].nulls[row]);
}

struct archer {
	struct probes *probes;
	uint64_t random;
};

static uint64_t choose(struct archer *archer, uint64_t bound)
{
	return random_below(&archer->random, bound);
}

static void aim(struct archer *archer, const struct term *term, __int128 value);

static void aim_column(struct archer *archer, const struct term *column, __int128 value)
{
	if (type_is_counted(column->domain))
		value = MIN(MAX(value, column->min), column->max);
	put(archer->probes, column->index, (datum)value,
	    !value_is_valid(column->domain, (datum)value));
}

/* Gives each column under the term some value, or makes it NULL. */
static void scatter(struct archer *archer, const struct term *term, bool is_null)
{
	for (size_t i = 0; i < term->count; i++)
		scatter(archer, term->arguments[i], is_null);
	if (term->kind != TERM_COLUMN)
		return;
	if (is_null || !choose(archer, RARELY))
		put(archer->probes, term->index, 0, true);
	else if (!type_is_counted(term->domain))
		aim_column(archer, term, term->domain == TYPE_TEXT ? 0 : choose(archer, 4));
	else if (!choose(archer, RARELY))
		aim_column(archer, term, choose(archer, 2) ? term->min : term->max);
	else
		aim_column(archer, term, (datum)choose(archer, 4 << choose(archer, 12)) - 2);
}

/* A value just above or below a cut, as near as can be had. */
static __int128 value_beside(struct archer *archer, enum type domain, struct cut cut, bool is_above)
{
	if (type_is_counted(domain))
		return (__int128)cut.value - !is_above;
	if (domain == TYPE_INET) {
		struct inet inet = datum_to_inet(cut.value);

		inet.address -= !is_above && inet.address;
		inet.mask_length = inet.width;
		return datum_from_inet(archer->probes->arena, inet);
	}
	if (is_above != cut.is_after)
		return cut.value;
	if (domain == TYPE_TEXT)
		return datum_from_text(archer->probes->arena, "~", is_above);
	if (domain == TYPE_FLOAT8)
		return datum_from_double(datum_to_double(cut.value) + (is_above ? 0.5 : -0.5));
	return cut.value < 0 ? 0
			     : MIN(MAX((__int128)cut.value + (is_above ? 1 : -1), 0), INT64_MAX);
}

static void aim_test(struct archer *archer, const struct term *test, bool wanted)
{
	const struct term *subject = test->arguments[0];
	struct value_set set = wanted ? test->set : value_set_complement(test->set);
	bool null_serves = (test->on_null == TRUTH_TRUE) == wanted;

	if (null_serves && (!choose(archer, RARELY) || (!set.count && !set.starts_inside))) {
		scatter(archer, subject, true);
	} else if (set.count) {
		size_t at = choose(archer, set.count);

		aim(archer, subject,
		    value_beside(archer, subject->domain, set.cuts[at],
				 at % 2 == set.starts_inside));
	} else {
		aim(archer, subject, 0);
	}
}

static void aim_arithmetic(struct archer *archer, const struct term *term, __int128 value)
{
	size_t known = term_has_value(term->arguments[1]);
	const struct term *other = term->arguments[known];
	__int128 operand = term_has_value(other) ? other->value : 1;

	value = MIN(MAX(value, INT64_MIN), INT64_MAX);
	if (!term_has_value(other))
		aim(archer, other, operand);
	if (term->index == '+')
		value -= operand;
	else if (term->index == '-')
		value = known ? value + operand : operand - value;
	else if (term->index == '*' && operand)
		value = value / operand + choose(archer, 2);
	else if (term->index == '/')
		value = value * operand + (choose(archer, 2) ? operand - 1 : 0);
	else if (term->index == '&' && choose(archer, 2))
		value = value > 0 ? operand : 0;
	aim(archer, term->arguments[!known], value);
}

static void aim_case(struct archer *archer, const struct term *term, __int128 value)
{
	size_t arm = 2 * choose(archer, term->count / 2 + 1);

	for (size_t i = 0; i <= arm && i + 1 < term->count; i += 2)
		aim(archer, term->arguments[i], i == arm);
	aim(archer, term->arguments[MIN(arm + 1, term->count - 1)], value);
}

/* An argument is given the value of a constant beside it, or else the one that is wanted. */
static void aim_arguments(struct archer *archer, const struct term *term, __int128 value)
{
	enum type domain = term->domain;

	for (size_t i = 0; i < term->count; i++) {
		if (term->domain == TYPE_BOOL && term_has_value(term->arguments[i])) {
			domain = term->arguments[i]->domain;
			value = term->arguments[i]->value;
		}
	}
	for (size_t i = 0; i < term->count; i++)
		if (term->arguments[i]->domain == domain && choose(archer, 4))
			aim(archer, term->arguments[i], value);
}

/* The value is one of the term's domain, or for a counted domain any number. */
static void aim(struct archer *archer, const struct term *term, __int128 value)
{
	switch (term->kind) {
	case TERM_COLUMN:
		aim_column(archer, term, value);
		break;
	case TERM_TEST:
		aim_test(archer, term, value);
		break;
	case TERM_AND:
	case TERM_OR:
		if ((term->kind == TERM_OR) == (value != 0))
			aim(archer, term->arguments[choose(archer, term->count)], value);
		else
			for (size_t i = 0; i < term->count; i++)
				aim(archer, term->arguments[i], value);
		break;
	case TERM_LESS:
	case TERM_EQUAL:
		aim(archer, term->arguments[0], 0);
		aim(archer, term->arguments[1],
		    term->arguments[1]->domain != TYPE_TEXT &&
			    (term->kind == TERM_LESS) == (value != 0));
		break;
	case TERM_ARITHMETIC:
		aim_arithmetic(archer, term, value);
		break;
	case TERM_CASE:
		aim_case(archer, term, value);
		break;
	default:
		aim_arguments(archer, term, value);
	}
}

void probes_aim(struct probes *probes, const struct term *term, size_t rows)
{
	struct archer archer = {probes, term->hash};

	for (size_t row = 0; row < rows; row++) {
		probes->rows++;
		scatter(&archer, term, false);
		if (term->domain == TYPE_BOOL)
			aim(&archer, term, true);
		if (row % 2)
			aim(&archer, term, 0);
	}
}

static size_t width_read(const struct expr *expr)
{
	size_t width = expr->kind == EXPR_COLUMN ? expr->index + 1 : 0;

	for (size_t i = 0; i < expr->argument_count; i++) {
		size_t inner = width_read(expr->arguments[i]);

		width = MAX(width, inner);
	}
	return width;
}

void runner_open(struct probe_runner *runner, struct arena *arena, struct meaning meaning)
{
	*runner = (struct probe_runner){
		meaning,
		evaluator_create(arena->budget, &meaning.expr, 1, &(struct expr_context){0}),
		width_read(meaning.expr)};
	runner->vectors = ARENA_NEW(arena, struct vector, runner->width);
}

void runner_close(struct probe_runner *runner)
{
	evaluator_destroy(runner->evaluator);
}

/* One row's error fails a whole batch, so a batch that fails is halved. */
static void run_rows(struct probe_runner *runner, const struct probes *probes, size_t first,
		     size_t rows, uint64_t *outcomes)
{
	struct batch batch = {rows, runner->width, runner->vectors};
	struct error unused;

	for (size_t i = 0; i < probes->column_count; i++) {
		const struct probe_column *column = &probes->columns[i];

		if (column->index < runner->width)
			runner->vectors[column->index] = (struct vector){
				.values = column->values + first, .nulls = column->nulls + first};
	}
	if (evaluator_run(runner->evaluator, &batch, &batch, &unused) < 0) {
		outcomes[first] = OUTCOME_ERROR;
		if (rows > 1) {
			run_rows(runner, probes, first, rows / 2, outcomes);
			run_rows(runner, probes, first + rows / 2, rows - rows / 2, outcomes);
		}
	} else if (runner->meaning.is_filter) {
		memcpy(outcomes + first, batch.columns->values, rows * sizeof(*outcomes));
	} else {
		for (size_t row = 0; row < rows; row++)
			outcomes[first + row] = vector_is_null(batch.columns, row)
							? OUTCOME_NULL
							: value_hash(batch.columns->type,
								     batch.columns->values[row]);
	}
}

void runner_run(struct probe_runner *runner, const struct probes *probes, uint64_t *outcomes)
{
	for (size_t i = 0; i < runner->width; i++)
		runner->vectors[i] = (struct vector){.values = all_zeros, .nulls = all_nulls};
	run_rows(runner, probes, 0, probes->rows, outcomes);
}

void probes_run(const struct probes *probes, struct arena *arena, struct meaning meaning,
		uint64_t *outcomes)
{
	struct probe_runner runner;

	runner_open(&runner, arena, meaning);
	runner_run(&runner, probes, outcomes);
	runner_close(&runner);
}
