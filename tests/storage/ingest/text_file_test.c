#include "storage/ingest/text_file.h"
#include "tests/storage/ingest/rig.h"
#include "weir/storage/base/random.h"
#include "weir/storage/types/value.h"

static const struct table_column columns[] = {
	{"src_ip", TYPE_INET, -1},
	{"n", TYPE_INT8, -1},
	{"note", TYPE_TEXT, -1},
};

struct reading {
	struct rig rig;
	struct file_listener listener;
	bool skips_bad_rows;
	GString *heard; /* the inferred types, notices and bad rows' messages */
};

static void notice(struct file_listener *listener, const char *message)
{
	g_string_append_printf(CONTAINER_OF(listener, struct reading, listener)->heard, "%s\n",
			       message);
}

static int reject(struct file_listener *listener, struct span header, struct span row,
		  struct error *err)
{
	(void)header, (void)row;
	notice(listener, err->message);
	return CONTAINER_OF(listener, struct reading, listener)->skips_bad_rows ? 0 : -EINVAL;
}

static void open_reading(struct reading *reading, struct span input)
{
	*reading = (struct reading){.listener = {notice, reject}, .heard = g_string_new("")};
	rig_open(&reading->rig, input, columns, COUNT_OF(columns));
}

static void close_reading(struct reading *reading)
{
	g_string_free(reading->heard, true);
	rig_close(&reading->rig);
}

static int infer_table(struct reading *reading, struct text_file *file, struct arena *arena)
{
	struct ingest_target *target = &reading->rig.target;
	struct table_column *inferred;

	TRY(text_file_infer(file, arena, &inferred, &target->column_count, &reading->rig.err));
	target->columns = inferred;
	for (size_t i = 0; i < target->column_count; i++)
		g_string_append_printf(reading->heard, "%s %s;", inferred[i].name,
				       type_short_name(inferred[i].type));
	return 0;
}

static int read_file(struct reading *reading, const struct file_options *options, bool infers)
{
	struct rig *rig = &reading->rig;
	struct arena arena = {0};
	struct text_file *file;

	TRY(text_file_open(&rig->job, &rig->source, "f.csv", options, &reading->listener, &file,
			   &rig->err));

	int rc = infers ? infer_table(reading, file, &arena) : 0;

	if (rc == 0)
		rc = text_file_read(file, &rig->target, &rig->err);
	text_file_close(file);
	arena_free(&arena);
	return rc;
}

struct file_case {
	const char *name;
	struct span input;
	const char *expected;
	const char *heard; /* a part of it */
	struct file_options options;
};

static void check_file(const struct file_case *test, bool infers)
{
	struct reading reading;

	open_reading(&reading, test->input);
	rig_expect(&reading.rig, read_file(&reading, &test->options, infers), test->expected);
	if (test->heard && !strstr(reading.heard->str, test->heard))
		fail_msg("wanted to hear \"%s\" in: %s", test->heard, reading.heard->str);
	close_reading(&reading);
}

#define HEADER "src_ip,n,note\n"
#define ROW "1.2.3.4,5,é\n"
#define CLEAN "1.2.3.4|5|é\n"

/* These give the same whether or not the table exists. */
static const struct file_case saved_cases[] = {
	{"a clean file", BYTES(HEADER ROW), CLEAN},
	{"a header alone", BYTES("src_ip,n,note"), ""},
	{"a byte-order mark", BYTES("\xef\xbb\xbf" HEADER ROW), CLEAN},
	{"UTF-16 with a mark",
	 BYTES("\xfe\xff\0s\0r\0c\0_\0i\0p\0,\0n\0,\0n\0o\0t\0e\0\n\0:\0:\0,\0,\0\xe9"),
	 "::|~|é\n"},
	{"a named encoding", BYTES(HEADER "1.2.3.4,5,\xe9\n"), CLEAN, .options.encoding = "latin1"},
	{"CRLF and no last newline", BYTES("src_ip,n,note\r\n1.2.3.4,5,é"), CLEAN},
	{"carriage returns alone", BYTES("src_ip,n,note\r1.2.3.4,5,é\r"), CLEAN},
	{"semicolons", BYTES("src_ip;n;note\n1.2.3.4;5;a,b\n"), "1.2.3.4|5|a,b\n"},
	{"tabs", BYTES("src_ip\tn\tnote\n1.2.3.4\t\té\n"), "1.2.3.4|~|é\n"},
	{"a separator line", BYTES("sep=^\r\nsrc_ip^n^note\r\n1.2.3.4^5^é\r\n"), CLEAN},
	{"header case and padding",
	 BYTES(" Src IP , N,\"Note\"\n 1.2.3.4 ,\t5, \"é\" \n1.2.3.4, 5, é \n"), CLEAN CLEAN},
	{"text keeps its spaces under a tight header", BYTES(HEADER " ::1 , 5, a \n::1, , \n"),
	 "::1|5| a \n::1|~| \n"},
	{"empty rows", BYTES(HEADER "\n,,\n" ROW " \n"), CLEAN, "skipped 3 empty rows"},
	{"empty rows that are wanted", BYTES(HEADER "\n,,\n" ROW), "~|~|~\n" CLEAN,
	 .options.keep_empty_rows = true},
	{"a title", BYTES("Flows,,\n\n" HEADER ROW), CLEAN, "skipped 2 lines above the header"},
	{"trailing delimiters", BYTES("src_ip,n,note,\n1.2.3.4,5,é,,\n" ROW), CLEAN CLEAN},
	{"quotes", BYTES(HEADER "\"::1\",\"\",\"a,\"\"\r\nb \"\n::1,1,\"\"\n"),
	 "::1|~|a,\"\r\nb \n::1|1|\n"},
	{"a quote within a field is text", BYTES(HEADER "::1,1,5\" pipe\n::1,2,6\"\n"),
	 "::1|1|5\" pipe\n::1|2|6\"\n"},
	{"a marker for NULL", BYTES(HEADER "-,-,\"-\"\n" ROW), "~|~|-\n" CLEAN,
	 .options.null = "-"},
	{"a whole number with a point", BYTES(HEADER "1.2.3.4,5.0,é\n"), CLEAN},
	{"an empty file", BYTES(""), "!f.csv: there is no header"},
	{"no header", BYTES(ROW ROW), "!f.csv: there is no header"},
	{"a name twice", BYTES("src_ip,n,N\n"), "!names column \"n\" twice"},
	{"bzip2", BYTES("BZh91AY"), "!f.csv is compressed with bzip2"},
	{"UTF-16 with no mark", BYTES("n\0\n\0"), "!give its --encoding"},
	{"UTF-16 that is cut", BYTES("\xff\xfen\0\n"), "!f.csv is not valid UTF-16LE"},
	{"another encoding", BYTES(HEADER "::1,5,\xe9\n"), "!give the file's --encoding"},
	{"a bad value", BYTES(HEADER "::1,1,\"\n\"\n1.2.3.256,1,a\n"),
	 "!f.csv, line 4, column src_ip: invalid input syntax for type inet: \"1.2.3.256\""},
	{"a short row", BYTES(HEADER ROW "::1,1\n" ROW),
	 "!line 3: missing data for column \"note\""},
	{"a long row", BYTES(HEADER ROW "::1,1,a,b\n"), "!line 3: extra data"},
	{"an open quote", BYTES(HEADER "::1,1,\"a\n" ROW), "!line 2: a quote is opened"},
	{"text after a quote", BYTES(HEADER "::1,1,\"a\"b\n"), "!line 2: text follows"},
};

static void a_saved_file_reads_alike_into_any_table(void **state)
{
	check_file(*state, false);
	check_file(*state, true);
}

static const struct file_case existing_cases[] = {
	{"another order", BYTES("note,src_ip,n\né,1.2.3.4,5\n"), CLEAN},
	{"a missing column", BYTES("n\n5\n"), "~|5|~\n", "no field is named \"note\""},
	{"an extra field", BYTES("x," HEADER "0," ROW), CLEAN, "left out \"x\""},
	{"a misspelt name", BYTES("src_ip,n,nose\n" ROW), "!names \"nose\", which is not a column"},
	{"an unknown name that is allowed", BYTES("src_ip,n,nose\n" ROW), "1.2.3.4|5|~\n",
	 .options.skip_unknown_columns = true},
	{"a value under no name", BYTES("src_ip,n,note,\n::1,1,a,b\n"), "!field 4 has a value"},
	{"a fraction in an integer", BYTES("n\n5.50\n"), "!invalid input syntax for type bigint"},
};

static void fields_find_their_columns(void **state)
{
	check_file(*state, false);
}

static const struct file_case inferred_cases[] = {
	{"plain types",
	 BYTES("a,b,c,d,e,f\nTrue,-1,1e3,10.0.0.0/8,2026-01-02,2026-01-02T03:04:05+01\n"),
	 "t|-1|1000|10.0.0.0/8|2026-01-02|2026-01-02 02:04:05+00\n",
	 "a bool;b int8;c float8;d inet;e date;f timestamptz;"},
	{"nothing is lost to a type",
	 BYTES("a,b,c,d,e,f\n007,12345678901234567890,y,today,10/8,\n"),
	 "007|12345678901234567890|y|today|10/8|~\n",
	 "a text;b numeric;c text;d text;e text;f text;"},
	{"flow columns", BYTES("ts,proto,src_port,dst_ip\n2026-01-02,tcp,1,\n"),
	 "2026-01-02 00:00:00+00|tcp|1|~\n",
	 "ts timestamptz;proto text;src_port int4;dst_ip inet;"},
	{"one odd value is pointed out", BYTES("a\n1\nn/a\n2\n"), "1\nn/a\n2\n",
	 "text, not bigint, because it holds \"n/a\""},
	{"an unnamed column", BYTES(",a,b\n0,x,y\n"), "0|x|y\n", "column_1 int8;"},
	{"a doubtful date", BYTES("d\n01/02/2026\n"), "!give --date-order"},
	{"a date that settles the others", BYTES("d\n01/02/2026\n25/01/2026\n"),
	 "2026-02-01\n2026-01-25\n", "the day first"},
	{"dates of both orders", BYTES("d\n01/25/2026\n25/01/2026\n"), "!give --date-order"},
	{"day first", BYTES("d\n1.12.2026 10:00\n"), "2026-12-01 10:00:00+00\n",
	 .options.date_order = DATE_ORDER_DAY_FIRST},
	{"month first", BYTES("d\n1/12/2026\n"), "2026-01-12\n",
	 .options.date_order = DATE_ORDER_MONTH_FIRST},
	{"a doubtful comma", BYTES("a;b\n1,5;x\n"), "!give --decimal-comma"},
	{"a decimal comma", BYTES("a;b\n1,5;x\n"), "1.5|x\n", .options.decimal_comma = true},
	{"a point beside decimal commas", BYTES("a;b\n1,5;x\n1.234;y\n"), "!has a point",
	 .options.decimal_comma = true},
};

static void types_are_inferred(void **state)
{
	check_file(*state, true);
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Rows start with "::1|", which no note holds. */
static char *sort_rows(const char *rows)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	const char *end = rows + strlen(rows);

	for (const char *next; rows < end; rows = next) {
		next = memmem(rows + 1, (size_t)(end - rows - 1), "::1|", 4);
		next = next ? next : end;
		g_ptr_array_add(lines, g_strndup(rows, (size_t)(next - rows)));
	}
	g_ptr_array_sort(lines, compare_lines);
	g_ptr_array_add(lines, NULL);
	return g_strjoinv("", (char **)lines->pdata);
}

/* Some megabytes of notes that look like rows, with a bad row now and then. */
static void make_awkward_file(GString *input, GString *rows, GString *faults)
{
	static const char *const pieces[][2] = {
		{"\n", "\n"}, {"\"\"", "\""}, {"::1,7,x\n", "::1,7,x\n"}, {",", ","}};
	uint64_t seed = 5;

	for (unsigned row = 0, line = 2; input->len < 6 * MIB; row++, line++) {
		if (input->len > 2 * MIB && row % 3001 == 0) {
			g_string_append(input, "::1,x,a\n");
			g_string_append_printf(faults,
					       "f.csv, line %u, column n: invalid input syntax for "
					       "type bigint: \"x\"\n",
					       line);
			continue;
		}
		g_string_append_printf(input, "::1,%u,\"", row);
		g_string_append_printf(rows, "::1|%u|", row);
		for (uint64_t count = random_below(&seed, 60); count > 0; count--) {
			const char *const *piece = pieces[random_below(&seed, COUNT_OF(pieces))];

			g_string_append(input, piece[0]);
			g_string_append(rows, piece[1]);
			line += strchr(piece[0], '\n') != NULL;
		}
		g_string_append(input, "\"\n");
		g_string_append(rows, "\n");
	}
}

static void rows_and_faults_are_right_across_portions(void **state)
{
	g_autoptr(GString) input = g_string_new(HEADER);
	g_autoptr(GString) rows = g_string_new("");
	g_autoptr(GString) faults = g_string_new("");
	struct reading reading;

	(void)state;
	make_awkward_file(input, rows, faults);
	open_reading(&reading, (struct span){input->str, input->len});
	reading.skips_bad_rows = true;
	assert_ok(read_file(&reading, &(struct file_options){0}, false), &reading.rig.err);
	assert_string_equal(reading.heard->str, faults->str);

	g_autofree char *wanted = sort_rows(rows->str);
	g_autofree char *got = sort_rows(reading.rig.rows->str);

	assert_true(strcmp(got, wanted) == 0);
	close_reading(&reading);

	g_autofree char *first =
		g_strdup_printf("!%.*s", (int)strcspn(faults->str, "\n"), faults->str);

	check_file(&(struct file_case){"", {input->str, input->len}, first}, false);
}

static void an_endless_row_is_refused(void **state)
{
	g_autofree char *filler = g_strnfill(INGEST_ROW_SIZE_MAX, '\n');
	g_autofree char *input = g_strconcat(HEADER ROW "::1,1,\"", filler, NULL);

	(void)state;
	check_file(&(struct file_case){"", {input, strlen(input)}, "!line 3: the row is longer"},
		   false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_and_faults_are_right_across_portions),
		cmocka_unit_test(an_endless_row_is_refused),
	};

	return run_cases(saved_cases, a_saved_file_reads_alike_into_any_table) +
	       run_cases(existing_cases, fields_find_their_columns) +
	       run_cases(inferred_cases, types_are_inferred) +
	       cmocka_run_group_tests(tests, NULL, NULL);
}
