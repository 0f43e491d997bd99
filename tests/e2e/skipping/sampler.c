#include "tests/e2e/skipping/sampler.h"

#include "weir/storage/base/common.h"
#include "weir/storage/base/random.h"

/* Each column has so many ordinary values, and a stretch of rows draws on some of them. */
#define VALUE_COUNT 240
#define STRETCH_ROWS 11000

#define PICK(random, ...)                                                                          \
	((const char *const[]){__VA_ARGS__})[random_below(                                         \
		random, COUNT_OF(((const char *const[]){__VA_ARGS__})))]

static const struct kind {
	const char *name;
	const char *type;
	/* An ordinary value is the text of a number between these, in one of two forms. */
	const char *forms[2][2];
	int first;
	const char *oddities[8];
} kinds[] = {
	{"flag", "boolean", .oddities = {"t", "f"}},
	{"small", "smallint", {{"", ""}, {"", "0"}}, -120, {"-32768", "32767", "0"}},
	{"big",
	 "bigint",
	 {{"", ""}, {"", "0000000000"}},
	 -120,
	 {"-9223372036854775808", "9223372036854775807"}},
	{"single",
	 "real",
	 {{"", ".5"}, {"", ".1"}},
	 -120,
	 {"NaN", "-0", "0", "Infinity", "-Infinity"}},
	{"ratio",
	 "double precision",
	 {{"", ".25"}, {"", "e-3"}},
	 -60,
	 {"NaN", "-NaN", "-0", "0", "Infinity", "-Infinity"}},
	{"day", "date", {{"", "-01-01"}, {"", "-06-30"}}, 1900, {"infinity", "-infinity"}},
	{"ts",
	 "timestamptz",
	 {{"", "-01-01 00:00+00"}, {"", "-03-29 01:30+00"}},
	 1900,
	 {"infinity", "-infinity"}},
	{"word",
	 "text",
	 {{"w", ""}, {"a prefix that is very long ", ""}},
	 100,
	 {"", "a", "a prefix that is", "a prefix that i", "w100\u00e9", "\u00e9", "w_"}},
	{"name",
	 "varchar(40)",
	 {{"host-", ".example"}, {"host", ""}},
	 100,
	 {"host-", "host100 ", "h%"}},
	{"address",
	 "inet",
	 {{"10.1.", ".7"}, {"2001:db8::", ":1"}},
	 0,
	 {"0.0.0.0", "255.255.255.255", "::", "::1", "::ffff:10.1.5.7", "10.1.5.7/16",
	  "2001:db8::5:1/64", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"}},
	{"network",
	 "cidr",
	 {{"10.1.", ".0/24"}, {"2001:db8:", "::/48"}},
	 0,
	 {"0.0.0.0/0", "::/0", "10.0.0.0/8", "10.1.0.0/16", "10.1.5.7/32", "2001:db8::/32",
	  "::/127"}},
	{"amount",
	 "numeric",
	 {{"", ""}, {"", ".00"}},
	 -60,
	 {"NaN", "0.5", "-0.001", "1e30", "1000000000000000000000000000000.000001"}},
	{"span",
	 "interval",
	 {{"", " days"}, {"", " hours"}},
	 -60,
	 {"1 mon", "30 days", "0", "-1 year"}},
};

static const char *oddity(uint64_t *random, const struct kind *kind)
{
	size_t count = 1;

	while (count < COUNT_OF(kind->oddities) && kind->oddities[count])
		count++;
	return kind->oddities[random_below(random, count)];
}

static void put_ordinary(const struct kind *kind, size_t form, uint64_t number, GString *text)
{
	if (kind->forms[form][0])
		g_string_append_printf(text, "%s%d%s", kind->forms[form][0],
				       kind->first + (int)number, kind->forms[form][1]);
	else
		g_string_append(text, kind->oddities[number * 2 / VALUE_COUNT]);
}

void sampler_columns(GString *sql, gboolean with_types)
{
	g_string_append(sql, with_types ? "id int" : "id");
	for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
		g_string_append_printf(sql, ",%s%s%s", kind->name, with_types ? " " : "",
				       with_types ? kind->type : "");
}

/* How a column's values are drawn for a while. The odds are one in so many, or 0 for never. */
struct stretch {
	uint64_t first;
	uint64_t count;
	uint64_t form;
	uint64_t other_form_odds;
	uint64_t null_odds;
	uint64_t oddity_odds;
};

static struct stretch draw_stretch(uint64_t *random)
{
	static const uint64_t counts[] = {1, 3, 20, 20, VALUE_COUNT};
	static const uint64_t odds[] = {0, 0, 0, 0, 5000, 5000, 2, 1};
	struct stretch stretch = {.count = counts[random_below(random, COUNT_OF(counts))]};

	stretch.first = random_below(random, VALUE_COUNT - stretch.count + 1);
	stretch.form = random_below(random, 2);
	stretch.other_form_odds = odds[random_below(random, COUNT_OF(odds))];
	stretch.null_odds = odds[random_below(random, COUNT_OF(odds))];
	stretch.oddity_odds = odds[random_below(random, COUNT_OF(odds) - 1)];
	return stretch;
}

static bool happens(uint64_t *random, uint64_t odds)
{
	return odds && random_below(random, odds) == 0;
}

static void put_cell(uint64_t *random, const struct kind *kind, const struct stretch *stretch,
		     GString *csv)
{
	size_t form = stretch->form ^ happens(random, stretch->other_form_odds);

	g_string_append_c(csv, ',');
	if (happens(random, stretch->null_odds))
		return;
	if (happens(random, stretch->oddity_odds))
		g_string_append_printf(csv, "\"%s\"", oddity(random, kind));
	else
		put_ordinary(kind, form, stretch->first + random_below(random, stretch->count),
			     csv);
}

void sampler_rows(uint64_t *random, size_t first, size_t count, GString *csv)
{
	struct stretch stretches[COUNT_OF(kinds)];

	sampler_columns(csv, FALSE);
	for (size_t row = 0; row < count; row++) {
		g_string_append_printf(csv, "\n%zu", first + row);
		for (size_t i = 0; i < COUNT_OF(kinds); i++) {
			if (row % STRETCH_ROWS == 0)
				stretches[i] = draw_stretch(random);
			put_cell(random, &kinds[i], &stretches[i], csv);
		}
	}
	g_string_append_c(csv, '\n');
}

static void put_constant(uint64_t *random, const struct kind *kind, GString *sql)
{
	size_t form = random_below(random, 2);

	if (happens(random, 25)) {
		g_string_append_printf(sql, "NULL::%s", kind->type);
		return;
	}
	g_string_append_c(sql, '\'');
	if (happens(random, 3))
		g_string_append(sql, oddity(random, kind));
	else
		put_ordinary(kind, form, random_below(random, VALUE_COUNT), sql);
	g_string_append_printf(sql, "'::%s", kind->type);
}

/* A constant, or a scalar subquery that gives one. */
static void put_operand(uint64_t *random, const struct kind *kind, GString *sql)
{
	g_string_append(sql, happens(random, 5) ? "(SELECT " : "(");
	put_constant(random, kind, sql);
	g_string_append_c(sql, ')');
}

static void put_list(uint64_t *random, const struct kind *kind, const char *start, GString *sql)
{
	g_string_append(sql, start);
	for (size_t left = 1 + random_below(random, 4); left > 0; left--) {
		g_string_append_c(sql, '(');
		put_constant(random, kind, sql);
		g_string_append(sql, left > 1 ? "), " : "))");
	}
}

static const struct kind *kind_named(const char *name)
{
	const struct kind *kind = kinds;

	while (strcmp(kind->name, name) != 0)
		kind++;
	return kind;
}

static void put_pair(uint64_t *random, const char *column, const char *name,
		     const struct kind *kind, GString *sql)
{
	bool is_reversed = happens(random, 3);

	if (!is_reversed)
		g_string_append_printf(sql, "%s %s ", column, name);
	put_operand(random, kind, sql);
	if (is_reversed)
		g_string_append_printf(sql, " %s %s", name, column);
}

static void put_test(uint64_t *random, GString *sql)
{
	const struct kind *kind = &kinds[random_below(random, COUNT_OF(kinds))];
	const char *not = happens(random, 4) ? "NOT" : "";
	const char *comparison = PICK(random, "=", "=", "=", "<", "<=", ">", ">=", "<>",
				      "IS DISTINCT FROM", "IS NOT DISTINCT FROM");
	const char *containment = PICK(random, "<<=", "<<=", "<<", ">>=", ">>", "&&");
	const char *prefix = PICK(random, "w1%", "w_0%", "a prefix that is very long 2%", "host-1%",
				  "h\\%", "%0", "", "w\\_");

	switch (random_below(random, 12)) {
	case 0:
		g_string_append_printf(sql, "%s IS %s NULL", kind->name, not );
		break;
	case 1:
	case 2:
		g_string_append_printf(sql, "%s %s IN ", kind->name, not );
		put_list(random, kind, PICK(random, "(", "(VALUES "), sql);
		break;
	case 3:
	case 4:
		put_pair(random, PICK(random, "address", "network"), containment,
			 kind_named("network"), sql);
		break;
	case 5:
		g_string_append_printf(sql, "%s %s LIKE '%s'", PICK(random, "word", "name"), not,
				       prefix);
		break;
	case 6:
		put_pair(random, PICK(random, "small", "small + 1", "big", "single", "amount"),
			 comparison, kind_named(happens(random, 2) ? "small" : "ratio"), sql);
		break;
	case 7:
		put_pair(random, PICK(random, "ts::date", "ts", "date_trunc('year', ts)"),
			 comparison, kind_named("day"), sql);
		break;
	default:
		put_pair(random, kind->name, comparison, kind, sql);
	}
}

static void put_condition(uint64_t *random, unsigned depth, GString *sql)
{
	g_string_append(sql, happens(random, 5) ? "NOT (" : "(");
	if (depth == 0 || happens(random, 2)) {
		put_test(random, sql);
	} else {
		put_condition(random, depth - 1, sql);
		g_string_append(sql, PICK(random, " AND ", " OR "));
		put_condition(random, depth - 1, sql);
	}
	g_string_append_c(sql, ')');
}

void sampler_clauses(uint64_t *random, GString *sql)
{
	const struct kind *kind = &kinds[random_below(random, COUNT_OF(kinds))];
	bool joins = happens(random, 5);
	bool by_prefix = happens(random, 3);

	if (joins) {
		g_string_append(sql, PICK(random, " JOIN ", " JOIN ", " LEFT JOIN "));
		put_list(random, by_prefix ? kind_named("network") : kind, "(VALUES ", sql);
		g_string_append_printf(sql, " side (key) ON %s %s key",
				       by_prefix ? "address" : kind->name, by_prefix ? "<<=" : "=");
	}
	if (!joins || happens(random, 3)) {
		g_string_append(sql, " WHERE ");
		put_condition(random, 2, sql);
	}
}
