/* Models terms for the solver, and asks it for a row on which a claim fails.
 *
 * A term's image is its value, whether it is NULL, and whether it raises an error. Integers and
 * times are numbers without bounds, and overflow is a condition on them. Of any other type only the
 * order is modelled: its constants are numbered in order, with room between. A function with no
 * model is an unknown one, so floating-point arithmetic agrees only where it is written alike. */
#include "control/sharing/prover.h"

#include "control/sql/list.h"

/* In parts and cuts. */
#define PROOF_SIZE_MAX 1000
#define RANK_SPACING (INT64_C(1) << 32)

#define AND(left, right) formula_binary(model->solver, FORMULA_AND, left, right)
#define OR(left, right) formula_binary(model->solver, FORMULA_OR, left, right)
#define EQUAL(left, right) formula_binary(model->solver, FORMULA_EQUAL, left, right)
#define AT_MOST(left, right) formula_binary(model->solver, FORMULA_AT_MOST, left, right)
#define APPLY(operation, left, right)                                                              \
	formula_binary(model->solver, FORMULA_##operation, left, right)
#define NOT(operand) formula_not(model->solver, operand)
#define IF(condition, yes, no) formula_choice(model->solver, condition, yes, no)
#define NUMBER(number) formula_number(model->solver, number)
#define TRUTH(truth) formula_truth(model->solver, truth)

struct constant {
	enum type domain;
	datum value;
};

struct model {
	struct solver *solver;
	struct arena *arena;
	size_t size;
	size_t constant_count;
	struct constant *constants; /* of the domains that are not counted */
	struct formula *facts;
};

struct image {
	struct formula *value; /* means nothing where the term is NULL or fails */
	struct formula *null;
	struct formula *fails;
};

static void note_constant(struct model *model, enum type domain, datum value)
{
	if (!type_is_counted(domain))
		LIST_PUSH(model->arena, model->constants, model->constant_count, {domain, value});
}

static void survey(struct model *model, const struct term *term)
{
	model->size += 1 + term->set.count;
	if (model->size > PROOF_SIZE_MAX)
		return;
	if (term_has_value(term))
		note_constant(model, term->domain, term->value);
	for (size_t i = 0; i < term->set.count; i++)
		note_constant(model, term->arguments[0]->domain, term->set.cuts[i].value);
	for (size_t i = 0; i < term->count; i++)
		survey(model, term->arguments[i]);
}

/* A constant's place in its domain's order. */
static struct formula *rank_of(struct model *model, enum type domain, datum value)
{
	int64_t below = 0;

	for (size_t i = 0; !type_is_counted(domain) && i < model->constant_count; i++)
		below += model->constants[i].domain == domain &&
			 value_compare(domain, model->constants[i].value, value) < 0;
	return NUMBER(type_is_counted(domain) ? value : below * RANK_SPACING);
}

/* A value's place. Where values can be equal and yet differ, as 0 and -0 do, it is not the value.
 */
static struct formula *place_of(struct model *model, enum type domain, struct formula *value)
{
	if (domain == TYPE_BOOL)
		return IF(value, NUMBER(1), NUMBER(0));
	if (type_is_canonical(domain))
		return value;
	return formula_unknown(model->solver, type_short_name(domain), false, &value, 1);
}

static struct formula *constant_value(struct model *model, enum type domain, datum value)
{
	size_t at = 0;

	if (domain == TYPE_BOOL)
		return TRUTH(value);
	if (type_is_canonical(domain))
		return rank_of(model, domain, value);
	while (at < model->constant_count &&
	       (model->constants[at].domain != domain ||
		!value_identical(domain, model->constants[at].value, value)))
		at++;
	return NUMBER((int64_t)at);
}

static struct formula *is_between(struct model *model, struct formula *value, datum min, datum max)
{
	return AND(AT_MOST(NUMBER(min), value), AT_MOST(value, NUMBER(max)));
}

/* `role` tells apart the unknowns of one column or function. */
static struct formula *unknown(struct model *model, const struct term *term, char role,
			       struct formula *const *arguments, size_t count)
{
	char *name = arena_printf(model->arena, "%c%" PRIu32 "/%d", role, term->index, term->kind);
	bool is_boolean = role != 'v' || term->domain == TYPE_BOOL;

	for (size_t i = 0; i < term->count; i++)
		name = arena_printf(model->arena, "%s%c", name, 'a' + term->types[i]);
	struct formula *result = formula_unknown(model->solver, name, is_boolean, arguments, count);

	if (!is_boolean && type_is_counted(term->domain))
		model->facts = AND(model->facts, is_between(model, result, term->min, term->max));
	return result;
}

/* The start of an image for a term that reads all its arguments, and is NULL if any is. */
static struct image strict_image(struct model *model, const struct image *parts, size_t count)
{
	struct image image = {NULL, TRUTH(false), TRUTH(false)};

	for (size_t i = 0; i < count; i++) {
		image.null = OR(image.null, parts[i].null);
		image.fails = OR(image.fails, parts[i].fails);
	}
	return image;
}

/* SQL's division rounds to zero, and the solver's does so only for what is not negative. */
static struct formula *quotient(struct model *model, const struct term *dividend,
				struct formula *left, struct formula *right)
{
	if (dividend->min >= 0)
		return APPLY(DIVIDE, left, right);
	return IF(
		AT_MOST(NUMBER(0), left), APPLY(DIVIDE, left, right),
		APPLY(SUBTRACT, NUMBER(0), APPLY(DIVIDE, APPLY(SUBTRACT, NUMBER(0), left), right)));
}

/* A run of ones keeps the difference of two remainders, also in two's complement. */
static struct formula *masked(struct model *model, struct formula *value, uint64_t mask)
{
	struct formula *sum = NUMBER(0);

	for (uint64_t edges = mask ^ mask << 1; edges; edges &= edges - 1) {
		uint64_t bit = edges & -edges;
		struct formula *power = APPLY(SUBTRACT, NUMBER(0), NUMBER((int64_t)-bit));
		struct formula *low = bit == 1 ? NUMBER(0) : APPLY(MODULO, value, power);

		sum = mask & bit ? APPLY(SUBTRACT, sum, low) : APPLY(ADD, sum, low);
	}
	return sum;
}

static struct formula *calculate(struct model *model, const struct term *term, struct formula *left,
				 struct formula *right)
{
	switch (term->index) {
	case '+':
		return APPLY(ADD, left, right);
	case '-':
		return APPLY(SUBTRACT, left, right);
	case '*':
		return APPLY(MULTIPLY, left, right);
	case '/':
		return quotient(model, term->arguments[0], left, right);
	case '%':
		return APPLY(
			SUBTRACT, left,
			APPLY(MULTIPLY, right, quotient(model, term->arguments[0], left, right)));
	default:
		return masked(model, left, (uint64_t)term->arguments[1]->value);
	}
}

static struct image of_arithmetic(struct model *model, const struct term *term,
				  const struct image *parts)
{
	struct image image = strict_image(model, parts, 2);
	struct formula *raises = TRUTH(false);

	image.value = calculate(model, term, parts[0].value, parts[1].value);
	if (term->limit != TYPE_COUNT)
		raises = NOT(is_between(model, image.value, bounds_of_type(term->limit).min,
					bounds_of_type(term->limit).max));
	if (term->may_fail && (term->index == '/' || term->index == '%'))
		raises = OR(raises, EQUAL(parts[1].value, NUMBER(0)));
	image.fails = OR(image.fails, AND(NOT(image.null), raises));
	return image;
}

static struct formula *compare(struct model *model, enum term_kind kind, enum type domain,
			       struct formula *left, struct formula *right)
{
	left = place_of(model, domain, left);
	right = place_of(model, domain, right);
	return kind == TERM_EQUAL ? EQUAL(left, right) : NOT(AT_MOST(right, left));
}

static struct formula *is_above(struct model *model, enum type domain, struct formula *place,
				struct cut cut)
{
	struct formula *rank = rank_of(model, domain, cut.value);

	return cut.is_after ? NOT(AT_MOST(place, rank)) : AT_MOST(rank, place);
}

static struct formula *is_member(struct model *model, enum type domain, struct value_set set,
				 struct formula *value)
{
	if (domain == TYPE_BOOL && set.count)
		return set.starts_inside ? NOT(value) : value;
	struct formula *place = place_of(model, domain, value), *member = TRUTH(false);

	for (size_t end = !set.starts_inside; end <= set.count; end += 2) {
		struct formula *within = TRUTH(true);

		if (end)
			within = is_above(model, domain, place, set.cuts[end - 1]);
		if (end < set.count)
			within = AND(within, NOT(is_above(model, domain, place, set.cuts[end])));
		member = OR(member, within);
	}
	return member;
}

static struct image of_test(struct model *model, const struct term *test, struct image subject)
{
	struct formula *member =
		is_member(model, test->arguments[0]->domain, test->set, subject.value);

	if (test->on_null == TRUTH_NULL)
		return (struct image){member, subject.null, subject.fails};
	return (struct image){test->on_null == TRUTH_TRUE ? OR(subject.null, member)
							  : AND(NOT(subject.null), member),
			      TRUTH(false), subject.fails};
}

/* A part is run only if none before it has settled the result. */
static struct image of_connective(struct model *model, const struct term *term,
				  const struct image *parts)
{
	struct formula *settled = TRUTH(false), *null = TRUTH(false), *fails = TRUTH(false);
	bool is_or = term->kind == TERM_OR;

	for (size_t i = 0; i < term->count; i++) {
		fails = OR(fails, AND(NOT(settled), parts[i].fails));
		settled = OR(settled,
			     AND(NOT(parts[i].null), is_or ? parts[i].value : NOT(parts[i].value)));
		null = OR(null, parts[i].null);
	}
	return (struct image){is_or ? settled : NOT(settled), AND(null, NOT(settled)), fails};
}

static struct image choose(struct model *model, struct formula *condition, struct image yes,
			   struct image no)
{
	return (struct image){IF(condition, yes.value, no.value), IF(condition, yes.null, no.null),
			      IF(condition, yes.fails, no.fails)};
}

/* The conditions of a CASE are never NULL. */
static struct image of_choice(struct model *model, const struct term *term,
			      const struct image *parts)
{
	struct image image = parts[term->count - 1];

	for (size_t at = term->count - 1; at > 0;) {
		at -= term->kind == TERM_CASE ? 2 : 1;
		image = term->kind == TERM_CASE
				? choose(model, parts[at].value, parts[at + 1], image)
				: choose(model, parts[at].null, image, parts[at]);
		image.fails = OR(parts[at].fails, image.fails);
	}
	return image;
}

static struct image of_extreme(struct model *model, const struct term *term,
			       const struct image *parts)
{
	bool is_least = term_is_call_of(term, "least");
	struct image best = parts[0];

	for (size_t i = 1; i < term->count; i++) {
		struct formula *pair[] = {best.value, parts[i].value};
		struct formula *beats =
			compare(model, TERM_LESS, term->domain, pair[is_least], pair[!is_least]);

		best = choose(model, OR(best.null, AND(NOT(parts[i].null), beats)), parts[i], best);
	}
	best.fails = strict_image(model, parts, term->count).fails;
	return best;
}

/* NULLIF, and IS DISTINCT FROM either way. */
static struct image of_equality_form(struct model *model, const struct term *term,
				     const struct image *parts)
{
	struct image image = strict_image(model, parts, 2);
	struct formula *equal =
		AND(NOT(image.null), compare(model, TERM_EQUAL, term->arguments[0]->domain,
					     parts[0].value, parts[1].value));

	if (term_is_call_of(term, "nullif"))
		return (struct image){parts[0].value, OR(parts[0].null, equal), image.fails};
	equal = OR(equal, AND(parts[0].null, parts[1].null));
	return (struct image){term_is_call_of(term, "is distinct from") ? NOT(equal) : equal,
			      TRUTH(false), image.fails};
}

static struct image of_unknown_call(struct model *model, const struct term *term,
				    const struct image *parts)
{
	struct formula **arguments = ARENA_NEW(model->arena, struct formula *, 2 * term->count);
	struct image image = strict_image(model, parts, term->count);
	size_t count = 0;

	for (size_t i = 0; i < term->count; i++) {
		arguments[count++] = parts[i].value;
		if (term->takes_nulls)
			arguments[count++] = parts[i].null;
	}
	if (term->takes_nulls)
		image.null = TRUTH(false);
	image.value = unknown(model, term, 'v', arguments, count);
	if (term->may_fail)
		image.fails = OR(image.fails,
				 AND(NOT(image.null), unknown(model, term, 'e', arguments, count)));
	if (term->gives_nulls)
		image.null = OR(image.null, unknown(model, term, 'n', arguments, count));
	return image;
}

static struct image of_call(struct model *model, const struct term *term, const struct image *parts)
{
	if (term_is_call_of(term, "greatest") || term_is_call_of(term, "least"))
		return of_extreme(model, term, parts);
	if (term_is_call_of(term, "nullif") || strstr(term->name, "distinct from"))
		return of_equality_form(model, term, parts);
	return of_unknown_call(model, term, parts);
}

static struct image image_of(struct model *model, const struct term *term)
{
	struct image *parts = ARENA_NEW(model->arena, struct image, term->count), image;

	for (size_t i = 0; i < term->count; i++)
		parts[i] = image_of(model, term->arguments[i]);
	switch (term->kind) {
	case TERM_COLUMN:
		return (struct image){unknown(model, term, 'v', NULL, 0),
				      unknown(model, term, 'n', NULL, 0), TRUTH(false)};
	case TERM_CONSTANT:
		return (struct image){constant_value(model, term->domain, term->value),
				      TRUTH(term->is_null), TRUTH(false)};
	case TERM_ARITHMETIC:
		return of_arithmetic(model, term, parts);
	case TERM_LESS:
	case TERM_EQUAL:
		image = strict_image(model, parts, 2);
		image.value = compare(model, term->kind, term->arguments[0]->domain, parts[0].value,
				      parts[1].value);
		return image;
	case TERM_CALL:
		return of_call(model, term, parts);
	case TERM_CASE:
	case TERM_COALESCE:
		return of_choice(model, term, parts);
	case TERM_TEST:
		return of_test(model, term, parts[0]);
	default:
		return of_connective(model, term, parts);
	}
}

bool prove(struct solver *solver, struct arena *scratch, enum claim claim, const struct term *left,
	   const struct term *right)
{
	struct model *model = &(struct model){solver, scratch};

	survey(model, left);
	survey(model, right);
	if (model->size > PROOF_SIZE_MAX)
		return false;
	model->facts = TRUTH(true);
	struct image one = image_of(model, left), other = image_of(model, right);
	struct formula *holds;

	if (claim == CLAIM_IMPLIES)
		holds = OR(NOT(one.value), other.value);
	else
		holds = AND(EQUAL(one.fails, other.fails),
			    OR(one.fails, AND(EQUAL(one.null, other.null),
					      OR(one.null, EQUAL(one.value, other.value)))));
	return solver_refute(model->solver, AND(model->facts, NOT(holds)));
}
