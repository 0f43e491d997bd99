#include <glib.h>

#include "tests/support/test.h"
#include "tools/cli/excerpt.h"
#include "tools/cli/printer.h"

static const struct value_case {
	const char *name;
	enum type type;
	const char *value;
	const char *table; /* the rule and the row, in a column named v that another follows */
	const char *csv;
	const char *json;
} value_cases[] = {
	{"a number is a number", TYPE_INT8, "-12", "-----+---\n -12 | x", "-12", "-12"},
	{"NULL is blank", TYPE_INT4, NULL, "---+---\n   | x", "", "null"},
	{"empty text is not NULL", TYPE_TEXT, "", "---+---\n   | x", "", "\"\""},
	{"digits in text stay text", TYPE_TEXT, "7", "---+---\n 7 | x", "7", "\"7\""},
	{"a boolean is true in JSON", TYPE_BOOL, "t", "---+---\n t | x", "t", "true"},
	{"JSON has no NaN", TYPE_FLOAT8, "NaN", "-----+---\n NaN | x", "NaN", "\"NaN\""},
	{"quotes and commas are quoted", TYPE_TEXT, "\",", "----+---\n \", | x", "\"\"\",\"",
	 "\"\\\",\""},
	{"the end of COPY's data is quoted", TYPE_TEXT, "\\.", "----+---\n \\. | x", "\"\\.\"",
	 "\"\\\\.\""},
	{"a newline keeps to one line", TYPE_TEXT, "a\nb", "------+---\n a\\nb | x", "\"a\nb\"",
	 "\"a\\nb\""},
	{"an escape cannot drive the terminal", TYPE_TEXT, "\033c", "-------+---\n \\x1Bc | x",
	 "\033c", "\"\\u001bc\""},
	{"nor can a C1 control", TYPE_TEXT, "\xc2\x9b", "--------+---\n \\u009B | x", "\xc2\x9b",
	 "\"\\u009b\""},
	{"wide characters take two columns", TYPE_TEXT, "日本", "------+---\n 日本 | x", "日本",
	 "\"日本\""},
	{"a combining mark takes none", TYPE_TEXT, "e\u0301", "---+---\n e\u0301 | x", "e\u0301",
	 "\"e\u0301\""},
};

struct capture {
	struct printer *printer;
	FILE *file;
	char *text;
	size_t size;
};

static void capture_begin(struct capture *capture, enum format format, const char *first_name,
			  enum type type)
{
	capture->file = open_memstream(&capture->text, &capture->size);
	capture->printer = printer_create(format, capture->file);
	printer_begin(capture->printer, (struct column[]){{first_name, type}, {"w", TYPE_TEXT}}, 2);
}

static void capture_add(struct capture *capture, const char *value)
{
	struct span row[] = {{value, value ? strlen(value) : 0}, {"x", 1}};
	struct error err;

	assert_ok(printer_add_row(capture->printer, row, &err), &err);
}

static char *capture_end(struct capture *capture, int rc)
{
	struct error err;

	assert_int_equal(printer_end(capture->printer, rc, &err), rc);
	printer_free(capture->printer);
	fclose(capture->file);
	return capture->text;
}

static char *print_value(enum format format, const struct value_case *row)
{
	struct capture capture;

	capture_begin(&capture, format, "v", row->type);
	capture_add(&capture, row->value);
	return capture_end(&capture, 0);
}

static void test_value(void **state)
{
	const struct value_case *row = *state;
	g_autofree char *table = print_value(FORMAT_TABLE, row);
	g_autofree char *csv = print_value(FORMAT_CSV, row);
	g_autofree char *json = print_value(FORMAT_JSON, row);
	g_autofree char *expected_table = g_strdup_printf("\n%s\n(1 row)\n\n", row->table);
	g_autofree char *expected_csv = g_strdup_printf("v,w\n%s,x\n", row->csv);
	g_autofree char *expected_json = g_strdup_printf("{\"v\":%s,\"w\":\"x\"}\n", row->json);

	assert_string_equal(strchr(table, '\n'), expected_table);
	assert_string_equal(csv, expected_csv);
	assert_string_equal(json, expected_json);
}

static void repeated_names_get_keys_of_their_own(void **state)
{
	struct capture capture;

	(void)state;
	capture_begin(&capture, FORMAT_JSON, "w", TYPE_INT4);
	capture_add(&capture, "1");

	g_autofree char *json = capture_end(&capture, 0);

	assert_string_equal(json, "{\"w\":1,\"w_2\":\"x\"}\n");
}

static void a_failed_result_is_not_shown_as_whole(void **state)
{
	struct capture capture;

	(void)state;
	capture_begin(&capture, FORMAT_TABLE, "count", TYPE_INT4);
	capture_add(&capture, "1");

	g_autofree char *table = capture_end(&capture, -EINVAL);

	assert_string_equal(table, " count | w\n-------+---\n     1 | x\n");
	capture_begin(&capture, FORMAT_CSV, "v", TYPE_INT4);

	g_autofree char *csv = capture_end(&capture, -EINVAL);

	assert_string_equal(csv, "");
}

static void a_long_table_streams_and_widens(void **state)
{
	struct capture capture = {0};
	size_t rows = 0;

	(void)state;
	capture_begin(&capture, FORMAT_TABLE, "v", TYPE_INT4);
	for (; capture.size == 0; rows++) {
		assert_in_range(rows, 0, 200000);
		capture_add(&capture, "1");
	}
	capture_add(&capture, "123");

	g_autofree char *table = capture_end(&capture, 0);
	g_autofree char *end =
		g_strdup_printf(" 1 | x\n  v  | w\n-----+---\n 123 | x\n(%zu rows)\n\n", rows + 1);

	assert_true(g_str_has_suffix(table, end));
	assert_int_equal(strlen(table), (rows + 1) * strlen(" 1 | x\n") + 1 + strlen(end));
}

#define TEN "0123456789"
#define FIFTY TEN TEN TEN TEN TEN

static const struct excerpt_case {
	const char *name;
	const char *sql;
	size_t offset;
	const char *excerpt;
} excerpt_cases[] = {
	{"the caret is under the place", "a\n\t日 b\nc", 7, "LINE 6:  日 b\n            ^"},
	{"the place may be the end", "ab", 9, "LINE 5: ab\n          ^"},
	{"a long line is cut", "x" FIFTY FIFTY "y", 51,
	 "LINE 5: ..." FIFTY FIFTY "...\n"
	 "                                                             ^"},
};

static void test_excerpt(void **state)
{
	const struct excerpt_case *row = *state;
	struct buffer text = {0};

	excerpt_append(&text, row->sql, row->offset, 5);
	assert_string_equal(text.data, row->excerpt);
	buffer_free(&text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(repeated_names_get_keys_of_their_own),
		cmocka_unit_test(a_failed_result_is_not_shown_as_whole),
		cmocka_unit_test(a_long_table_streams_and_widens),
	};

	return run_cases(value_cases, test_value) + run_cases(excerpt_cases, test_excerpt) +
	       cmocka_run_group_tests(tests, NULL, NULL);
}
