/* Changes SQL by whole tokens and expressions, since a changed byte seldom gets past the grammar. A
 * piece gives way to one of its kind from an earlier input, or to a call from the function table.
 */
#include "dataplane/expr/function.h"
#include "tests/fuzz/target.h"
#include "weir/storage/base/random.h"

#define REMEMBERED_MAX 2048
#define CALL_DEPTH_MAX 3

#define BRACKETS "(\\((?:[^()]++|(?1))*\\))"
#define CLAUSE_WORD "\\b(?:FROM|WHERE|GROUP|HAVING|ORDER|LIMIT|UNION|EXCEPT|JOIN)\\b"

/* The first is an operand. */
static struct kind {
	const char *pattern;
	GRegex *regex;
	char *remembered[REMEMBERED_MAX];
	size_t count;
} kinds[] = {
	{"\\b[a-z_]+" BRACKETS "|'[^']*'|\\b[0-9][0-9.]*|\\b[ijbnftaso]\\b|NULL"},
	{BRACKETS},
	{"\\b[a-z_]+(?=\\()"},
	{"(?<=::)\\w+"},
	{"[-+*/%<>=~!&|^]+"},
	{"\\b[A-Z]+\\b"},
	{"\\b(?:flows|many|few|nets|empty|indexed)\\b"},
	{CLAUSE_WORD "(?:(?!" CLAUSE_WORD ")[^();]|" BRACKETS ")*"},
	{"SELECT(?:[^();]++|" BRACKETS ")*"},
};

#define INTEGERS "0|1|-1|2|i|j|-j|'-32768'|32767"
#define FLOATS "f|-f|0.5|'-0'|'NaN'|'-Infinity'|1e38|1e-37|9223372036854775807"
#define MOMENTS "s|'infinity'|'-infinity'|'4714-11-24 BC'|'294276-12-31 23:59:59'|'2024-02-29'"
#define TEXTS "t|''|'é%_\\'|'(.*)*[^a]'|'week'|'epoch'|'century'|'Asia/Tehran'|'X-167'|'1e9'"
#define ADDRESSES "a|'::/0'|'0.0.0.0/0'|'255.255.255.255'|'ffff::/16'|'::ffff:1.2.3.4'"
#define LONG_INTERVALS "'2147483647 mons'|'-2147483648 days'|'9223372036854775807 us'"

/* Columns of `flows`, and values at the edges of each type, between bars. */
static const char *const samples[TYPE_COUNT] = {
	[TYPE_BOOL] = "o|true|false",
	[TYPE_INT2] = INTEGERS,
	[TYPE_INT4] = INTEGERS "|2147483647|'-2147483648'|129",
	[TYPE_INT8] = INTEGERS "|b|9223372036854775807|'-9223372036854775808'",
	[TYPE_FLOAT4] = FLOATS,
	[TYPE_FLOAT8] = FLOATS "|1e308|5e-324",
	[TYPE_DATE] = MOMENTS "|'5874897-12-31'",
	[TYPE_TIMESTAMP] = MOMENTS,
	[TYPE_TIMESTAMPTZ] = MOMENTS,
	[TYPE_TEXT] = TEXTS,
	[TYPE_VARCHAR] = TEXTS,
	[TYPE_INET] = ADDRESSES,
	[TYPE_CIDR] = ADDRESSES,
	[TYPE_NUMERIC] = FLOATS "|n|b|0|1e1000|-1e-1000|1.00000000000000000001",
	[TYPE_INTERVAL] = ("s - now()|'0'|'1 us'|'-1 mon 1 day'|'1 hour'|" LONG_INTERVALS),
};

static const struct function *choose_function(uint64_t *seed)
{
	uint32_t count;

	/* It sorts after every name. */
	function_find("\x7f", &count);
	return function_at((uint32_t)random_below(seed, count));
}

static void put_call(GString *sql, unsigned depth, const struct function *function, uint64_t *seed);

static void put_argument(GString *sql, unsigned depth, unsigned type, uint64_t *seed)
{
	const struct function *inner = choose_function(seed);

	type = type < TYPE_COUNT ? type : (unsigned)random_below(seed, TYPE_COUNT);
	for (int tries = 0; tries < 4 && inner->result != type; tries++)
		inner = choose_function(seed);

	g_auto(GStrv) choices = g_strsplit(samples[type], "|", 0);

	g_string_append_c(sql, '(');
	if (inner->result == type && depth < CALL_DEPTH_MAX)
		put_call(sql, depth + 1, inner, seed);
	else
		g_string_append(sql, choices[random_below(seed, g_strv_length(choices))]);
	g_string_append_printf(sql, ")::%s", type_name(type));
}

static void put_call(GString *sql, unsigned depth, const struct function *function, uint64_t *seed)
{
	bool is_cast = strcmp(function->name, "cast") == 0 && function->result < TYPE_COUNT;
	bool is_operator = !g_ascii_isalpha(*function->name);

	if (!is_cast && !is_operator)
		g_string_append_printf(sql, "\"%s\"", function->name);
	g_string_append_c(sql, '(');
	for (unsigned i = 0; i < function->argument_count; i++) {
		if (is_operator && i + 1 == function->argument_count)
			g_string_append_printf(sql, " %s ", function->name);
		else if (i)
			g_string_append(sql, ", ");
		put_argument(sql, depth, function->arguments[i], seed);
	}
	if (is_cast)
		g_string_append_printf(sql, "::%s", type_name(function->result));
	g_string_append_c(sql, ')');
}

/* Picks one of the text's pieces of a kind, and remembers it. */
static bool choose_piece(struct kind *kind, const GString *sql, int *start, int *end,
			 uint64_t *seed)
{
	g_autoptr(GMatchInfo) match = NULL;
	uint64_t count = 0;

	kind->regex = kind->regex ?: g_regex_new(kind->pattern, G_REGEX_RAW, 0, NULL);
	for (g_regex_match(kind->regex, sql->str, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL))
		if (random_below(seed, ++count) == 0)
			g_match_info_fetch_pos(match, 0, start, end);
	if (count == 0)
		return false;

	char **slot = &kind->remembered[kind->count++ % REMEMBERED_MAX];

	g_free(*slot);
	*slot = g_strndup(sql->str + *start, (size_t)(*end - *start));
	return true;
}

void mutate_sql(GString *sql, uint64_t seed)
{
	struct kind *kind =
		&kinds[random_below(&seed, 2) ? random_below(&seed, COUNT_OF(kinds)) : 0];
	g_autoptr(GString) piece = g_string_new(NULL);
	int start = 0, end = 0;

	if (random_below(&seed, 8) == 0) {
		put_call(piece, 0, choose_function(&seed), &seed);
		g_string_printf(sql, "SELECT DISTINCT %s FROM flows", piece->str);
		return;
	}
	if (!choose_piece(kind, sql, &start, &end, &seed)) {
		kind = kinds;
		if (!choose_piece(kind, sql, &start, &end, &seed))
			return;
	}
	if (kind == kinds && random_below(&seed, 2))
		put_argument(piece, 1, TYPE_ANY, &seed);
	else
		g_string_assign(
			piece,
			kind->remembered[random_below(&seed, MIN(kind->count, REMEMBERED_MAX))]);
	g_string_insert(g_string_erase(sql, start, end - start), start, piece->str);
}
