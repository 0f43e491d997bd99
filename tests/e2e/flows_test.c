/* Flow files through weir load and read_flows(). */
#include <glib.h>
#include <unistd.h>

#include "tests/e2e/harness.h"

#define SAMPLES "../shared/samples/"
#define COUNTS "SELECT count(*), count(DISTINCT src_ip), count(DISTINCT dst_ip) FROM "

static struct target *embedded;
static struct target *cluster;

/* Runs a script in the target's folder. `load` and `sql` are the commands for the target, and
 * `conn [FIRST] LAST` writes a Zeek log of flows with those numbers. */
static void run_script(const struct target *target, const char *script, int status,
		       const char *said)
{
	g_autofree char *whole = g_strconcat(
		"cd \"$1\"; target=$2; load() { \"$0\" load \"$target\" \"$@\"; };"
		"sql() { \"$0\" sql \"$target\" --format csv -c \"$1\" | tail -n +2 >&2; };"
		"conn() { printf '#fields\\tts\\tid.orig_h\\tid.resp_h\\torig_pkts\\n';"
		" seq -f '1767225600\t10.0.0.1\t10.0.0.2\t%.0f' \"$@\"; };",
		script, NULL);
	struct outcome outcome = process_run(
		ARGUMENTS("sh", "-ec", whole, weir_program(), target->folder, target->argument),
		NULL);

	assert_status(&outcome, status);
	if (!strstr(outcome.errors, said))
		fail_msg("wanted \"%s\" in: %s", said, outcome.errors);
	outcome_free(&outcome);
}

static const struct load_case {
	const char *name;
	const char *script;
	int status;
	const char *said;
	int64_t rows; /* in t afterwards */
} load_cases[] = {
	{"a folder, with another kind of log in it",
	 "mkdir logs; conn 1 >logs/conn.log; conn 2 3 | gzip >logs/a.gz; conn 4 6 | zstd >logs/b;"
	 "printf '#fields\\tts\\tid.orig_h\\tid.resp_h\\tquery\\n1\\t::1\\t::2\\tx\\n' "
	 ">logs/dns.log; load t logs",
	 0, "logs/dns.log: skipped", 6},
	{"the same content, renamed and compressed",
	 "conn 2 >a; gzip <a >b; conn 3 5 >c; load t a; load t b c", 0,
	 "b: skipped, since its content is already in t, from a", 5},
	{"the same content twice in one load", "conn 2 >a; load t a a", 0, "a: skipped", 2},
	{"the same content through a pipe", "conn 9000 | load t -; conn 9000 | gzip | load t -", 0,
	 "standard input: skipped", 9000},
	{"a log that has grown",
	 "conn 90000 | load t -; conn 90001 | load t -; conn 190000 | load t -", 0,
	 "so only the rest is loaded", 190000},
	{"a short log that has grown and been rotated",
	 "conn 2 >a; load t a; conn 3 >a; load t a; conn 9000 | gzip >b; load t b a", 0,
	 "b: its first 134 bytes are already in t, from a", 9000},
	{"a log and its growth in one load", "conn 2 >a; conn 5 >b; load t a b", 0, "loaded 5 rows",
	 5},
	{"growth under a later header",
	 "other() { printf '#fields\\torig_pkts\\tid.resp_h\\tid.orig_h\\tts\\n';"
	 " seq -f '%.0f\t::1\t::2\t1767225600' $1; };"
	 "{ conn 2; other 2; } | load t -; { conn 2; other 3; conn 1; } | load t -",
	 0, "loaded 2 rows", 6},
	{"growth of a file with a mark, quoted line ends and no last one",
	 "printf '\\357\\273\\277sep=;\\r\\nn;s\\r\\n1;\"a\\r\\nb\"' >a; load t a; printf "
	 "'\\r\\n2;c\\r\\n' >>a; load t a",
	 0, "loaded 1 row", 2},
	{"a bad row after the growth has its own line",
	 "conn 3 | load t -; { conn 4; echo x; } | load t -", 1, "line 6", 3},
	{"a log that was loaded in mid-line",
	 "conn 12 | head -c -2 >a; load t a; conn 13 >a; load t a", 1,
	 "while line 13 was half written", 12},
	{"a log that was changed", "conn 9000 | load t -; conn 9001 | sed 8000d | load t -", 1,
	 "its new rows cannot be told from the others", 9000},
	{"an older state of a log",
	 "conn 9000 | load t -; conn 9002 | load t -; conn 9001 | load t -", 1,
	 "its new rows cannot be told from the others", 9002},
	{"an older state of a short log", "conn 2 | load t -; conn 5 | load t -; conn 3 | load t -",
	 1, "its new rows cannot be told from the others", 5},
	{"a log that grew by no row, and then by some",
	 "conn 9000 >a; load t a; echo '#close' >>a; load t a; conn 9001 9002 >>a; load t a", 0,
	 "loaded 2 rows", 9002},
	{"a long log whose first row comes late",
	 "conn 1 | load t -; { conn 0; seq -f '#%.0f' 20000; } >a; load t a; conn 2 3 >>a; load t "
	 "a",
	 0, "loaded 2 rows", 3},
	{"logs that start with a loaded header",
	 "conn 0 | load t -; conn 2 | load t -; conn 3 5 | load t -", 0, "loaded 3 rows", 5},
	{"growth in another encoding",
	 "conn 2 | iconv -t utf-16 | load t -; conn 3 | iconv -t utf-16 | load t -", 1,
	 "text that is not UTF-8 cannot be read alone", 2},
	{"a capture that has grown",
	 "zeros() { head -c $1 /dev/zero; };"
	 "packet() { zeros 8; printf '\\24\\0\\0\\0\\24\\0\\0\\0E\\0\\0\\24\\0\\0\\0\\0@\\375'; "
	 "zeros 10; };"
	 "{ printf '\\324\\303\\262\\241\\2\\0\\4\\0'; zeros 8; printf '\\0\\1\\0\\0e\\0\\0\\0'; "
	 "packet; } >a;"
	 " load t a; packet >>a; load t a",
	 1, "the new rows of a capture cannot be read alone", 1},
	{"a bare header is no file's start",
	 "conn 1 >a; conn 0 | iconv -t utf-16 >b; conn 3 | iconv -t utf-16 >c; load t a b; load t "
	 "c",
	 0, "loaded 3 rows", 4},
	{"loads of one log's growth at once",
	 "conn 1 | load t -; conn 50000 >a; conn 50001 >b; load t a & one=$!; load t b || :;"
	 " wait $one || :; load t b",
	 0, "", 50001},
	{"the first loads of a log's two states at once",
	 "conn 7 7 | load t -; { conn 50000; conn 50001 | load t -; } | load t -", 1,
	 "has changed meanwhile", 50002},
	{"a forced load", "conn 2 >a; load t a; load t a a --force; load t a", 0, "a: skipped", 6},
	{"a table that is made again", "conn 2 >a; load t a; sql 'DROP TABLE t'; load t a", 0,
	 "loaded 2 rows", 2},
	{"a failed load is not remembered",
	 "conn 1 | load t -; conn 2 3 >a; echo x >b; load t a b || load t a", 0, "loaded 2 rows",
	 3},
	{"loads of one file at once",
	 "conn 1 | load t -; conn 50000 >a; load t a & one=$!; load t a; wait $one", 0, "skipped",
	 50000},
	{"a cut gzip", "conn 1 | load t -; conn 9000 | gzip | head -c -1 | load t - --max-errors 9",
	 1, "is cut short", 1},
	{"rejects can be mended and loaded",
	 "conn 3 | sed '3s/10.0.0.2/x/' | load t - --max-errors 1 --rejects r; sed 's/\tx/\t::1/' "
	 "r | load t -",
	 0, "line 3, column dst_ip", 3},
	{"formats share a table",
	 "conn 1 | load t -; printf 'sIP|dIP|sen|\\n::1|::2|S0|\\n' | load t -", 0,
	 "has no column for: sensor", 2},
};

static void check_load(const struct target *target, const struct load_case *test)
{
	run_script(target, test->script, test->status, test->said);

	g_autofree char *rows = g_strdup_printf("%" PRId64 "\n", test->rows);

	assert_rows(target, "SELECT count(*) FROM t; DROP TABLE t", rows);
}

static void a_load_adds_each_content_once(void **state)
{
	const struct load_case *test = *state;

	if (strstr(test->script, "zstd"))
		need_program("zstd");
	check_load(embedded, test);
	check_load(cluster, test);
}

static const struct query_case {
	const char *name;
	const char *script;
	const char *said;
} query_cases[] = {
	{"a pattern",
	 "conn 2 >q.1; conn 3 | gzip >q.2; sql \"SELECT count(*), sum(f.packets) FROM "
	 "read_flows('q.*') f\"",
	 "5,9\n"},
	{"two calls and a table",
	 "conn 2 >x; conn 3 >y; sql \"CREATE TABLE u AS SELECT * FROM read_flows('y');"
	 " SELECT packets FROM u EXCEPT SELECT packets FROM read_flows('x'); DROP TABLE u\"",
	 "\n3\n"},
	{"subqueries over other files differ",
	 "conn 2 >x; conn 3 >y;"
	 " sql \"SELECT (SELECT count(*) FROM read_flows('x')), (SELECT count(*) FROM "
	 "read_flows('y'))\"",
	 "2,3\n"},
	{"nothing is left",
	 "conn 2 >x; sql \"SELECT 1 FROM read_flows('x')\"; echo left $(ls */segments) . >&2",
	 "left ."},
	{"no match", "sql \"SELECT * FROM read_flows('none*')\"", "no file matches none*"},
	{"a bad row", "{ conn 2; echo x; } >x; sql \"SELECT count(*) FROM read_flows('x')\"",
	 "x, line 4"},
	{"a pattern that is no constant", "sql \"SELECT * FROM read_flows(NULL)\"", "one constant"},
};

static void read_flows_queries_files(void **state)
{
	const struct query_case *test = *state;

	run_script(embedded, test->script, 0, test->said);
}

static void a_server_reads_no_files(void **state)
{
	g_autofree char *sql =
		g_strdup_printf("SELECT * FROM read_flows('%s/own')", cluster->folder);

	(void)state;
	run_script(cluster, "conn 1 >own", 0, "");
	assert_refused(cluster, sql, "embedded only");
}

static const struct sample {
	const char *name;
	const char *counts;
} samples[] = {
	{"zeek-tsv-slips-mixed-conn.log", "141,27,54\n"},
	{"zeek-json-rita-all-fields-conn.json", "29,8,19\n"},
	{"argus-binetflow-slips-mixed-tabs.binetflow", "300,5,26\n"},
	{"suricata-eve-slips-flows.json", "2614,747,10\n"},
	{"nfdump-csv-nat-router-2023.csv", "3018,413,417\n"},
	{"silk-rwcut-cert-readme-pipe.txt", "9,3,1\n"},
	{"netflow-v5-akvorado-nfv5.pcap", "29,28,28\n"},
	{"netflow-v9-akvorado-data-and-templates.pcap", "21,15,18\n"},
	{"ipfix-cisco.pcap", "12,12,3\n"},
	{"packet-pcap-ipfixprobe-vlan.pcap", "6,2,2\n"},
};

static void a_public_sample_gives_its_counts(void **state)
{
	const struct sample *sample = *state;
	g_autofree char *sql = g_strdup_printf(COUNTS "read_flows('" SAMPLES "%s')", sample->name);

	if (access(SAMPLES, R_OK) < 0) {
		print_message("skipped: " SAMPLES " is not there\n");
		skip();
	}
	assert_rows(embedded, sql, sample->counts);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(a_server_reads_no_files)};

	embedded = target_open_embedded();
	cluster = target_open_cluster(1, NULL);

	int failures = run_cases(load_cases, a_load_adds_each_content_once) +
		       run_cases(query_cases, read_flows_queries_files) +
		       run_cases(samples, a_public_sample_gives_its_counts) +
		       cmocka_run_group_tests(tests, NULL, NULL);

	target_close(cluster);
	target_close(embedded);
	return failures;
}
