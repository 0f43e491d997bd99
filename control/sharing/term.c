/* Turns expressions into terms. Integers carry their ranges, which show that most arithmetic on
 * narrow columns cannot overflow, and so that the types it was done in do not matter. */
#include "control/sharing/term.h"

#include "weir/dataplane/expr/traits.h"
#include "weir/storage/types/inet.h"
#include "weir/storage/types/numeric.h"

/* The outcomes of comparing, or the values of a boolean, for which an operator is true. */
enum holds {
	BELOW = 1,
	AT = 2,
	ABOVE = 4,
	ON_NULL = 8,
	ON_FALSE = BELOW,
	ON_TRUE = AT | ABOVE,
};

struct named_test {
	const char *name;
	enum holds holds;
	bool is_strict; /* NULL gives NULL */
};

/* A test of one operand is a comparison with TRUE. */
static const struct named_test named_tests[] = {
	{"=", AT, true},
	{"<", BELOW, true},
	{">", ABOVE, true},
	{"<=", BELOW | AT, true},
	{">=", AT | ABOVE, true},
	{"<>", BELOW | ABOVE, true},
	{"not", ON_FALSE, true},
	{"is null", ON_NULL},
	{"is not null", ON_FALSE | ON_TRUE},
	{"is true", ON_TRUE},
	{"is not true", ON_FALSE | ON_NULL},
	{"is false", ON_FALSE},
	{"is not false", ON_TRUE | ON_NULL},
	{"is distinct from", BELOW | ABOVE | ON_NULL},
	{"is not distinct from", AT},
};

enum type type_domain(enum type type)
{
	switch (type) {
	case TYPE_INT2:
	case TYPE_INT4:
		return TYPE_INT8;
	case TYPE_FLOAT4:
		return TYPE_FLOAT8;
	case TYPE_VARCHAR:
		return TYPE_TEXT;
	case TYPE_CIDR:
		return TYPE_INET;
	default:
		return type;
	}
}

/* A term that may have any value of its type. */
static struct term start_term(enum term_kind kind, enum type type,
			      const struct term *const *arguments, size_t count)
{
	struct bounds bounds = bounds_of_type(type);

	return (struct term){
		kind,		type_domain(type),     .min = bounds.min, .max = bounds.max,
		.count = count, .arguments = arguments};
}

static const struct term *constant(struct arena *arena, enum type type, datum value, bool is_null)
{
	if (type == TYPE_BOOL)
		return term_truth(arena, is_null ? TRUTH_NULL : value ? TRUTH_TRUE : TRUTH_FALSE);
	return term_make(arena, (struct term){TERM_CONSTANT, type_domain(type), .is_null = is_null,
					      .value = value, .min = value, .max = value});
}

static bool is_named(const struct expr *call, const char *name)
{
	return strcmp(expr_call_name(call), name) == 0;
}

static void sort_pair(const struct term **pair)
{
	const struct term *first = pair[0];

	if (term_has_value(first) == term_has_value(pair[1]) ? first->hash > pair[1]->hash
							     : term_has_value(first)) {
		pair[0] = pair[1];
		pair[1] = first;
	}
}

static struct value_set values_against(struct arena *arena, enum type domain, enum holds holds,
				       datum value)
{
	struct cut before = {value}, after = {value, true};

	holds &= BELOW | AT | ABOVE;
	if (!holds)
		return (struct value_set){false};
	if (holds == (BELOW | ABOVE))
		return value_set_complement(value_set_between(arena, domain, &before, &after));
	return value_set_between(arena, domain,
				 holds & BELOW ? NULL
				 : holds & AT  ? &before
					       : &after,
				 holds & ABOVE ? NULL
				 : holds & AT  ? &after
					       : &before);
}

/* `bytes > 1e6` compares numerics, but is a test of the integer. */
static void prefer_integers(struct arena *arena, const struct term **subject, datum *value)
{
	const struct term *cast = *subject;
	int64_t number;

	if (cast->domain == TYPE_NUMERIC && term_is_call_of(cast, "cast") &&
	    cast->arguments[0]->domain == TYPE_INT8 && numeric_to_int64(*value, &number) &&
	    !value_compare(TYPE_NUMERIC, *value, numeric_from_int128(number, arena))) {
		*subject = cast->arguments[0];
		*value = number;
	}
}

/* A test of family(address) is a test of the address. */
static const struct term *test(struct arena *arena, const struct term *subject,
			       struct value_set set, enum truth_value on_null)
{
	if (!term_is_call_of(subject, "family"))
		return term_test(arena, subject, set, on_null);
	struct cut first_ipv6 = {datum_from_inet(arena, (struct inet){.width = IPV6_BITS})};
	bool has_ipv4 = value_set_has(TYPE_INT8, set, 4);

	set = (struct value_set){has_ipv4, has_ipv4 != value_set_has(TYPE_INT8, set, 6),
				 arena_copy(arena, &first_ipv6, sizeof(first_ipv6))};
	return term_test(arena, subject->arguments[0], set, on_null);
}

static const struct term *as_condition(struct arena *arena, const struct term *term,
				       enum holds holds)
{
	if (term->domain != TYPE_BOOL)
		return term;
	return term_test(arena, term, values_against(arena, TYPE_BOOL, holds, true), TRUTH_NULL);
}

static enum holds mirror(enum holds holds)
{
	return (holds & (AT | ON_NULL)) | (holds & BELOW ? ABOVE : 0) | (holds & ABOVE ? BELOW : 0);
}

/* Each comparison is < or =, or the opposite of one. */
static const struct term *compare_terms(struct arena *arena, enum holds holds,
					const struct term **pair)
{
	bool is_opposite = __builtin_popcount(holds) == 2;
	enum holds outcome = is_opposite ? holds ^ (BELOW | AT | ABOVE) : holds;
	const struct term *ordered[] = {pair[outcome == ABOVE], pair[outcome != ABOVE]};

	if (outcome == AT)
		sort_pair(ordered);
	struct term term =
		start_term(outcome == AT ? TERM_EQUAL : TERM_LESS, TYPE_BOOL, ordered, 2);

	return as_condition(arena, term_make(arena, term), is_opposite ? ON_FALSE : ON_TRUE);
}

/* These return NULL for a call that is not theirs. */

static const struct term *of_comparison(struct arena *arena, const struct expr *call,
					const struct term **arguments)
{
	const struct named_test *named = named_tests;

	while (!is_named(call, named->name))
		if (++named == named_tests + COUNT_OF(named_tests))
			return NULL;
	enum holds holds = named->holds;
	const struct term *subject = arguments[0];
	datum value = true;

	if (call->argument_count == 2) {
		bool is_mirrored = !term_has_value(arguments[1]);

		if (!term_has_value(arguments[!is_mirrored]))
			return named->is_strict ? compare_terms(arena, holds, arguments) : NULL;
		subject = arguments[is_mirrored];
		value = arguments[!is_mirrored]->value;
		holds = is_mirrored ? mirror(holds) : holds;
		prefer_integers(arena, &subject, &value);
	}
	return test(arena, subject, values_against(arena, subject->domain, holds, value),
		    named->is_strict  ? TRUTH_NULL
		    : holds & ON_NULL ? TRUTH_TRUE
				      : TRUTH_FALSE);
}

static const struct term *of_containment(struct arena *arena, const struct expr *call,
					 const struct term **arguments)
{
	const char *name = expr_call_name(call);
	bool is_mirrored = *name == '>';

	if ((strncmp(name, "<<", 2) != 0 && strncmp(name, ">>", 2) != 0) ||
	    !term_has_value(arguments[!is_mirrored]))
		return NULL;
	return term_test(arena, arguments[is_mirrored],
			 value_set_within(arena, arguments[!is_mirrored]->value, !name[2]),
			 TRUTH_NULL);
}

struct wide_range {
	__int128 min;
	__int128 max;
};

static struct wide_range range_of(char operation, const struct term *left, const struct term *right)
{
	__int128 reach = MAX(-(__int128)left->min, left->max);
	struct wide_range range = {INT64_MAX, INT64_MIN};

	if (operation == '&')
		return (struct wide_range){0, right->value};
	if (operation == '%') {
		reach = MIN(reach, MAX(MAX(-(__int128)right->min, right->max) - 1, 0));
		return (struct wide_range){left->min < 0 ? -reach : 0, left->max > 0 ? reach : 0};
	}
	if (operation == '/' && right->min <= 0 && right->max >= 0)
		return (struct wide_range){-reach, reach};
	for (int corner = 0; corner < 4; corner++) {
		__int128 one = corner & 1 ? left->max : left->min;
		__int128 other = corner & 2 ? right->max : right->min;
		__int128 result = operation == '+'   ? one + other
				  : operation == '-' ? one - other
				  : operation == '*' ? one * other
						     : one / other;

		range = (struct wide_range){MIN(range.min, result), MAX(range.max, result)};
	}
	return range;
}

static const struct term *arithmetic(struct arena *arena, char operation, enum type type,
				     const struct term *left, const struct term *right)
{
	const struct term *pair[] = {left, right};

	if (operation == '+' || operation == '*')
		sort_pair(pair);
	struct term term = start_term(TERM_ARITHMETIC, type, pair, 2);
	struct wide_range range = range_of(operation, left, right);
	bool may_overflow = range.min < term.min || range.max > term.max;

	if (!may_overflow && term_has_value(pair[1]) && strchr("+-*/", operation) &&
	    pair[1]->value == (operation == '*' || operation == '/'))
		return pair[0];
	term.index = (uint32_t)operation;
	term.limit = may_overflow ? type : TYPE_COUNT;
	term.may_fail =
		may_overflow || (strchr("/%", operation) && right->min <= 0 && right->max >= 0);
	if (range.min <= term.max && range.max >= term.min) {
		term.min = (datum)MAX(range.min, term.min);
		term.max = (datum)MIN(range.max, term.max);
	}
	return term_make(arena, term);
}

static const struct term *of_arithmetic(struct arena *arena, const struct expr *call,
					const struct term **arguments)
{
	const char *name = is_named(call, "mod") ? "%" : expr_call_name(call);

	if (type_domain(call->type) != TYPE_INT8 ||
	    arguments[call->argument_count - 1]->domain != TYPE_INT8)
		return NULL;
	if (call->argument_count == 1 && (is_named(call, "cast") || strchr("+-", *name)))
		return arithmetic(arena, *name == '-' ? '-' : '+', call->type,
				  constant(arena, TYPE_INT8, 0, false), arguments[0]);
	if (*name == '&')
		sort_pair(arguments);
	if (strchr("+-*/%", *name) ||
	    (*name == '&' && term_has_value(arguments[1]) && arguments[1]->value >= 0))
		return arithmetic(arena, *name, call->type, arguments[0], arguments[1]);
	return NULL;
}

static const struct term *of_call(struct arena *arena, const struct expr *call,
				  const struct term **arguments)
{
	const struct term *known = NULL;

	if (call_is_relabel(call) && arguments[0]->domain != TYPE_BOOL)
		return arguments[0];
	if (call->type == TYPE_BOOL)
		known = of_comparison(arena, call, arguments)
				?: of_containment(arena, call, arguments);
	else if (call->argument_count)
		known = of_arithmetic(arena, call, arguments);
	if (known)
		return known;
	if (is_named(call, "&") || is_named(call, "|") || is_named(call, "#") ||
	    is_named(call, "&&"))
		sort_pair(arguments);
	struct term term = start_term(TERM_CALL, call->type, arguments, call->argument_count);
	enum type *types = ARENA_NEW(arena, enum type, term.count);

	for (size_t i = 0; i < term.count; i++)
		types[i] = call->arguments[i]->type;
	term.index = call->index;
	term.name = expr_call_name(call);
	term.types = types;
	term.takes_nulls = call_takes_nulls(call);
	term.gives_nulls = call_gives_nulls(call);
	term.may_fail = call_may_fail(call);
	return as_condition(arena, term_make(arena, term), ON_TRUE);
}

static const struct term *of_membership(struct arena *arena, const struct expr *in)
{
	const struct term *subject = term_of_value(arena, in->arguments[0]);
	struct value_set *points = ARENA_NEW(arena, struct value_set, in->argument_count);
	const struct term *parts[] = {NULL, term_truth(arena, TRUTH_NULL)};
	size_t count = 0;

	for (size_t i = 1; i < in->argument_count; i++)
		if (!in->arguments[i]->is_null)
			points[count++] =
				values_against(arena, subject->domain, AT, in->arguments[i]->value);
	parts[0] = test(arena, subject,
			value_set_merge(arena, subject->domain, points, count, false), TRUTH_NULL);
	return count + 1 == in->argument_count ? parts[0] : term_connect(arena, TERM_OR, parts, 2);
}

static const struct term *of_choice(struct arena *arena, const struct expr *expr,
				    const struct term **arguments)
{
	bool is_case = expr->kind == EXPR_CASE;
	struct term term = start_term(is_case ? TERM_CASE : TERM_COALESCE, expr->type, arguments,
				      expr->argument_count);

	term.min = INT64_MAX;
	term.max = INT64_MIN;
	for (size_t i = 0; i < term.count; i++) {
		if (is_case && i % 2 == 0 && i + 1 < term.count) {
			arguments[i] = term_settle(arena, arguments[i], TRUTH_FALSE);
		} else {
			term.min = MIN(term.min, arguments[i]->min);
			term.max = MAX(term.max, arguments[i]->max);
		}
	}
	return as_condition(arena, term_make(arena, term), ON_TRUE);
}

const struct term *term_of_value(struct arena *arena, const struct expr *expr)
{
	if (expr->kind == EXPR_CONSTANT)
		return constant(arena, expr->type, expr->value, expr->is_null);
	if (expr->kind == EXPR_IN)
		return of_membership(arena, expr);
	if (expr->kind == EXPR_COLUMN) {
		struct term column = start_term(TERM_COLUMN, expr->type, NULL, 0);

		column.index = expr->index;
		return as_condition(arena, term_make(arena, column), ON_TRUE);
	}
	const struct term **arguments = ARENA_NEW(arena, const struct term *, expr->argument_count);

	for (size_t i = 0; i < expr->argument_count; i++)
		arguments[i] = term_of_value(arena, expr->arguments[i]);
	if (expr->kind == EXPR_AND || expr->kind == EXPR_OR)
		return term_connect(arena, expr->kind == EXPR_AND ? TERM_AND : TERM_OR, arguments,
				    expr->argument_count);
	return expr->kind == EXPR_CALL ? of_call(arena, expr, arguments)
				       : of_choice(arena, expr, arguments);
}

const struct term *term_of_filter(struct arena *arena, const struct expr *filter)
{
	return filter ? term_settle(arena, term_of_value(arena, filter), TRUTH_FALSE)
		      : term_truth(arena, TRUTH_TRUE);
}
