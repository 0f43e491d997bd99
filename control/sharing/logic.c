/* Builds conditions in normal form, by SQL's three-valued logic, and compares terms. */
#include <stdlib.h>

#include "control/sharing/term.h"
#include "weir/storage/base/random.h"

/* The most pairs of parts that term_implies() looks at. */
#define IMPLICATION_STEPS_MAX 4096

const struct term *term_make(struct arena *arena, struct term term)
{
	uint64_t hash = (uint64_t)term.index << 32 | term.kind << 24 | term.domain << 16 |
			term.limit << 8 | term.on_null << 1 | term.is_null;

	if (term.kind == TERM_CONSTANT)
		hash += value_hash(term.domain, term.value);
	if (term.kind == TERM_TEST)
		hash += value_set_hash(term.arguments[0]->domain, term.set);
	for (size_t i = 0; i < term.count; i++) {
		hash = random_mix(hash) + term.arguments[i]->hash;
		term.may_fail |= term.arguments[i]->may_fail;
	}
	term.hash = random_mix(hash);
	term.arguments = arena_copy(arena, term.arguments, term.count * sizeof(*term.arguments));
	if (term.domain == TYPE_BOOL)
		term.max = 1;
	return arena_copy(arena, &term, sizeof(term));
}

const struct term *term_truth(struct arena *arena, enum truth_value truth)
{
	return term_make(arena,
			 (struct term){TERM_CONSTANT, TYPE_BOOL, .is_null = truth == TRUTH_NULL,
				       .value = truth == TRUTH_TRUE});
}

static enum truth_value truth_of(const struct term *constant)
{
	return constant->is_null ? TRUTH_NULL : constant->value ? TRUTH_TRUE : TRUTH_FALSE;
}

static bool is_truth(const struct term *term, enum truth_value truth)
{
	return term->kind == TERM_CONSTANT && truth_of(term) == truth;
}

static bool is_connective(const struct term *term)
{
	return term->kind == TERM_AND || term->kind == TERM_OR;
}

static const struct term *make_test(struct arena *arena, const struct term *subject,
				    struct value_set set, enum truth_value on_null)
{
	if (subject->kind == TERM_CONSTANT && subject->is_null)
		return term_truth(arena, on_null);
	if (subject->kind == TERM_CONSTANT)
		return term_truth(arena, value_set_has(subject->domain, set, subject->value)
						 ? TRUTH_TRUE
						 : TRUTH_FALSE);
	if (!set.count && !subject->may_fail &&
	    on_null == (set.starts_inside ? TRUTH_TRUE : TRUTH_FALSE))
		return term_truth(arena, on_null);
	return term_make(arena, (struct term){TERM_TEST, TYPE_BOOL, .on_null = on_null, .set = set,
					      .count = 1, .arguments = &subject});
}

static const struct term *negate(struct arena *arena, const struct term *condition)
{
	if (condition->kind == TERM_CONSTANT)
		return term_truth(arena, TRUTH_TRUE - truth_of(condition));
	if (condition->kind == TERM_TEST)
		return make_test(arena, condition->arguments[0],
				 value_set_complement(condition->set),
				 TRUTH_TRUE - condition->on_null);
	const struct term **parts = ARENA_NEW(arena, const struct term *, condition->count);

	for (size_t i = 0; i < condition->count; i++)
		parts[i] = negate(arena, condition->arguments[i]);
	return term_connect(arena, condition->kind == TERM_AND ? TERM_OR : TERM_AND, parts,
			    condition->count);
}

const struct term *term_settle(struct arena *arena, const struct term *condition,
			       enum truth_value on_null)
{
	static const struct cut before_true = {1};

	if (on_null == TRUTH_NULL)
		return condition;
	if (condition->kind == TERM_TEST)
		return condition->on_null != TRUTH_NULL
			       ? condition
			       : make_test(arena, condition->arguments[0], condition->set, on_null);
	/* A part that is NULL does not keep the next from failing, as one that is false would. */
	if (!is_connective(condition) || condition->may_fail)
		return make_test(arena, condition, (struct value_set){false, 1, &before_true},
				 on_null);
	const struct term **parts = ARENA_NEW(arena, const struct term *, condition->count);

	for (size_t i = 0; i < condition->count; i++)
		parts[i] = term_settle(arena, condition->arguments[i], on_null);
	return term_connect(arena, condition->kind, parts, condition->count);
}

const struct term *term_test(struct arena *arena, const struct term *subject, struct value_set set,
			     enum truth_value on_null)
{
	if (type_is_counted(subject->domain))
		set = value_set_clamp(set, subject->min, subject->max);
	if (set.count && (subject->kind == TERM_TEST || is_connective(subject)))
		return term_settle(arena, set.starts_inside ? negate(arena, subject) : subject,
				   on_null);
	return make_test(arena, subject, set, on_null);
}

/* Tests of one subject have one key. */
static const struct term *key_of(const struct term *part)
{
	return part->kind == TERM_TEST ? part->arguments[0] : part;
}

static int compare_parts(const void *left, const void *right)
{
	return THREE_WAY(key_of(*(const struct term *const *)left)->hash,
			 key_of(*(const struct term *const *)right)->hash);
}

/* Of parts that have one kind and one key. */
static const struct term *merge_alike(struct arena *arena, enum term_kind kind,
				      const struct term *const *parts, size_t count)
{
	if (count == 1 || parts[0]->kind != TERM_TEST)
		return parts[0];
	const struct term *subject = key_of(parts[0]);
	struct value_set *sets = ARENA_NEW(arena, struct value_set, count);
	enum truth_value on_null = parts[0]->on_null;

	for (size_t i = 0; i < count; i++) {
		sets[i] = parts[i]->set;
		on_null = kind == TERM_AND ? MIN(on_null, parts[i]->on_null)
					   : MAX(on_null, parts[i]->on_null);
	}
	return make_test(arena, subject,
			 value_set_merge(arena, subject->domain, sets, count, kind == TERM_AND),
			 on_null);
}

static size_t flatten(struct arena *arena, enum term_kind kind, const struct term *const *parts,
		      size_t count, const struct term ***flat)
{
	size_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += parts[i]->kind == kind ? parts[i]->count : 1;
	const struct term **next = *flat = ARENA_NEW(arena, const struct term *, total);

	for (size_t i = 0; i < count; i++)
		if (parts[i]->kind == kind)
			next = mempcpy(next, parts[i]->arguments, parts[i]->count * sizeof(*next));
		else
			*next++ = parts[i];
	return total;
}

static void sort_between_failures(const struct term **parts, size_t count)
{
	for (size_t first = 0, end = 0; first < count; first = ++end) {
		while (end < count && !parts[end]->may_fail)
			end++;
		qsort(parts + first, end - first, sizeof(*parts), compare_parts);
	}
}

const struct term *term_connect(struct arena *arena, enum term_kind kind,
				const struct term *const *parts, size_t count)
{
	enum truth_value decisive = kind == TERM_AND ? TRUTH_FALSE : TRUTH_TRUE;
	size_t kept = 0, needed = 0; /* up to the last part that may fail */
	const struct term **flat;

	count = flatten(arena, kind, parts, count, &flat);
	sort_between_failures(flat, count);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && flat[end]->kind == flat[first]->kind &&
		       term_equal(key_of(flat[end]), key_of(flat[first])))
			end++;
		const struct term *part = merge_alike(arena, kind, flat + first, end - first);

		if (is_truth(part, decisive)) {
			kept = needed;
			count = end;
		}
		if (!is_truth(part, TRUTH_TRUE - decisive))
			flat[kept++] = part;
		needed = part->may_fail ? kept : needed;
	}
	if (kept < 2)
		return kept ? flat[0] : term_truth(arena, TRUTH_TRUE - decisive);
	return term_make(arena, (struct term){kind, TYPE_BOOL, .count = kept, .arguments = flat});
}

const struct term *term_keep(struct arena *arena, const struct term *term)
{
	struct term *copy = arena_copy(arena, term, sizeof(*term));
	const struct term **arguments = ARENA_NEW(arena, const struct term *, term->count);
	struct cut *cuts = arena_copy(arena, term->set.cuts, term->set.count * sizeof(*cuts));

	for (size_t i = 0; i < term->count; i++)
		arguments[i] = term_keep(arena, term->arguments[i]);
	for (size_t i = 0; i < term->set.count; i++)
		cuts[i].value = datum_keep(arena, term->arguments[0]->domain, cuts[i].value);
	if (term->types)
		copy->types = arena_copy(arena, term->types, term->count * sizeof(*term->types));
	copy->value = datum_keep(arena, term->domain, term->value);
	copy->arguments = arguments;
	copy->set.cuts = cuts;
	return copy;
}

bool term_equal(const struct term *left, const struct term *right)
{
	if (left == right)
		return true;
	if (left->hash != right->hash || left->kind != right->kind ||
	    left->domain != right->domain || left->index != right->index ||
	    left->limit != right->limit || left->on_null != right->on_null ||
	    left->is_null != right->is_null || left->count != right->count ||
	    !value_identical(left->domain, left->value, right->value))
		return false;
	for (size_t i = 0; i < left->count; i++)
		if (!term_equal(left->arguments[i], right->arguments[i]))
			return false;
	if (left->kind == TERM_TEST)
		return value_set_equal(left->arguments[0]->domain, left->set, right->set);
	return !left->types ||
	       !memcmp(left->types, right->types, left->count * sizeof(*left->types));
}

size_t term_conjuncts(const struct term *const *condition, const struct term *const **conjuncts)
{
	bool is_and = (*condition)->kind == TERM_AND;

	*conjuncts = is_and ? (*condition)->arguments : condition;
	return is_and ? (*condition)->count : !is_truth(*condition, TRUTH_TRUE);
}

bool term_is_plain(const struct term *filter)
{
	const struct term *const *conjuncts;

	for (size_t i = term_conjuncts(&filter, &conjuncts); i-- > 0;)
		if (key_of(conjuncts[i])->count)
			return false;
	return true;
}

static bool implies(const struct term *narrow, const struct term *wide, size_t *steps)
{
	if (++*steps > IMPLICATION_STEPS_MAX)
		return false;
	if (is_truth(narrow, TRUTH_FALSE) || is_truth(wide, TRUTH_TRUE))
		return true;
	if (narrow->kind == TERM_OR || wide->kind == TERM_AND) {
		const struct term *split = narrow->kind == TERM_OR ? narrow : wide;

		for (size_t i = 0; i < split->count; i++)
			if (split == narrow ? !implies(narrow->arguments[i], wide, steps)
					    : !implies(narrow, wide->arguments[i], steps))
				return false;
		return true;
	}
	for (size_t i = 0; narrow->kind == TERM_AND && i < narrow->count; i++)
		if (implies(narrow->arguments[i], wide, steps))
			return true;
	for (size_t i = 0; wide->kind == TERM_OR && i < wide->count; i++)
		if (implies(narrow, wide->arguments[i], steps))
			return true;
	return narrow->kind == TERM_TEST && wide->kind == TERM_TEST &&
	       narrow->on_null <= wide->on_null && term_equal(key_of(narrow), key_of(wide)) &&
	       value_set_covers(key_of(wide)->domain, wide->set, narrow->set);
}

bool term_implies(const struct term *narrow, const struct term *wide)
{
	return implies(narrow, wide, &(size_t){0});
}
