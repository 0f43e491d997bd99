/* Foreign tables when things go wrong, and what they must keep secret. sql/shards_test.c checks
 * their answers. */
#include <libpq-fe.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/e2e/members.h"
#include "tests/support/postgres.h"

#define HEADLINE "SELECT k, count(DISTINCT n) FROM numbers GROUP BY k ORDER BY k"
#define HEADLINE_ROWS "0,500\n1,500\n"
#define UUID "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
#define UPPER_UUID "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"

static struct postgres *server;
static struct target *embedded, *cluster;

/* `stalled` gives some rows and then none for an hour. */
static const char remote_tables[] =
	"CREATE EXTENSION citext; SET ROLE shard;"
	"CREATE DOMAIN email AS citext; CREATE TYPE mood AS ENUM ('sad', 'glad');"
	"CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level1', deterministic = "
	"false);"
	"CREATE VIEW names AS SELECT unnest('{Ann,ann}'::citext[]) AS c;"
	"CREATE VIEW emails AS SELECT c::email FROM names;"
	"CREATE VIEW words AS SELECT c::text COLLATE caseless AS c FROM names;"
	"CREATE TABLE moods (c mood); CREATE TABLE documents (c jsonb); CREATE TABLE ids (c uuid);"
	"CREATE TABLE typed (name citext, id uuid, mood mood, mac macaddr, code char(4), n "
	"numeric);"
	"INSERT INTO typed VALUES ('Ann', '" UUID "', 'sad', '08002b010203', 'ssh', 1.0),"
	" ('ann', NULL, 'glad', '08002b010203', 'http', 1.00);"
	"CREATE TABLE numbers AS SELECT n % 2 AS k, n FROM generate_series(1, 1000) n;"
	"CREATE VIEW stalled AS SELECT n FROM generate_series(1, 20000) n"
	" UNION ALL SELECT 0 FROM pg_sleep(3600);"
	"CREATE VIEW broken AS SELECT 10 / (20000 - n) AS n FROM generate_series(1, 20000) n;"
	"CREATE VIEW wordy AS SELECT md5(n::text) || repeat(md5((-n)::text), 3) AS t"
	" FROM generate_series(1, 300000) n;"
	"CREATE VIEW huge AS SELECT repeat('x', 100000000) AS t;"
	"CREATE VIEW login AS SELECT current_user::text AS name, now() AS began,"
	" current_setting('application_name') AS program, current_setting('work_mem') AS memory";

WEIR_PRINTF(2, 3) static void run(const struct target *target, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *sql = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	g_free(target_rows(target, sql));
}

static void declare_server(const struct target *target, const char *name, const char *host,
			   unsigned port, const char *login)
{
	run(target,
	    "CREATE SERVER %s FOREIGN DATA WRAPPER postgres_fdw"
	    " OPTIONS (host '%s', port '%u', dbname 'shard');"
	    "CREATE USER MAPPING FOR PUBLIC SERVER %s OPTIONS (%s);"
	    "CREATE FOREIGN TABLE %s_login (name text, began timestamptz, program text, memory "
	    "text)"
	    " SERVER %s OPTIONS (table_name 'login')",
	    name, host, port, name, login, name, name);
}

static struct target *with_shards(struct target *target)
{
	const char *login = "user 'shard', password '" POSTGRES_PASSWORD "'";

	declare_server(target, "east", "127.0.0.1", server->port, login);
	declare_server(target, "west", "127.0.0.1", server->port, login);
	run(target, "CREATE TABLE numbers (k int, n int) PARTITION BY HASH (n);"
		    "CREATE FOREIGN TABLE numbers_0 PARTITION OF numbers"
		    " FOR VALUES WITH (MODULUS 2, REMAINDER 0) SERVER east"
		    " OPTIONS (table_name 'numbers');"
		    "CREATE FOREIGN TABLE numbers_1 PARTITION OF numbers"
		    " FOR VALUES WITH (MODULUS 2, REMAINDER 1) SERVER west"
		    " OPTIONS (table_name 'numbers');"
		    "CREATE FOREIGN TABLE typed (name text, id varchar, mood text, mac text,"
		    " code text, n text) SERVER east;"
		    "CREATE FOREIGN TABLE stalled (n int) SERVER west;"
		    "CREATE FOREIGN TABLE broken (n int) SERVER west;"
		    "CREATE FOREIGN TABLE wordy (t text) SERVER west;"
		    "CREATE FOREIGN TABLE huge (t text) SERVER west");
	return target;
}

/* Of the sessions that Weir has on the server. */
static int count_sessions(const char *selected, const char *condition)
{
	g_autofree char *sql =
		g_strdup_printf("SELECT %s FROM pg_stat_activity WHERE usename = 'shard' AND %s",
				selected, condition);
	PGconn *connection = PQconnectdb(server->url);
	PGresult *result = PQexec(connection, sql);
	int count = PQntuples(result);

	assert_int_equal(PQresultStatus(result), PGRES_TUPLES_OK);
	PQclear(result);
	PQfinish(connection);
	return count;
}

static struct process start_stalled(const struct target *target)
{
	struct process process =
		start_sql(target, "SELECT n FROM numbers UNION ALL SELECT n FROM stalled");

	await(count_sessions("1", "wait_event = 'PgSleep'") == 1);
	return process;
}

static void assert_fails_whole(struct outcome outcome, const char *fragment)
{
	assert_string_equal(outcome.output, "");
	assert_ends(outcome, 1, fragment);
}

static void cancelling_stops_the_remote_query(const struct target *target)
{
	struct process process = start_stalled(target);

	kill(process.pid, SIGINT);

	struct outcome outcome = process_wait(&process);

	assert_non_null(strstr(outcome.errors, "cancel"));
	outcome_free(&outcome);
	await(count_sessions("1", "true") == 0);
}

static void a_shard_that_ends_in_midstream_is_named(const struct target *target)
{
	struct process process = start_stalled(target);

	assert_int_equal(count_sessions("pg_terminate_backend(pid)", "wait_event = 'PgSleep'"), 1);
	assert_fails_whole(process_wait(&process), "server \"west\"");
	assert_fails_whole(target_sql(target, "SELECT * FROM broken"),
			   "server \"west\": division by zero");
}

static void a_shard_that_crashes_is_named_and_comes_back(const struct target *target)
{
	struct process process = start_stalled(target);

	postgres_crash(server);

	struct outcome crashed = process_wait(&process);
	struct outcome down = target_sql(target, "SELECT k, count(*) FROM numbers_0 GROUP BY k");

	postgres_resume(server);
	assert_fails_whole(crashed, "server \"");
	assert_fails_whole(down, "server \"east\"");
	assert_rows(target, HEADLINE, HEADLINE_ROWS);
}

/* A socket that takes connections and never answers. */
static int listen_silently(unsigned *port)
{
	struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(listener, 8), 0);
	assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
	*port = ntohs(address.sin_port);
	return listener;
}

static void a_silent_server_times_out_and_a_skipped_one_is_not_asked(const struct target *target)
{
	unsigned port;
	int listener = listen_silently(&port);

	declare_server(target, "silent", "127.0.0.1", port, "user 'shard'");
	run(target,
	    "ALTER SERVER silent OPTIONS (connect_timeout '1');"
	    "CREATE TABLE ranged (n int) PARTITION BY RANGE (n);"
	    "CREATE FOREIGN TABLE low PARTITION OF ranged FOR VALUES FROM (0) TO (2000)"
	    " SERVER east OPTIONS (table_name 'numbers');"
	    "CREATE FOREIGN TABLE high PARTITION OF ranged FOR VALUES FROM (2000) TO (MAXVALUE)"
	    " SERVER silent");
	assert_rows(target, "SELECT count(*) FROM ranged WHERE n < 2000", "1000\n");

	struct outcome outcome = target_sql(target, "SELECT n FROM ranged WHERE n <= 2000");

	assert_non_null(strstr(outcome.errors, "timeout expired"));
	assert_fails_whole(outcome, "server \"silent\"");
	close(listener);
}

static bool is_served(const struct target *target, const char *sql)
{
	struct outcome outcome = target_sql(target, sql);
	bool served = outcome.status == 0;

	outcome_free(&outcome);
	return served;
}

static void a_silent_host_gives_way_to_the_next(const struct target *target)
{
	unsigned port;
	int listener = listen_silently(&port);

	declare_server(target, "pair", "127.0.0.1,127.0.0.1", port,
		       "user 'shard', password '" POSTGRES_PASSWORD "'");
	run(target, "ALTER SERVER pair OPTIONS (SET port '%u,%u', connect_timeout '2')", port,
	    server->port);
	/* On a busy machine the second host too may miss so short a timeout. */
	for (int tries = 1; !is_served(target, "TABLE pair_login"); tries++)
		assert_true(tries < 4);
	close(listener);
}

static void logging_in_can_be_cancelled(const struct target *target)
{
	unsigned port;
	int listener = listen_silently(&port);

	declare_server(target, "mute", "127.0.0.1", port, "user 'shard'");
	run(target, "ALTER SERVER mute OPTIONS (connect_timeout '0')");

	struct process process = start_sql(target, "TABLE mute_login");

	await(poll(&(struct pollfd){listener, POLLIN}, 1, 0) == 1);
	kill(process.pid, SIGINT);

	struct outcome outcome = process_wait(&process);

	assert_non_null(strstr(outcome.errors, "cancel"));
	outcome_free(&outcome);
	close(listener);
}

static void a_server_is_read_in_one_transaction(const struct target *target)
{
	assert_rows(target,
		    "SELECT count(*), count(DISTINCT began) FROM (SELECT began FROM east_login"
		    " UNION ALL SELECT began FROM east_login WHERE name = 'shard') AS both_scans",
		    "2,1\n");
}

/* The input with fewer rows is a side, which is a stage of its own, ahead of the other's. */
static void a_join_streams_the_table_that_its_server_finds_larger(const struct target *target)
{
	run(target, "CREATE TABLE stored AS SELECT n FROM numbers_0 WHERE n <= 100");

	g_autofree char *large = target_rows(target, "EXPLAIN SELECT 1 FROM stored, numbers");
	g_autofree char *small = target_rows(target, "EXPLAIN SELECT 1 FROM stored, east_login");

	assert_non_null(strstr(strstr(large, "Scan stored") ?: "", "Fetch"));
	assert_non_null(strstr(strstr(small, "Fetch") ?: "", "Scan stored"));
}

static void a_column_that_would_compare_differently_is_not_imported(const struct target *target)
{
	static const char *const refusals[][2] = {
		{"names", "column \"c\" of \"names\" has the type public.citext"},
		{"emails", "the type public.email"},
		{"moods", "the type public.mood"},
		{"documents", "with it as text"},
		{"words", "a nondeterministic collation"}};

	for (size_t i = 0; i < COUNT_OF(refusals); i++) {
		g_autofree char *sql = g_strdup_printf("IMPORT FOREIGN SCHEMA public LIMIT TO "
						       "(ids, %s) FROM SERVER east INTO public",
						       refusals[i][0]);

		assert_refused(target, sql, refusals[i][1]);
	}
	run(target,
	    "IMPORT FOREIGN SCHEMA public LIMIT TO (ids, words) FROM SERVER east INTO public"
	    " OPTIONS (import_collate 'false')");
	assert_rows(target, "SELECT count(c) FROM ids", "0\n");
	assert_refused(target, "SELECT FROM ids WHERE c = '" UPPER_UUID "'", "as '" UUID "'");
	assert_rows(target, "SELECT count(DISTINCT c) FROM words", "2\n");
}

static void text_over_another_type_is_refused_where_it_would_differ(const struct target *target)
{
	static const char *const refusals[][2] = {
		{"SELECT count(DISTINCT name) FROM typed",
		 "\"name\" of \"typed\" has the type public.citext"},
		{"SELECT FROM typed WHERE name = 'ann'", "citext"},
		{"SELECT FROM typed GROUP BY coalesce(name, '')", "citext"},
		{"SELECT 'ann' IN (SELECT name FROM typed)", "citext"},
		{"SELECT (SELECT name FROM typed LIMIT 1) = 'ann'", "citext"},
		{"SELECT FROM typed JOIN east_login USING (name)", "citext"},
		{"SELECT 'x' UNION SELECT name FROM typed", "citext"},
		{"SELECT DISTINCT n FROM typed", "the type numeric"},
		{"SELECT FROM typed ORDER BY mood", "the type public.mood"},
		{"SELECT max(mood) FILTER (WHERE id IS NULL) FROM typed", "the type public.mood"},
		{"SELECT mood < 'sad' FROM typed", "the type public.mood"},
		{"SELECT id IN ('" UUID "', '" UPPER_UUID "') FROM typed",
		 "write '" UPPER_UUID "' as '" UUID "'"},
		{"SELECT FROM (TABLE typed LIMIT 5) t WHERE id > '{" UUID "}'", "as '" UUID "'"},
		{"SELECT FROM typed WHERE id = 'it''s'", "invalid input syntax for type uuid"},
		{"SELECT FROM typed WHERE mac = '08-00-2B-01-02-03'", "as '08:00:2b:01:02:03'"},
		{"SELECT FROM typed WHERE code = 'ssh '", "write 'ssh ' as 'ssh'"},
	};

	for (size_t i = 0; i < COUNT_OF(refusals); i++)
		assert_refused(target, refusals[i][0], refusals[i][1]);
}

static void text_over_another_type_is_compared_where_it_agrees(const struct target *target)
{
	static const char *const answers[][2] = {
		{"SELECT name, n FROM typed WHERE id = '" UUID "' AND code = 'ssh'", "Ann,1.0\n"},
		{"SELECT name FROM typed WHERE mood = 'glad' OR name IS NULL", "ann\n"},
		{"SELECT mac, count(DISTINCT mood), count(name) FROM typed GROUP BY 1",
		 "08:00:2b:01:02:03,2,2\n"},
		{"SELECT coalesce(id, 'none') FROM typed ORDER BY id, code", UUID "\nnone\n"},
		{"SELECT count(DISTINCT lower(name)), count(DISTINCT name || '') FROM typed",
		 "1,2\n"},
	};

	for (size_t i = 0; i < COUNT_OF(answers); i++)
		assert_rows(target, answers[i][0], answers[i][1]);
}

static void a_delete_can_ask_a_foreign_table(const struct target *target)
{
	run(target, "CREATE TABLE doomed AS VALUES (1), (5000);"
		    "DELETE FROM doomed WHERE column1 NOT IN (SELECT n FROM numbers)");
	assert_rows(target, "TABLE doomed", "1\n");
}

static void a_backup_keeps_all_but_the_passwords(const struct target *target)
{
	static const char definitions[] = "SELECT statement FROM weir.definitions";
	g_autofree char *folder = g_build_filename(target->folder, "backup", NULL);
	struct target *restored = target_open_embedded();

	run(target, "CREATE TABLE \"it's\" (\"a b\" varchar(3) NOT NULL, at timestamptz)"
		    " PARTITION BY RANGE (at, lower(\"a b\")) -- by time\n;"
		    "CREATE FOREIGN TABLE early (at timestamptz OPTIONS (column_name 'o''clock'),"
		    " \"a b\" varchar(3)) SERVER east;"
		    "ALTER TABLE \"it's\" ATTACH PARTITION early"
		    " FOR VALUES FROM (MINVALUE, MINVALUE) TO ('2024-01-01', 'x''y')");
	assert_rows(target, "SELECT name FROM weir.tables WHERE row_count = 0", "");
	assert_ends(weir_run(NULL, "check", target->argument), 0, "");
	assert_ends(weir_run(NULL, "backup", target->argument, folder), 0, "");
	assert_ends(weir_run(NULL, "restore", restored->argument, folder), 0, "has no password");

	g_autofree char *before = target_rows(target, definitions);

	assert_rows(restored, definitions, before);
	assert_refused(restored, "SELECT count(*) FROM numbers_0", "no password supplied");
	run(restored,
	    "ALTER USER MAPPING FOR PUBLIC SERVER east OPTIONS (password '" POSTGRES_PASSWORD "')");
	assert_rows(restored, "SELECT count(*) FROM numbers_0", "1000\n");
	target_close(restored);
}

static void only_reading_is_allowed(const struct target *target)
{
	static const char *const statements[] = {
		"INSERT INTO numbers VALUES (1, 1)",
		"INSERT INTO numbers_0 SELECT * FROM numbers",
		"COPY numbers FROM STDIN",
		"DELETE FROM numbers WHERE n = 1",
		"TRUNCATE numbers_0",
		"CALL optimize('numbers')",
		"CALL clone_table('numbers_0', 'copy')",
		"CREATE MATERIALIZED VIEW v AS SELECT k, count(*) FROM numbers GROUP BY k",
		"CALL rebalance('numbers')"};

	for (size_t i = 0; i < COUNT_OF(statements); i++)
		assert_refused(target, statements[i], "foreign tables can only be queried");
	assert_ends(weir_run("k,n\n1,1\n", "load", target->argument, "numbers", "-"), 1,
		    "foreign tables can only be queried");
	assert_refused(target, "SELECT * FROM ONLY numbers", "not supported");
	assert_refused(target, "ALTER SERVER east OPTIONS (passfile '/etc/passwd')", "lends none");
	assert_refused(target, "ALTER USER MAPPING FOR PUBLIC SERVER east OPTIONS (sslkey 'key')",
		       "lends none");
}

static void memory_stays_within_the_limit(const struct target *target)
{
	struct outcome outcome = weir_run(
		NULL, "sql", target->argument, "--memory-limit=64M", "--format=csv", "-c",
		("SELECT count(DISTINCT upper(t)) AS n FROM wordy;"
		 "SELECT max(spill_bytes) > 0 AS spilled FROM weir.queries; SELECT t FROM huge"));

	assert_string_equal(outcome.output, "n\n300000\nspilled\nt\n");
#ifndef __SANITIZE_ADDRESS__
	assert_in_range(outcome.peak_memory_bytes, 0, 64 * MIB);
#endif
	assert_ends(outcome, 1, "server \"west\"");
}

static void the_environment_lends_nothing(const struct target *target)
{
	g_autofree char *file = g_build_filename(target->folder, "pgpass", NULL);
	g_autofree char *passfile = g_strconcat("PGPASSFILE=", file, NULL);

	assert_true(g_file_set_contents_full(file, "*:*:*:*:" POSTGRES_PASSWORD "\n", -1, 0, 0600,
					     NULL));
	declare_server(target, "bare", "127.0.0.1", server->port, "user 'shard'");

	struct outcome outcome = process_run(
		ARGUMENTS("env", passfile, ("PGPASSWORD=" POSTGRES_PASSWORD), "PGAPPNAME=other",
			  "PGOPTIONS=-c work_mem=77MB", "PGSSLMODE=require", "PGHOSTADDR=127.0.0.2",
			  weir_program(), "sql", target->argument, "--format=csv", "-c",
			  "SELECT program, memory FROM east_login; SELECT name FROM bare_login"),
		NULL);

	assert_string_equal(outcome.output, "program,memory\nweir,4MB\n");
	assert_ends(outcome, 1, "no password supplied");
	assert_refused(target, "ALTER SERVER bare OPTIONS (sslmode 'verify-ca'); TABLE bare_login",
		       "needs the option sslrootcert");
}

/* The same cluster, as another user. For g_free(), with its argument. */
static struct target as_user(const struct target *target, const char *name)
{
	run(target, "CREATE USER %s PASSWORD 'theirs'", name);
	return (struct target){.argument = g_strdup_printf("--connect=postgresql://%s:theirs%s",
							   name, strrchr(target->url, '@'))};
}

static void only_the_administrator_declares(const struct target *target)
{
	static const char *const statements[] = {
		"CREATE SERVER mine FOREIGN DATA WRAPPER postgres_fdw",
		"ALTER SERVER east OPTIONS (SET port '1')",
		"DROP SERVER east CASCADE",
		"CREATE USER MAPPING FOR CURRENT_USER SERVER east",
		"CREATE FOREIGN TABLE mine (n int) SERVER east",
		"ALTER TABLE numbers_0 OPTIONS (SET table_name 'other')",
		"IMPORT FOREIGN SCHEMA public FROM SERVER east INTO public",
		"DROP TABLE numbers"};
	struct target writer = as_user(target, "writer");

	for (size_t i = 0; i < COUNT_OF(statements); i++)
		assert_refused(&writer, statements[i], "only the administrator");
	assert_rows(&writer, HEADLINE, HEADLINE_ROWS);
	assert_rows(&writer,
		    "SELECT count(*), count(options) FROM weir.user_mappings"
		    " WHERE server IN ('east', 'west')",
		    "2,0\n");
	g_free(writer.argument);
}

static void a_mapping_goes_with_its_user(const struct target *target)
{
	struct target first = as_user(target, "analyst");

	run(target,
	    "CREATE USER MAPPING FOR analyst SERVER east OPTIONS (user 'shard', password 'no')");
	assert_refused(&first, HEADLINE, "password authentication failed");
	run(target, "DROP USER analyst; CREATE USER analyst PASSWORD 'theirs'");
	assert_rows(&first, HEADLINE, HEADLINE_ROWS);
	g_free(first.argument);
}

static void a_daemon_does_not_lend_its_account(const struct target *target)
{
	declare_server(target, "socket", server->folder, server->port,
		       "user 'shard', password 'unasked'");
	assert_refused(target, "SELECT name FROM socket_login", "asked for no password");
	run(target,
	    "ALTER USER MAPPING FOR PUBLIC SERVER socket OPTIONS (password_required 'false')");
	assert_rows(target, "SELECT name FROM socket_login", "shard\n");
}

static void assert_keeps_secret(const char *text, size_t size)
{
	assert_true(size > 0);
	assert_null(memmem(text, size, POSTGRES_PASSWORD, strlen(POSTGRES_PASSWORD)));
}

static void passwords_show_nowhere(const struct target *target)
{
	static const char *const files[] = {"appliance.log", "node1.log", "node2.log", "q.pcap"};
	g_autofree char *capture = cluster_path(target, "q.pcap");
	struct outcome misplaced =
		target_sql(target, "ALTER SERVER east OPTIONS (password '" POSTGRES_PASSWORD "')");
	g_autofree char *shown = target_rows(
		target, "SELECT * FROM weir.definitions; SELECT * FROM weir.queries; SELECT * FROM "
			"weir.user_mappings;"
			"SELECT * FROM weir.foreign_servers; SELECT * FROM weir.foreign_tables;"
			"EXPLAIN ANALYZE " HEADLINE);

	assert_keeps_secret(misplaced.errors, strlen(misplaced.errors));
	assert_ends(misplaced, 1, "invalid option");
	assert_non_null(strstr(shown, "CREATE USER MAPPING"));
	assert_keeps_secret(shown, strlen(shown));
	assert_ends(weir_run(NULL, "ctl", target->argument, "capture", "-c", HEADLINE, capture), 0,
		    "");
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		g_autofree char *path = cluster_path(target, files[i]);
		g_autofree char *bytes = NULL;
		size_t size;

		assert_true(g_file_get_contents(path, &bytes, &size, NULL));
		assert_keeps_secret(bytes, size);
	}

	struct outcome replayed = weir_run(NULL, "replay", capture, "--format=csv");

	assert_string_equal(replayed.output, "k,count\n" HEADLINE_ROWS);
	outcome_free(&replayed);
}

static void a_dead_node_stops_its_remote_query_and_others_take_over(const struct target *target)
{
	struct process process = start_stalled(target);

	member_signal(target, "node1", SIGKILL);
	assert_fails_whole(process_wait(&process), "node1");
	await_rows(target, "SELECT state FROM weir.nodes WHERE name = 'node1'", "down\n");
	await(count_sessions("1", "true") == 0);
	assert_rows(target, HEADLINE, HEADLINE_ROWS);
	cluster_run(target, "up", NULL);
}

#define EMBEDDED(check)                                                                            \
	{                                                                                          \
#check ", embedded", check, &embedded                                              \
	}
#define CLUSTER(check)                                                                             \
	{                                                                                          \
#check ", on a cluster", check, &cluster                                           \
	}
#define BOTH(check) EMBEDDED(check), CLUSTER(check)

static const struct shard_case {
	const char *name;
	void (*check)(const struct target *target);
	struct target **target;
} cases[] = {
	CLUSTER(passwords_show_nowhere),
	BOTH(cancelling_stops_the_remote_query),
	BOTH(a_shard_that_ends_in_midstream_is_named),
	CLUSTER(a_shard_that_crashes_is_named_and_comes_back),
	EMBEDDED(a_silent_server_times_out_and_a_skipped_one_is_not_asked),
	EMBEDDED(a_silent_host_gives_way_to_the_next),
	BOTH(logging_in_can_be_cancelled),
	BOTH(a_server_is_read_in_one_transaction),
	EMBEDDED(a_join_streams_the_table_that_its_server_finds_larger),
	EMBEDDED(a_column_that_would_compare_differently_is_not_imported),
	BOTH(text_over_another_type_is_refused_where_it_would_differ),
	EMBEDDED(text_over_another_type_is_compared_where_it_agrees),
	BOTH(a_delete_can_ask_a_foreign_table),
	EMBEDDED(a_backup_keeps_all_but_the_passwords),
	CLUSTER(only_reading_is_allowed),
	EMBEDDED(memory_stays_within_the_limit),
	EMBEDDED(the_environment_lends_nothing),
	CLUSTER(only_the_administrator_declares),
	CLUSTER(a_mapping_goes_with_its_user),
	CLUSTER(a_daemon_does_not_lend_its_account),
	CLUSTER(a_dead_node_stops_its_remote_query_and_others_take_over),
};

static void run_case(void **state)
{
	const struct shard_case *row = *state;

	if (!server)
		skip();
	row->check(*row->target);
}

int main(void)
{
	server = postgres_start_on_loopback();
	if (server) {
		g_free(postgres_make_database(server, "shard"));
		postgres_run(server, "shard", remote_tables);
		embedded = with_shards(target_open_embedded());
		cluster = with_shards(target_open_cluster(2, NULL));
	}

	int failures = run_cases(cases, run_case);

	if (server) {
		cluster_close(cluster);
		target_close(embedded);
	}
	postgres_stop(server);
	return failures != 0;
}
