/* `weir sql` as scripts and people use it, embedded and through a server. */
#include <glib.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tests/e2e/harness.h"

#define PATIENCE_MS 60000
#define SIX(text) text text text text text text
#define ENDLESS "SELECT count(*) FROM n a, n b, n c, n d WHERE a.i + b.i + c.i + d.i < 0;"

static struct target *targets[2];

static const struct run_case {
	const char *name;
	const char *arguments[4];
	const char *input;
	int status;
	const char *output;
	const char *errors; /* * matches anything */
} invocations[] = {
	{"the default is a table",
	 {"-c", "SELECT 1 AS one, 'a' AS b"},
	 NULL,
	 0,
	 " one | b\n-----+---\n   1 | a\n(1 row)\n\n",
	 ""},
	{"JSON keeps types",
	 {"--format=json"},
	 "SELECT 1.50 a, true b, NULL::int c, '::1'::inet d, '1' e",
	 0,
	 "{\"a\":1.50,\"b\":true,\"c\":null,\"d\":\"::1\",\"e\":\"1\"}\n",
	 ""},
	{"only results go to standard output",
	 {"--format=csv", "--timing"},
	 "DROP TABLE IF EXISTS x; SELECT 1 a;",
	 0,
	 "a\n1\n",
	 "NOTICE:  *\nDROP TABLE\nTime: *.??? ms\nTime: *.??? ms\n"},
	{"statements run up to the first error",
	 {"--format=csv"},
	 "SELECT 1 a;\n\nSELECT 'é',\n 'é', nothing; SELECT 2;",
	 1,
	 "a\n1\n",
	 "ERROR:  42703: *\nLINE 4:  'é', nothing;\n              ^\n"},
	{"a query that fails at once prints no heading",
	 {"-c", "SELECT i / 0 FROM n"},
	 NULL,
	 1,
	 "",
	 "ERROR:  22012: division by zero\n"},
	{"a row's length is limited",
	 {NULL},
	 "SELECT " SIX("s,s,s,") "s FROM (SELECT repeat('x', 1000000) s FROM n LIMIT 1) t",
	 1,
	 "",
	 "ERROR:  54000: a row of the result*"},
	{"a comment left open is an error", {NULL}, "/* SELECT 1;", 1, "", "*unterminated*"},
	{"a script holds its COPY's data",
	 {NULL},
	 "CREATE TABLE c (a int);\nCOPY c FROM STDIN;\n5\n\\.\nCOPY c TO STDOUT;\nDROP TABLE c",
	 0,
	 "5\n",
	 "CREATE TABLE\nCOPY 1\nCOPY 1\nDROP TABLE\n"},
	{"with -c it comes from standard input",
	 {"-c", "CREATE TABLE c (a int); COPY c FROM STDIN", "-c",
	  "COPY c TO STDOUT; DROP TABLE c"},
	 "6\n7",
	 0,
	 "6\n7\n",
	 "*COPY 2*"},
	{"tables are listed and described",
	 {"--format=csv"},
	 "\\dt N*\n\\d n",
	 0,
	 "Schema,Name,Type\npublic,n,table\nColumn,Type,Nullable\ni,integer,\n",
	 ""},
	{"a name is only data", {NULL}, "\\d \"n'; --\"", 1, "", "*n'; --\" does not exist\n"},
	{"\\q ends a script", {NULL}, "\\q\nnonsense", 0, "", ""},
	{"an unknown command is an error", {NULL}, "\\! ls", 1, "", "*invalid command*"},
	{"a missing file is a failure",
	 {"-f", "missing.sql"},
	 NULL,
	 1,
	 "",
	 "*cannot open missing.sql*"},
	{"a folder is no script", {"-f", "/"}, NULL, 1, "", "*Is a directory*"},
	{"-c and -f exclude each other", {"-c", "", "-f", "-"}, NULL, 2, "", "*not both*"},
	{"so do two targets", {"--db=x"}, NULL, 2, "", "*one --db or one --connect*"},
	{"a format must be known", {"--format=xml"}, NULL, 2, "", "*table, csv or json*"},
	{"a size must be one", {"--memory-limit=much"}, NULL, 2, "", "*not a size*"},
};

static void test_run(void **state)
{
	const struct run_case *row = *state;
	const char *const *more = row->arguments;

	for (size_t i = 0; i < COUNT_OF(targets); i++) {
		struct outcome outcome = weir_run(row->input, "sql", targets[i]->argument, more[0],
						  more[1], more[2], more[3]);

		assert_status(&outcome, row->status);
		assert_string_equal(outcome.output, row->output);
		if (!g_pattern_match_simple(row->errors, outcome.errors))
			fail_msg("weir said:\n%s", outcome.errors);
		outcome_free(&outcome);
	}
}

static void csv_is_what_psql_prints(void **state)
{
	static const char script[] = "SELECT 'a,b' AS \"x\"\"\", '\"', '', NULL, E'\\n', E'\\r', ' "
				     "', '\\.', '日', 1.5, true;"
				     "SELECT NULL; SELECT 1 WHERE false; SELECT;";

	need_program("psql");

	struct outcome psql =
		process_run(ARGUMENTS("psql", "-X", "--csv", targets[1]->url), script);

	(void)state;
	assert_string_equal(psql.errors, "");
	for (size_t i = 0; i < COUNT_OF(targets); i++) {
		struct outcome weir = target_sql(targets[i], script);

		assert_string_equal(weir.output, psql.output);
		outcome_free(&weir);
	}
	outcome_free(&psql);
}

static void check_failed_write(const struct target *target, const char *command, const char *cause)
{
	struct outcome outcome = process_run(
		ARGUMENTS("sh", "-c", command, "sh", weir_program(), "sql", target->argument),
		"SELECT a.i FROM n a, n b");

	assert_status(&outcome, 1);
	assert_non_null(strstr(outcome.errors, cause));
	outcome_free(&outcome);
}

static void a_failed_write_is_a_failure(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(targets); i++) {
		check_failed_write(targets[i], "exec \"$@\" >/dev/full", "No space left");
		check_failed_write(targets[i], "exec \"$@\" >&-", "Bad file descriptor");
	}
}

struct terminal {
	int master;
	pid_t pid;
};

static struct terminal terminal_open(const struct target *target, const char *history)
{
	struct terminal terminal;

	terminal.pid = forkpty(&terminal.master, NULL, NULL, &(struct winsize){24, 200});
	if (terminal.pid == 0) {
		signal(SIGINT, SIG_DFL);
		setenv("WEIR_HISTORY", history, true);
		setenv("TERM", "xterm", true);
		execl(weir_program(), "weir", "sql", "--format=json", target->argument, NULL);
		_exit(EXIT_FAILURE);
	}
	assert_true(terminal.pid > 0);
	return terminal;
}

/* Types keys, then reads until the screen's new text matches the pattern. */
static void type(const struct terminal *terminal, const char *keys, const char *pattern)
{
	g_autoptr(GString) screen = g_string_new(NULL);
	char byte = 0;

	assert_int_equal(write(terminal->master, keys, strlen(keys)), strlen(keys));
	while (!g_utf8_validate(screen->str, -1, NULL) ||
	       !g_pattern_match_simple(pattern, screen->str)) {
		if (poll(&(struct pollfd){terminal->master, POLLIN}, 1, PATIENCE_MS) != 1 ||
		    read(terminal->master, &byte, 1) != 1)
			fail_msg("no %s in: %s", pattern, screen->str);
		g_string_append_c(screen, byte);
	}
}

static int terminal_close(const struct terminal *terminal)
{
	int status;

	assert_int_equal(waitpid(terminal->pid, &status, 0), terminal->pid);
	close(terminal->master);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void check_prompt(const struct target *target)
{
	g_autofree char *history = g_build_filename(target->folder, "history", NULL);
	struct terminal terminal = terminal_open(target, history);
	g_autofree char *saved = NULL;
	struct stat status;

	type(&terminal, "", "*weir> ");
	type(&terminal, "SELECT 'é'\n", "*   -> ");
	type(&terminal, "AS a;\n", "*{\"a\":\"é\"}*weir> ");
	type(&terminal, "SELECT 'no PASSWORD here', x;\n", "*ERROR*weir> ");
	type(&terminal, "SELECT 'postgres://me:hidden@host', x;\n", "*ERROR*weir> ");
	type(&terminal, "\020\n", "*{\"a\":\"é\"}*weir> ");
	type(&terminal, ENDLESS "\n", "*\033[K*.? s");
	type(&terminal, "\003", "*57014*weir> ");
	type(&terminal, "COPY n FROM STDIN;\n", "*>> ");
	type(&terminal, "\003", "*57014*weir> ");
	type(&terminal, "SELECT 2 AS b;\n", "*{\"b\":2}*weir> ");
	type(&terminal, "\004", "*\n");
	assert_int_equal(terminal_close(&terminal), 0);

	assert_true(g_file_get_contents(history, &saved, NULL, NULL));
	assert_non_null(strstr(saved, "count"));
	assert_null(strstr(saved, "PASSWORD"));
	assert_null(strstr(saved, "hidden"));
	assert_int_equal(stat(history, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
}

static void the_prompt_edits_cancels_and_remembers(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(targets); i++)
		check_prompt(targets[i]);
}

/* Returns once the shell has a table, and is waiting for its rows. */
static struct process start_temporary(const char *variable)
{
	static const char statement[] = "CREATE TABLE t (a int); COPY t FROM STDIN;\n";
	struct process process =
		process_start(ARGUMENTS("env", variable, weir_program(), "sql"), NULL);
	struct stat said = {0};

	assert_int_equal(write(process.input, statement, strlen(statement)), strlen(statement));
	for (int waited_ms = 0; said.st_size == 0; waited_ms++) {
		assert_in_range(waited_ms, 0, PATIENCE_MS);
		g_usleep(1000);
		assert_int_equal(fstat(process.errors, &said), 0);
	}
	return process;
}

static void end_by_signal(struct process *process, int number)
{
	kill(process->pid, number);
	/* Its input stays open, so only the signal can end it. */
	assert_int_equal(waitid(P_PID, process->pid, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);

	struct outcome outcome = process_wait(process);

	if (number != SIGKILL)
		assert_status(&outcome, 1);
	outcome_free(&outcome);
}

static unsigned count_entries(const char *folder)
{
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
	unsigned count = 0;

	while (g_dir_read_name(entries))
		count++;
	return count;
}

static void a_temporary_database_goes_even_after_a_signal(void **state)
{
	g_autofree char *folder = test_make_folder();
	g_autofree char *variable = g_strconcat("TMPDIR=", folder, NULL);
	struct process first = start_temporary(variable);
	struct process killed = start_temporary(variable);

	(void)state;
	end_by_signal(&killed, SIGKILL);
	assert_int_equal(count_entries(folder), 2);

	struct process next = start_temporary(variable);

	assert_int_equal(count_entries(folder), 2);
	end_by_signal(&first, SIGTERM);
	end_by_signal(&next, SIGHUP);
	assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(csv_is_what_psql_prints),
		cmocka_unit_test(a_failed_write_is_a_failure),
		cmocka_unit_test(the_prompt_edits_cancels_and_remembers),
		cmocka_unit_test(a_temporary_database_goes_even_after_a_signal),
	};
	g_autoptr(GString) numbers = g_string_new("CREATE TABLE n (i int); COPY n FROM STDIN;\n");

	for (int i = 1; i <= 1000; i++)
		g_string_append_printf(numbers, "%d\n", i);
	targets[0] = target_open_embedded();
	targets[1] = target_open_cluster(1, NULL);
	for (size_t i = 0; i < COUNT_OF(targets); i++)
		assert_rows(targets[i], numbers->str, "");

	int failures = run_cases(invocations, test_run) + cmocka_run_group_tests(tests, NULL, NULL);

	for (size_t i = 0; i < COUNT_OF(targets); i++)
		target_close(targets[i]);
	return failures;
}
