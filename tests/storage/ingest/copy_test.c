#include "tests/storage/ingest/rig.h"
#include "weir/storage/segment/codec.h"

static const struct table_column columns[] = {
	{"n", TYPE_INT2, -1, true},
	{"s", TYPE_VARCHAR, 4 + 20},
};

static const struct copy_field reversed[] = {{1}, {0}};
static const struct copy_field force_null[] = {{0}, {1, .force_null = true}};
static const struct copy_field force_not_null[] = {{0}, {1, .force_not_null = true}};

static const struct copy_case {
	const char *name;
	struct copy_options options;
	const char *input;
	const char *expected;
} copy_cases[] = {
	{"no data", {COPY_TEXT}, "", ""},
	{"text", {COPY_TEXT}, "1\ta\n2\t\\N\n3\t\n4\t\\\\N", "1|a\n2|~\n3|\n4|\\N\n"},
	{"escapes", {COPY_TEXT}, "1\t\\t\\101\\x42\\xg\\q\\\n\\\t\n", "1|\tABxgq\n\t\n"},
	{"a last backslash", {COPY_TEXT}, "1\ta\\", "1|a\n"},
	{"the end marker", {COPY_TEXT}, "1\ta\n\\.\nanything\n", "1|a\n"},
	{"a quoted end marker", {COPY_CSV}, "1,\"\n\\.\n\"\r\n\\.\r\n", "1|\n\\.\n\n"},
	{"quotes",
	 {COPY_CSV},
	 "1,\"a,\"\"b\"\n\"2\",x\"y,\"z\n3,\n4,\"\"\n",
	 "1|a,\"b\n2|xy,z\n3|~\n4|\n"},
	{"spaces are data", {COPY_CSV}, "1, a \n", "1| a \n"},
	{"other characters",
	 {COPY_CSV, 0, ';', '\'', '\\', "nil"},
	 "1;'a\\'\\\\\\b'\n2;nil\n3;'nil'\n",
	 "1|a'\\\\b\n2|~\n3|nil\n"},
	{"a null marker of digits", {COPY_CSV, .null = "0"}, "0,a\n", "!violates not-null"},
	{"carriage returns alone", {COPY_CSV}, "1,a\r2,\"\n\"\r", "1|a\n2|\n\n"},
	{"a column list", {COPY_CSV, .field_count = 2, reversed}, "a,1\n", "1|a\n"},
	{"an unlisted column is NULL", {COPY_CSV, .field_count = 1, force_null}, "1\n", "1|~\n"},
	{"force_null", {COPY_CSV, .field_count = 2, force_null}, "1,\"\"\n", "1|~\n"},
	{"force_not_null", {COPY_CSV, .field_count = 2, force_not_null}, "1,\n", "1|\n"},
	{"a skipped header",
	 {COPY_CSV, COPY_HEADER_SKIP},
	 "\"x\ny\"\n1,a\nb,b\n",
	 "!COPY t, line 4, column n"},
	{"a matching header", {COPY_CSV, COPY_HEADER_MATCH}, "n,s\n1,a\n", "1|a\n"},
	{"a wrong header", {COPY_CSV, COPY_HEADER_MATCH}, "n,S\n", "!got \"S\", expected \"s\""},
	{"a short row", {COPY_CSV}, "1,a\n2\n", "!line 2: missing data for column \"s\""},
	{"a long row", {COPY_CSV}, "1,a,\n", "!line 1: extra data"},
	{"an open quote", {COPY_CSV}, "1,a\n2,\"b\n3,c\n", "!line 2: a quote is opened"},
	{"a stray return", {COPY_CSV}, "1,a\n2,b\rc\n", "!line 2: unquoted carriage return"},
	{"a number too large", {COPY_CSV}, "32768,a\n", "!out of range for type smallint"},
	{"text too long", {COPY_CSV}, "1,123456789012345678901\n", "!too long"},
	{"an escaped NUL", {COPY_TEXT}, "1\t\\0\n", "!invalid byte sequence"},
	{"a quote in text", {COPY_TEXT, .quote = '\''}, "", "!only in CSV mode"},
	{"a delimiter that is the quote", {COPY_CSV, .delimiter = '"'}, "", "!must be different"},
};

static int copy(struct rig *rig, const struct copy_options *options)
{
	uint64_t rows;

	return ingest_copy(&rig->job, &rig->source, options, NULL, &rig->target, &rows, &rig->err);
}

static void copy_reads(void **state)
{
	const struct copy_case *test = *state;
	struct rig rig;

	rig_open(&rig, (struct span){test->input, strlen(test->input)}, columns, COUNT_OF(columns));
	rig_expect(&rig, copy(&rig, &test->options), test->expected);
	rig_close(&rig);
}

static const struct stream_case {
	const char *name;
	struct table_column second; /* as the sender has it */
	uint8_t first_is_null;
	const char *text;
	int size_change;
	const char *expected;
} stream_cases[] = {
	{"a whole stream", {"s", TYPE_VARCHAR}, 0, "a long value", 0, "0|a long value\n"},
	{"a stream with no ending", {"s", TYPE_VARCHAR}, 0, "a", -4, "!cut short"},
	{"bytes after the ending", {"s", TYPE_VARCHAR}, 0, "a", 1, "!follows its ending"},
	{"another name", {"z", TYPE_VARCHAR}, 0, "a", 0, "!columns are not those"},
	{"another type", {"s", TYPE_TEXT}, 0, "a", 0, "!columns are not those"},
	{"a forbidden NULL", {"s", TYPE_VARCHAR}, 1, "a", 0, "!null in column \"n\""},
	{"a value past its modifier",
	 {"s", TYPE_VARCHAR},
	 0,
	 "123456789012345678901",
	 0,
	 "!too long"},
	{"an invalid value",
	 {"s", TYPE_VARCHAR},
	 0,
	 "not \xff UTF-8",
	 0,
	 "!invalid character varying"},
};

static void a_stream_of_batches_is_checked(void **state)
{
	const struct stream_case *test = *state;
	struct arena arena = {0};
	struct buffer bytes = {0};
	datum values[] = {0, datum_from_text(&arena, test->text, strlen(test->text))};
	struct vector vectors[] = {{TYPE_INT2, values, &test->first_is_null},
				   {TYPE_VARCHAR, values + 1}};
	struct rig rig;

	copy_weir_begin((struct table_column[]){columns[0], test->second}, 2, &bytes);
	batch_encode(&(struct batch){1, 2, vectors}, &bytes);
	copy_weir_end(&(struct buffer){0}, &bytes);
	buffer_append(&bytes, "x", 1);
	rig_open(&rig, (struct span){bytes.data, bytes.size - 1 + test->size_change}, columns, 2);
	rig_expect(&rig, copy(&rig, &(struct copy_options){COPY_WEIR}), test->expected);
	rig_close(&rig);
	buffer_free(&bytes);
	arena_free(&arena);
}

int main(void)
{
	return run_cases(copy_cases, copy_reads) +
	       run_cases(stream_cases, a_stream_of_batches_is_checked);
}
