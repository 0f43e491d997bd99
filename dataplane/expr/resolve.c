/* PostgreSQL's rules for choosing types and overloads. */
#include "dataplane/expr/resolve.h"

#include <pthread.h>

#include "dataplane/expr/function.h"

#define OVERLOADS_MAX 64

enum category {
	CATEGORY_BOOLEAN,
	CATEGORY_NUMBER,
	CATEGORY_TIME,
	CATEGORY_STRING,
	CATEGORY_NETWORK,
	CATEGORY_TIMESPAN,
	CATEGORY_ANY,
};

static const struct {
	enum category category;
	bool is_preferred;
} traits[] = {
	[TYPE_BOOL] = {CATEGORY_BOOLEAN, true},
	[TYPE_INT2] = {CATEGORY_NUMBER},
	[TYPE_INT4] = {CATEGORY_NUMBER},
	[TYPE_INT8] = {CATEGORY_NUMBER},
	[TYPE_NUMERIC] = {CATEGORY_NUMBER},
	[TYPE_FLOAT4] = {CATEGORY_NUMBER},
	[TYPE_FLOAT8] = {CATEGORY_NUMBER, true},
	[TYPE_DATE] = {CATEGORY_TIME},
	[TYPE_TIMESTAMP] = {CATEGORY_TIME},
	[TYPE_TIMESTAMPTZ] = {CATEGORY_TIME, true},
	[TYPE_TEXT] = {CATEGORY_STRING, true},
	[TYPE_VARCHAR] = {CATEGORY_STRING},
	[TYPE_INET] = {CATEGORY_NETWORK, true},
	[TYPE_CIDR] = {CATEGORY_NETWORK},
	[TYPE_INTERVAL] = {CATEGORY_TIMESPAN, true},
	[TYPE_ANY] = {CATEGORY_ANY},
	[TYPE_SAME] = {CATEGORY_ANY},
};

/* Each cast's entry, from 1. */
static uint32_t casts[TYPE_COUNT][TYPE_COUNT];
static pthread_once_t casts_once = PTHREAD_ONCE_INIT;

static void index_casts(void)
{
	uint32_t index;

	for (uint32_t left = function_find("cast", &index); left; left--, index++)
		casts[function_at(index)->arguments[0]][function_at(index)->result] = index + 1;
}

bool resolve_cast(enum type from, enum type to, enum cast_mode mode, uint32_t *index)
{
	pthread_once(&casts_once, index_casts);
	*index = casts[from][to] - 1;
	return casts[from][to] && function_at(*index)->variant <= (int)mode;
}

bool cast_exists(enum type from, enum type to, enum cast_mode mode)
{
	uint32_t index;

	return from == to || resolve_cast(from, to, mode, &index);
}

int resolve_common_type(const char *clause, const struct expr *const *exprs, size_t count,
			enum type *type, struct error *err)
{
	bool is_known = false;

	*type = TYPE_TEXT;
	for (size_t i = 0; i < count; i++) {
		enum type next = exprs[i]->type;

		if (exprs[i]->untyped)
			continue;
		if (is_known && traits[next].category != traits[*type].category)
			return error_sql(err, "42804", "%s types %s and %s cannot be matched",
					 clause, type_name(*type), type_name(next));
		if (!is_known || !cast_exists(next, *type, CAST_IMPLICIT))
			*type = next;
		is_known = true;
	}
	return 0;
}

struct contest {
	const struct expr *const *arguments;
	size_t argument_count;
	uint32_t candidates[OVERLOADS_MAX];
	size_t count;
	/* What an untyped argument is taken to be, in the rounds that assume something. */
	enum type assumed;
};

/* How well an argument suits the type that a candidate wants for it. */
typedef bool argument_test(const struct contest *contest, const struct expr *argument,
			   unsigned wanted);

static bool can_become(const struct contest *contest, const struct expr *argument, unsigned wanted)
{
	(void)contest;
	return argument->untyped || wanted >= TYPE_ANY ||
	       cast_exists(argument->type, wanted, CAST_IMPLICIT);
}

static bool is_exact(const struct contest *contest, const struct expr *argument, unsigned wanted)
{
	(void)contest;
	return !argument->untyped && argument->type == wanted;
}

static bool is_exact_or_preferred(const struct contest *contest, const struct expr *argument,
				  unsigned wanted)
{
	return is_exact(contest, argument, wanted) ||
	       (!argument->untyped && traits[wanted].is_preferred &&
		traits[wanted].category == traits[argument->type].category);
}

static bool is_assumed(const struct contest *contest, const struct expr *argument, unsigned wanted)
{
	(void)argument;
	return wanted == contest->assumed;
}

static bool suits_assumed(const struct contest *contest, const struct expr *argument,
			  unsigned wanted)
{
	(void)argument;
	return wanted >= TYPE_ANY || cast_exists(contest->assumed, wanted, CAST_IMPLICIT);
}

static unsigned wanted_by(const struct contest *contest, size_t candidate, size_t position)
{
	return function_argument(function_at(contest->candidates[candidate]), position);
}

/* Keeps the candidates for which the most arguments pass, if at least `least` do. */
static bool keep_best(struct contest *contest, argument_test *test, size_t least)
{
	size_t kept = 0;

	for (size_t i = 0; i < contest->count; i++) {
		size_t score = 0;

		for (size_t at = 0; at < contest->argument_count; at++)
			score += test(contest, contest->arguments[at], wanted_by(contest, i, at));
		if (score > least)
			kept = 0;
		least = MAX(least, score);
		if (score == least)
			contest->candidates[kept++] = contest->candidates[i];
	}
	contest->count = kept ? kept : contest->count;
	return kept;
}

/* An untyped argument leans to strings, or else to the one category that all candidates want, and
 * within the category to the preferred type. Clears the bits of the candidates that lose. */
static bool judge_untyped(const struct contest *contest, size_t position, uint64_t *survivors)
{
	enum category category = traits[wanted_by(contest, 0, position)].category;
	uint64_t members = 0;
	uint64_t preferred = 0;

	for (size_t i = 0; i < contest->count; i++)
		if (traits[wanted_by(contest, i, position)].category == CATEGORY_STRING)
			category = CATEGORY_STRING;
	for (size_t i = 0; i < contest->count; i++) {
		unsigned wanted = wanted_by(contest, i, position);

		if (traits[wanted].category == category) {
			members |= UINT64_C(1) << i;
			preferred |= (uint64_t)traits[wanted].is_preferred << i;
		} else if (category != CATEGORY_STRING) {
			return false;
		}
	}
	*survivors &= preferred ? preferred : members;
	return true;
}

static void settle_untyped(struct contest *contest)
{
	uint64_t survivors = UINT64_MAX;
	size_t kept = 0;

	for (size_t at = 0; at < contest->argument_count; at++)
		if (contest->arguments[at]->untyped && !judge_untyped(contest, at, &survivors))
			return;
	for (size_t i = 0; i < contest->count; i++)
		if (survivors >> i & 1)
			contest->candidates[kept++] = contest->candidates[i];
	contest->count = kept ? kept : contest->count;
}

/* Finds the one type of all the typed arguments, if some others are untyped. */
static bool assume_type(struct contest *contest)
{
	size_t typed = 0;

	for (size_t at = 0; at < contest->argument_count; at++) {
		if (contest->arguments[at]->untyped)
			continue;
		if (typed++ && contest->arguments[at]->type != contest->assumed)
			return false;
		contest->assumed = contest->arguments[at]->type;
	}
	return typed && typed < contest->argument_count;
}

/* Leaves one candidate if there is a best one. Returns false if none takes the arguments. */
static bool hold_contest(struct contest *contest, bool is_operator)
{
	size_t all = contest->argument_count;
	bool can_assume = assume_type(contest);

	if (!keep_best(contest, can_become, all))
		return false;
	if (is_operator && can_assume && keep_best(contest, is_assumed, all))
		return true;
	keep_best(contest, is_exact, 0);
	keep_best(contest, is_exact_or_preferred, 0);
	settle_untyped(contest);
	if (can_assume)
		keep_best(contest, suits_assumed, all);
	return true;
}

static int word_failure(const struct contest *contest, const char *name, bool is_operator,
			const char *sqlstate, const char *problem, struct error *err)
{
	struct buffer call = {0};

	buffer_printf(&call, is_operator ? "" : "%s(", name);
	for (size_t at = 0; at < contest->argument_count; at++) {
		const struct expr *argument = contest->arguments[at];

		if (is_operator && at + 1 == contest->argument_count)
			buffer_printf(&call, at ? " %s " : "%s ", name);
		buffer_printf(&call, "%s%s", at && !is_operator ? ", " : "",
			      argument->untyped ? "unknown" : type_name(argument->type));
	}
	if (is_operator)
		error_word_sql(err, sqlstate, "operator %s: %s", problem, (char *)call.data);
	else
		error_word_sql(err, sqlstate, "function %s) %s", (char *)call.data, problem);
	buffer_free(&call);
	return strcmp(sqlstate, SQLSTATE_UNSUPPORTED) ? -EINVAL : -ENOTSUP;
}

int resolve_call(const char *name, bool is_operator, const struct expr *const *arguments,
		 size_t count, uint32_t *index, struct error *err)
{
	struct contest contest = {arguments, count};
	uint32_t overloads = function_find(name, index);

	if (count > CALL_ARGUMENTS_MAX)
		return error_sql(err, "54023", "cannot pass more than %d arguments to a function",
				 CALL_ARGUMENTS_MAX);
	/* Weir has no list of what PostgreSQL has, so any name that it lacks may be real. */
	if (!overloads || overloads > OVERLOADS_MAX)
		return word_failure(&contest, name, is_operator, SQLSTATE_UNSUPPORTED,
				    "is unknown or not supported", err);
	for (uint32_t i = 0; i < overloads; i++)
		if (function_takes_count(function_at(*index + i), count))
			contest.candidates[contest.count++] = *index + i;
	if (!hold_contest(&contest, is_operator))
		return word_failure(&contest, name, is_operator, "42883", "does not exist", err);
	if (contest.count > 1)
		return word_failure(&contest, name, is_operator, "42725", "is not unique", err);
	*index = contest.candidates[0];
	if (!function_at(*index)->row)
		return word_failure(&contest, name, is_operator, SQLSTATE_UNSUPPORTED,
				    "is not supported", err);
	return 0;
}
