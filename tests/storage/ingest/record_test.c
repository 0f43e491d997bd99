/* The vector paths against a reader that takes one byte at a time, on seeded text. */
#include "storage/ingest/record.h"

#include <glib.h>

#include "tests/support/test.h"
#include "weir/storage/base/random.h"

static const struct syntax_case {
	const char *name;
	enum syntax syntax;
	const char *stray; /* what now and then comes where it should not */
} syntax_cases[] = {
	{"quotes around fields", SYNTAX_SAVED_CSV, ""},
	{"quotes within a saved file's fields", SYNTAX_SAVED_CSV, "x\""},
	{"quotes within COPY's fields", SYNTAX_COPY_CSV, "x\",\n\""},
};

static void make_text(const struct syntax_case *test, uint64_t *seed, GString *text)
{
	static const char *const inside[] = {"a", "bcd", "efghijklmnopq", ",", "\"\"", "\n"};

	g_string_truncate(text, 0);
	while (text->len < 1000) {
		bool quoted = random_below(seed, 2);
		size_t kinds = quoted ? 4 + random_below(seed, 3) : 3;

		g_string_append(text, quoted ? "\"" : random_below(seed, 40) ? "" : test->stray);
		for (uint64_t count = random_below(seed, 4); count > 0; count--)
			g_string_append(text, inside[random_below(seed, kinds)]);
		g_string_append(text, quoted ? "\"" : "");
		g_string_append_c(text, random_below(seed, 6) ? ',' : '\n');
	}
	text->str[text->len - 1] = '\n';
}

/* Describes a record as its fields, each followed by Q if it was quoted and by U if not. */
static const char *read_slowly(enum syntax syntax, const char *at, GString *fields)
{
	bool inside = false;
	bool quoted = false;

	for (const char *start = at;; at++) {
		if (inside && at[0] == '"' && at[1] == '"') {
			g_string_append_c(fields, *at++);
		} else if (*at == '"' && (inside || at == start || syntax == SYNTAX_COPY_CSV)) {
			inside = !inside;
			quoted = true;
		} else if (!inside && (*at == ',' || *at == '\n')) {
			g_string_append_c(fields, quoted ? 'Q' : 'U');
			quoted = false;
			start = at + 1;
			if (*at == '\n')
				return start;
		} else {
			g_string_append_c(fields, *at);
		}
	}
}

/* Returns where the next record starts. */
static const char *check_record(struct record *record, const struct dialect *dialect,
				const char *at, const char *end)
{
	g_autoptr(GString) wanted = g_string_new("");
	g_autoptr(GString) got = g_string_new("");
	const char *next = read_slowly(dialect->syntax, at, wanted);

	assert_ptr_equal(record_end(dialect, at, end), next);
	assert_null(record_end(dialect, at, next - 1));
	assert_ptr_equal(record_read(record, dialect, at, end), next);
	assert_null(record->fault);
	for (const struct field *field = record->fields;
	     field < record->fields + record->field_count; field++)
		g_string_append_printf(got, "%.*s%c", (int)field->size, field->text,
				       field->quoted ? 'Q' : 'U');
	assert_string_equal(got->str, wanted->str);
	return next;
}

static void records_are_found_and_split(void **state)
{
	const struct syntax_case *test = *state;
	const struct dialect dialect = {test->syntax, ',', '"', '"', '\n'};
	GString *text = g_string_sized_new(2000);
	struct record record;
	uint64_t seed = 9;
	size_t skipped = 0;

	record_init(&record, NULL, 1000);
	for (int round = 0; round < 1000; round++) {
		make_text(test, &seed, text);

		const char *end = text->str + text->len;
		const char *boundary = record_skip_many(&dialect, text->str, end);
		bool met = boundary == end;

		for (const char *at = text->str; at < end;
		     at = check_record(&record, &dialect, at, end))
			met |= at == boundary;
		assert_true(met);
		skipped += (size_t)(boundary - text->str);
	}
	assert_true(skipped > 300000);
	record_free(&record);
	g_string_free(text, true);
}

int main(void)
{
	return run_cases(syntax_cases, records_are_found_and_split);
}
