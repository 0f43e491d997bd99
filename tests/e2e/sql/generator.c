/* Queries grow from templates, in which %X is an expression of type X. To keep answers unique,
 * every LIMIT sorts by all columns, numerics have two decimals, floats add up exactly, and nothing
 * overflows or divides by zero. */
#include "tests/e2e/sql/generator.h"

#include <glib.h>

#include "weir/storage/base/arena.h"
#include "weir/storage/base/random.h"

/* Integer, Bigint, Numeric, Float, Text, Address, timeStamp and bOolean. */
#define TYPES "IIIBNFTTAASO"
#define TABLE_COLUMNS "ijbnftaso"
#define TABLE_TYPES "IIBNFTASO"
#define TERMS_MAX 64

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct kind {
	char type;
	const char *const *constants;
	const char *const *forms;
	const char *const *aggregates; /* %? is DISTINCT or nothing, and %! a FILTER or nothing */
} kinds[] = {
	{'I', CHOICES("(0+0)", "(0+1)", "(0+2)", "(0-3)", "(0+7)", "NULL::int"),
	 CHOICES("(%I + %I)", "(%I - %I)", "(%I::int * %I % 100)", "(%I / nullif(%I, 0))", "(- %I)",
		 "(%I & %I)", "(%I | 4)", "abs(%I)", "length(%T)", "masklen(%A)", "family(%A)",
		 "(%B % 7)::int", "%O::int", "extract(hour FROM %S)::int", "(%N % 50)::int"),
	 CHOICES("min(%I)%!", "max(%?%I)%!", "(count(%?%*)%! % 100)::int")},
	{'B', CHOICES("0::bigint", "5000000000::bigint", "2::bigint", "NULL::bigint"),
	 CHOICES("(%B + %I)", "(%B - %B)", "(%B / 3)", "%I::bigint", "(%B >> 2)"),
	 CHOICES("count(*)%!", "count(%*)%!", "count(DISTINCT %*)%!", "count(DISTINCT %*)",
		 "count(DISTINCT (%*, %*))%!", "count(DISTINCT (%*, %*, %*))", "sum(%?%I)%!",
		 "min(%B)%!", "max(%B)")},
	{'N', CHOICES("(0+1.50)", "(0+0.00)", "(0-5.00)", "NULL::numeric"),
	 CHOICES("(%N + %N)", "(%N - %I)", "round(%N * 1.5, 2)", "round(%B, 2)", "abs(%N)",
		 "round(%N / nullif(%I, 0), 2)", "round(floor(extract(epoch FROM %S) / 900), 2)"),
	 CHOICES("sum(%?%N)%!", "round(sum(%?%B)%!, 2)", "round(avg(%?%I)%!, 2)",
		 "round(avg(%?%N)%!, 2)", "min(%N)%!", "max(%N)")},
	{'F', CHOICES("0.5::float8", "0::float8", "NULL::float8"),
	 CHOICES("(%F + %F)", "(%F - %I)", "(%F * 2)", "%I::float8", "(floor(%F) + 0)"),
	 CHOICES("sum(%?%F)%!", "min(%F)%!", "max(%F)", "(floor(avg(%?%F)%!) + 0)")},
	{'T', CHOICES("'SF'::text", "''::text", "'a longer state'::text", "NULL::text"),
	 CHOICES("(%T || %T)", "lower(%T)", "host(%A)", "%I::text", "substr(%T, 1, 2)",
		 "(%T || %I)"),
	 CHOICES("min(%T)%!", "max(%?%T)%!")},
	{'A', CHOICES("inet '10.0.0.1'", "inet '2001:db8::2'", "inet '10.0.0.0/24'", "NULL::inet"),
	 CHOICES("network(set_masklen(%A, 24))::inet", "set_masklen(%A::inet, 30)",
		 "broadcast(%A)"),
	 CHOICES("min(%A)%!", "max(%?%A)%!")},
	{'S',
	 CHOICES("timestamptz '2024-03-31 01:00Z'", "timestamptz '2024-03-31 00:00Z'",
		 "NULL::timestamptz"),
	 CHOICES("date_trunc('hour', %S)", "date_trunc('day', %S, 'Europe/Paris')",
		 "date_bin('90 min', %S, '2000-01-01Z')", "(%S + interval '30 min')"),
	 CHOICES("min(%S)%!", "max(%S)%!")},
	{'O', CHOICES("(0 = 0)", "(0 = 1)", "NULL::boolean"),
	 CHOICES("(%1 = %1)", "(%1 <> %1)", "(%1 < %1)", "(%1 >= %1)", "(%I <= %N)", "(%F > %I)",
		 "(%1 IS NULL)", "(%1 IS NOT NULL)", "(%1 IS DISTINCT FROM %1)", "(%O AND %O)",
		 "(%O OR %O)", "(%O OR %O)", "(NOT %O)", "(%O IS NOT TRUE)",
		 "(%1 BETWEEN %1 AND %1)", "(%I NOT BETWEEN SYMMETRIC 5 AND %I)",
		 "(%1 IN (%1, %1, %1))", "(%I NOT IN (0, 1, 2, 5))", "(%T IN ('SF', 'REJ', NULL))",
		 "(%T LIKE 'a%')", "(%A <<= '10.0.0.0/23')",
		 "(%A <<= ANY ('{10.0.1.0/24,2001:db8::/32}'::cidr[]))",
		 "(%I <> ALL (ARRAY[-3, %I]))", "((%I, %T) < (%I, %T))", "((%I, %O) = (%I, %O))"),
	 CHOICES("bool_and(%O)%!", "bool_or(%O)%!")},
};

/* %0 is the type that is being made. */
static const char *const *const generic_forms =
	CHOICES("CASE WHEN %O THEN %0 ELSE %0 END", "CASE WHEN %O THEN %0 END", "coalesce(%0, %0)",
		"CASE %I WHEN 0 THEN %0 WHEN %I THEN %0 END", "nullif(%0, %0)", "greatest(%0, %0)");

/* What an expression may be built from. */
struct terms {
	size_t count;
	char types[TERMS_MAX + 1];
	const char *texts[TERMS_MAX];
	bool forbids_subqueries;
};

struct generator {
	struct arena arena;
	uint64_t seed;
	unsigned names;
	int queries_left;
	bool used_many;
	const char *common_types; /* of the WITH query "w", if there is one */
};

#define text_of(generator, ...) ((const char *)arena_printf(&(generator)->arena, __VA_ARGS__))

static const char *query(struct generator *generator, const char *types, bool is_small);
static const char *expression(struct generator *generator, const struct terms *terms, char type,
			      int depth);

static unsigned below(struct generator *generator, size_t bound)
{
	return random_below(&generator->seed, bound);
}

static bool chance(struct generator *generator, unsigned percent)
{
	return below(generator, 100) < percent;
}

static const char *choose(struct generator *generator, const char *const *choices)
{
	return choices[below(generator, g_strv_length((char **)choices))];
}

static char any_type(struct generator *generator)
{
	return TYPES[below(generator, strlen(TYPES))];
}

static const char *some_types(struct generator *generator, size_t count)
{
	char *types = arena_zalloc(&generator->arena, count + 1);

	for (size_t i = 0; i < count; i++)
		types[i] = any_type(generator);
	return types;
}

static const struct kind *kind_of(char type)
{
	const struct kind *kind = kinds;

	while (kind->type != type)
		kind++;
	return kind;
}

static void add_term(struct terms *terms, char type, const char *text)
{
	if (terms->count < TERMS_MAX) {
		terms->types[terms->count] = type;
		terms->texts[terms->count++] = text;
	}
}

static const char *append(struct generator *generator, const char *list, const char *item)
{
	return text_of(generator, "%s%s%s", list, *list ? ", " : "", item);
}

/* %1 is one random type throughout the template, and %* any. */
static const char *expand(struct generator *generator, const struct terms *terms, const char *form,
			  char type, int depth)
{
	char shared = any_type(generator);
	const char *text = "";

	for (const char *mark; (mark = strchr(form, '%')); form = mark + 2) {
		const char *part = text_of(generator, "%.2s", mark);
		char wanted = mark[1] == '0' ? type : mark[1] == '1' ? shared : mark[1];

		if (wanted == '*')
			wanted = any_type(generator);
		if (wanted == '?')
			part = chance(generator, 40) ? "DISTINCT " : "";
		else if (wanted == '!')
			part = chance(generator, 25)
				       ? expand(generator, terms, " FILTER (WHERE %O)", type, 1)
				       : "";
		else if (strchr(TYPES, wanted))
			part = expression(generator, terms, wanted, depth);
		text = text_of(generator, "%s%.*s%s", text, (int)(mark - form), form, part);
	}
	return text_of(generator, "%s%s", text, form);
}

static const char *subquery_test(struct generator *generator, const struct terms *terms)
{
	const char *types = some_types(generator, chance(generator, 80) ? 1 : 2), *probes = "";

	if (chance(generator, 20))
		return text_of(generator, "(EXISTS (%s))", query(generator, types, false));
	for (const char *type = types; *type; type++)
		probes = append(generator, probes, expression(generator, terms, *type, 0));
	const char *test = choose(generator, CHOICES("IN", "IN", "NOT IN", "= ANY", "<> ALL"));

	return text_of(generator, "((%s) %s (%s))", probes, test, query(generator, types, false));
}

static const char *leaf(struct generator *generator, const struct terms *terms, char type)
{
	size_t start = below(generator, terms->count + 1);

	if (chance(generator, 85))
		for (size_t i = 0; i < terms->count; i++)
			if (terms->types[(start + i) % terms->count] == type)
				return terms->texts[(start + i) % terms->count];
	return choose(generator, kind_of(type)->constants);
}

static const char *expression(struct generator *generator, const struct terms *terms, char type,
			      int depth)
{
	if (depth <= 0 || chance(generator, type == 'O' ? 10 : 45))
		return leaf(generator, terms, type);
	if (generator->queries_left > 0 && !terms->forbids_subqueries) {
		if (type == 'O' && chance(generator, 15))
			return subquery_test(generator, terms);
		if (chance(generator, 4))
			return text_of(generator, "(SELECT c1 FROM (%s) s ORDER BY 1 LIMIT 1)",
				       query(generator, text_of(generator, "%c", type), false));
	}
	const char *const *forms = chance(generator, 20) ? generic_forms : kind_of(type)->forms;

	return expand(generator, terms, choose(generator, forms), type, depth - 1);
}

static const char *pick_table(struct generator *generator, bool is_small)
{
	if (is_small || chance(generator, 15))
		return choose(generator,
			      CHOICES("few", "few", "few", "nets", "nets", "nets", "empty"));
	if (generator->used_many || !chance(generator, 3))
		return "flows";
	generator->used_many = true;
	return "many";
}

static const char *source(struct generator *generator, struct terms *terms, bool is_small)
{
	unsigned name = generator->names++;
	const char *types = NULL, *text = "w";

	if (generator->common_types && chance(generator, 40))
		types = generator->common_types;
	else if (generator->queries_left > 0 && chance(generator, 30))
		text = text_of(generator, "(%s)",
			       query(generator,
				     types = some_types(generator, 2 + below(generator, 4)),
				     is_small));
	for (size_t i = 0; types && types[i]; i++)
		add_term(terms, types[i], text_of(generator, "r%u.c%zu", name, i + 1));
	for (size_t i = 0; !types && TABLE_TYPES[i]; i++)
		add_term(terms, TABLE_TYPES[i],
			 text_of(generator, "r%u.%c", name, TABLE_COLUMNS[i]));
	return text_of(generator, "%s r%u", types ? text : pick_table(generator, is_small), name);
}

static const char *join_condition(struct generator *generator, const struct terms *left,
				  const struct terms *right, const struct terms *both, bool is_full)
{
	char type = chance(generator, 30) ? 'A' : any_type(generator);
	const char *test = type == 'A' && !is_full
				   ? choose(generator, CHOICES("=", "<<=", ">>=", "<<", ">>"))
				   : "=";
	const char *first = expression(generator, left, type, chance(generator, 20));
	const char *text = text_of(generator, "%s %s %s", first, test,
				   expression(generator, right, type, chance(generator, 20)));

	if (chance(generator, 30))
		return text_of(generator, "%s AND %s", text, expression(generator, both, 'O', 1));
	return text;
}

/* Only one input of a join is large, on either side. */
static const char *from_item(struct generator *generator, struct terms *terms, bool is_small,
			     int joins)
{
	struct terms sides[2] = {{.forbids_subqueries = true}, {.forbids_subqueries = true}};
	size_t large = below(generator, 2);
	const char *texts[2];

	if (!joins)
		return source(generator, terms, is_small);
	texts[large] = from_item(generator, &sides[large], is_small, joins - 1);
	texts[!large] = source(generator, &sides[!large], true);
	struct terms both = sides[0];

	for (size_t i = 0; i < sides[1].count; i++)
		add_term(&both, sides[1].types[i], sides[1].texts[i]);
	for (size_t i = 0; i < both.count; i++)
		add_term(terms, both.types[i], both.texts[i]);
	const char *kind = choose(generator, CHOICES("INNER", "INNER", "INNER", "LEFT", "LEFT",
						     "RIGHT", "FULL", "CROSS"));

	if (*kind == 'C')
		return text_of(generator, "(%s CROSS JOIN %s)", texts[0], texts[1]);
	return text_of(generator, "(%s %s JOIN %s ON %s)", texts[0], kind, texts[1],
		       join_condition(generator, &sides[0], &sides[1], &both, *kind == 'F'));
}

/* Writes GROUP BY, and fills `groups` with what may be selected. */
static const char *group_by(struct generator *generator, const struct terms *rows,
			    struct terms *groups)
{
	bool has_sets = chance(generator, 25);
	struct terms plain = *rows;
	const char *keys = "";

	plain.forbids_subqueries = true;
	for (size_t i = below(generator, 4); i > 0; i--) {
		size_t at = below(generator, rows->count);
		const char *key = has_sets || chance(generator, 60)
					  ? rows->texts[at]
					  : expression(generator, &plain, rows->types[at], 2);

		add_term(groups, rows->types[at], key);
		keys = append(generator, keys, key);
	}
	if (!*keys)
		return chance(generator, 50) ? "" : " GROUP BY ()";
	if (!has_sets)
		return text_of(generator, " GROUP BY %s", keys);
	const char *first = groups->texts[0];

	add_term(groups, 'I', text_of(generator, "grouping(%s)", keys));
	if (chance(generator, 30))
		return text_of(generator, " GROUP BY GROUPING SETS ((%s), %s, ())", keys, first);
	const char *kind = choose(generator, CHOICES("ROLLUP", "CUBE", "DISTINCT CUBE"));

	return text_of(generator, " GROUP BY %s (%s)%s", kind, keys,
		       chance(generator, 20) ? text_of(generator, ", %s", first) : "");
}

static void add_aggregate(struct generator *generator, const struct terms *rows, char type,
			  struct terms *groups)
{
	add_term(groups, type,
		 expand(generator, rows, choose(generator, kind_of(type)->aggregates), type,
			chance(generator, 30)));
}

static const char *plain_select(struct generator *generator, const char *types, bool is_small)
{
	struct terms rows = {0}, groups = {0};
	int joins = chance(generator, 30) ? 1 + chance(generator, 25) : 0;
	const char *rest = from_item(generator, &rows, is_small, joins), *targets = "";
	bool is_grouped = chance(generator, 55);

	if (chance(generator, 50))
		rest = text_of(generator, "%s WHERE %s", rest,
			       expression(generator, &rows, 'O', 2));
	if (is_grouped) {
		rest = text_of(generator, "%s%s", rest, group_by(generator, &rows, &groups));
		for (const char *type = types; *type; type++)
			if (!strchr(groups.types, *type) || chance(generator, 50))
				add_aggregate(generator, &rows, *type, &groups);
		add_aggregate(generator, &rows, 'B', &groups);
		if (chance(generator, 30))
			rest = text_of(generator, "%s HAVING %s", rest,
				       expression(generator, &groups, 'O', 2));
	}
	for (size_t i = 0; types[i]; i++) {
		const char *value = expression(generator, is_grouped ? &groups : &rows, types[i],
					       (int)below(generator, 3));

		targets =
			append(generator, targets, text_of(generator, "%s AS c%zu", value, i + 1));
	}
	return text_of(generator, "SELECT %s%s FROM %s", chance(generator, 20) ? "DISTINCT " : "",
		       targets, rest);
}

static const char *order_by(struct generator *generator, size_t width)
{
	size_t start = below(generator, width);
	const char *keys = "";

	for (size_t i = 0; i < width; i++) {
		const char *prefix = chance(generator, 50) ? "c" : "";
		const char *direction = choose(
			generator, CHOICES("", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"));

		keys = append(
			generator, keys,
			text_of(generator, "%s%zu%s", prefix, (start + i) % width + 1, direction));
	}
	return keys;
}

static const char *query(struct generator *generator, const char *types, bool is_small)
{
	const char *text;

	if (--generator->queries_left > 0 && chance(generator, 18)) {
		const char *left = query(generator, types, is_small);
		const char *operation =
			choose(generator, CHOICES("UNION", "UNION ALL", "UNION ALL", "INTERSECT",
						  "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"));

		text = text_of(generator, "(%s) %s (%s)", left, operation,
			       query(generator, types, is_small));
	} else {
		text = plain_select(generator, types, is_small);
	}
	if (!is_small && chance(generator, 65))
		return text;
	text = text_of(generator, "%s ORDER BY %s", text, order_by(generator, strlen(types)));
	if (is_small || chance(generator, 60))
		text = text_of(generator, "%s LIMIT %u", text, below(generator, 12));
	return chance(generator, 15) ? text_of(generator, "%s OFFSET %u", text, below(generator, 4))
				     : text;
}

char *generate_query(uint64_t seed)
{
	struct generator generator = {.seed = random_mix(seed), .queries_left = 5};
	const char *with = "";

	if (chance(&generator, 15)) {
		const char *types = some_types(&generator, 4);

		with = text_of(&generator, "WITH w AS (%s) ", query(&generator, types, true));
		generator.common_types = types;
	}
	const char *types = some_types(&generator, 1 + below(&generator, 4));
	char *text = g_strconcat(with, query(&generator, types, false), NULL);

	arena_free(&generator.arena);
	return text;
}
