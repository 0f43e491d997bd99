/* Conversations in raw messages. PostgreSQL is held to the same transcripts, except where Weir
 * differs by design. */
#include <sys/socket.h>

#include "control/server/extended.h"
#include "tests/control/server/fixture.h"
#include "tests/support/postgres.h"
#include "weir/storage/base/random.h"

#define QUERY(sql) RAW('Q', sql "\0")
#define PARSE(name, sql) RAW('P', name "\0" sql "\0\0\0")
#define PARSE_ONE(sql, oid) RAW('P', "\0" sql "\0\0\1\0\0" oid)
#define BIND(portal, name) RAW('B', portal "\0" name "\0\0\0\0\0\0\0")
#define BIND_TEXT(value) RAW('B', "\0\0\0\0\0\1" value "\0\0")
#define BIND_BINARY(value) RAW('B', "\0\0\0\1\0\1\0\1" value "\0\1\0\1")
#define EXECUTE(portal) RAW('E', portal "\0\0\0\0\0")
#define EXECUTE_TWO(portal) RAW('E', portal "\0\0\0\0\2")
#define DESCRIBE(subject) RAW('D', subject "\0")
#define CLOSE(subject) RAW('C', subject "\0")
#define SYNC RAW('S', "")
#define THREE_ROWS "SELECT i FROM n WHERE i < 4 ORDER BY i"

static const struct conversation {
	const char *name;
	struct raw_message sent[12];
	const char *transcript;
	bool is_weir_only;
} cases[] = {
	{"a query gives typed rows",
	 {QUERY("SELECT 1, 'a'::text, NULL::inet")},
	 "T(23/0,25/0,869/0) D(1,a,NULL) C(SELECT 1) Z(I)"},
	{"a comment alone is an empty query", {QUERY("-- ping"), QUERY(";")}, "I Z(I) I Z(I)"},
	{"statements stop at the first error, placed in characters",
	 {QUERY("SELECT 'é'; SELECT 'é', nothing; SELECT 2")},
	 "T(25/0) D(\\c3\\a9) C(SELECT 1) E(42703@25) Z(I)"},
	{"bad syntax anywhere runs nothing", {QUERY("SELECT 'é'; SELEC")}, "E(42601@13) Z(I)"},
	{"text that is not UTF-8 is refused", {QUERY("SELECT '\xff'")}, "E(22021) Z(I)"},
	{"a notice comes before its tag",
	 {QUERY("DROP TABLE IF EXISTS nothing")},
	 "N(00000) C(DROP TABLE) Z(I)"},
	{"a failed transaction refuses statements",
	 {QUERY("BEGIN"), QUERY("SELECT x"), QUERY("SELECT 1"), QUERY("COMMIT")},
	 "C(BEGIN) Z(T) E(42703@8) Z(E) E(25P02) Z(E) C(ROLLBACK) Z(I)"},
	{"a protocol error fails the transaction",
	 {QUERY("BEGIN"), EXECUTE("p"), SYNC},
	 "C(BEGIN) Z(T) E(34000) Z(E)"},

	{"a parameter's type is inferred",
	 {PARSE("", "SELECT i FROM n WHERE i = $1"), DESCRIBE("S"), BIND_TEXT("\0\0\0\00242"),
	  EXECUTE(""), SYNC},
	 "1 t(23) T(23/0) 2 D(42) C(SELECT 1) Z(I)"},
	{"parameters and results may be binary",
	 {PARSE_ONE("SELECT $1 + 1", "\0\x15"), BIND_BINARY("\0\0\0\2\1\0"), DESCRIBE("P"),
	  EXECUTE(""), SYNC},
	 "1 2 T(23/1) D(\\00\\00\\01\\01) C(SELECT 1) Z(I)"},
	{"a parameter may be NULL",
	 {PARSE_ONE("SELECT $1", "\0\x19"), BIND_TEXT("\xff\xff\xff\xff"), EXECUTE(""), SYNC},
	 "1 2 D(NULL) C(SELECT 1) Z(I)"},
	{"a portal is suspended at its row limit",
	 {PARSE("", THREE_ROWS), BIND("", ""), EXECUTE_TWO(""), EXECUTE_TWO(""), EXECUTE(""), SYNC},
	 "1 2 D(1) D(2) s D(3) C(SELECT 1) C(SELECT 0) Z(I)"},
	{"portals take turns in a transaction, and outlive their statement",
	 {QUERY("BEGIN"), PARSE("s", THREE_ROWS), BIND("p", "s"), BIND("q", "s"), CLOSE("Ss"),
	  EXECUTE_TWO("p"), SYNC, EXECUTE_TWO("q"), EXECUTE("p"), SYNC},
	 "C(BEGIN) Z(T) 1 2 2 3 D(1) D(2) s Z(T) D(1) D(2) s D(3) C(SELECT 1) Z(T)"},
	{"a portal ends with its transaction",
	 {PARSE("", THREE_ROWS), BIND("p", ""), SYNC, EXECUTE("p"), SYNC},
	 "1 2 Z(I) E(34000) Z(I)"},
	{"a portal of a failed transaction gives no more rows",
	 {QUERY("BEGIN"), PARSE("", THREE_ROWS), BIND("p", ""), EXECUTE_TWO("p"), QUERY("SELECT x"),
	  EXECUTE("p"), SYNC},
	 "C(BEGIN) Z(T) 1 2 D(1) D(2) s E(42703@8) Z(E) E(25P02) Z(E)"},
	{"a write runs once for each portal",
	 {PARSE("", "INSERT INTO t VALUES (1)"), BIND("", ""), DESCRIBE("P"), EXECUTE(""),
	  EXECUTE(""), SYNC},
	 "1 2 n C(INSERT 0 1) E(55000) Z(I)"},
	{"an empty statement can be executed",
	 {PARSE("", ""), BIND("", ""), DESCRIBE("P"), EXECUTE(""), SYNC},
	 "1 2 n I Z(I)"},
	{"messages are skipped from an error to Sync",
	 {PARSE("", "SELEC"), BIND("", ""), QUERY("SELECT 1"), SYNC},
	 "E(42601@1) Z(I)"},
	{"a prepared statement is one statement",
	 {PARSE("", "SELECT 1; SELECT 2"), SYNC},
	 "E(42601) Z(I)"},
	{"a name is taken until it is deallocated",
	 {PARSE("s", ""), PARSE("s", ""), SYNC, QUERY("DEALLOCATE s"), QUERY("DEALLOCATE s"),
	  PARSE("s", ""), SYNC},
	 "1 E(42P05) Z(I) C(DEALLOCATE) Z(I) E(26000) Z(I) 1 Z(I)"},
	{"DISCARD ALL drops the statements",
	 {PARSE("s", ""), SYNC, QUERY("DISCARD ALL"), BIND("", "s"), SYNC},
	 "1 Z(I) C(DISCARD ALL) Z(I) E(26000) Z(I)"},
	{"a statement whose columns changed is refused",
	 {QUERY("CREATE TABLE u (a int)"), PARSE("s", "SELECT * FROM u"), SYNC,
	  QUERY("ALTER TABLE u ADD b text"), BIND("", "s"), EXECUTE(""), SYNC},
	 "C(CREATE TABLE) Z(I) 1 Z(I) C(ALTER TABLE) Z(I) 2 E(0A000) Z(I)",
	 true},

	{"COPY's rows may be cut anywhere",
	 {QUERY("COPY t FROM STDIN"), RAW('d', "1\n2"), RAW('d', ""), SYNC, RAW('d', "0\n"),
	  RAW('c', "")},
	 "G C(COPY 2) Z(I)"},
	{"the client may abandon a COPY",
	 {QUERY("COPY t FROM STDIN"), RAW('d', "77\n"), RAW('f', "no\0"),
	  QUERY("SELECT FROM t WHERE a = 77")},
	 "G E(57014) Z(I) T() C(SELECT 0) Z(I)"},
	{"data that follows a COPY's error is ignored",
	 {QUERY("COPY t FROM STDIN"), RAW('d', "x\n"), RAW('d', "1\n"), RAW('c', ""), QUERY("")},
	 "G E(22P02) Z(I) I Z(I)"},
	{"COPY sends a message for each row",
	 {QUERY("COPY (" THREE_ROWS ") TO STDOUT (FORMAT csv, HEADER)")},
	 "H d(i\n) d(1\n) d(2\n) d(3\n) c C(COPY 3) Z(I)"},

	{"a query must end in NUL", {RAW('Q', "SELECT 1")}, "E(08P01) Z(I)"},
	{"nothing may follow it", {RAW('Q', "SELECT 1\0x")}, "E(08P01) Z(I)"},
	{"Parse lacks its types", {RAW('P', "\0\0\xff\xff"), SYNC}, "E(08P01) Z(I)"},
	{"Bind is empty", {RAW('B', ""), SYNC}, "E(08P01) Z(I)"},
	{"Bind has too few parameters",
	 {PARSE("", "SELECT $1::int"), BIND("", ""), SYNC},
	 "1 E(08P01) Z(I)"},
	{"a parameter is longer than its message",
	 {PARSE("", "SELECT $1::int"), BIND_TEXT("\x7f\xff\xff\xff"), SYNC},
	 "1 E(08P01) Z(I)"},
	{"a parameter's length is negative",
	 {PARSE("", "SELECT $1::int"), BIND_TEXT("\xff\xff\xff\xfe"), SYNC},
	 "1 E(08P01) Z(I)"},
	{"a parameter is not of its type",
	 {PARSE("", "SELECT $1::int"), BIND_TEXT("\0\0\0\1x"), SYNC},
	 "1 E(22P02) Z(I)"},
	{"a binary parameter is too long",
	 {PARSE("", "SELECT $1::int"), BIND_BINARY("\0\0\0\5abcde"), SYNC},
	 "1 E(22P03) Z(I)"},
	{"a text parameter holds a NUL",
	 {PARSE("", "SELECT $1::text"), BIND_BINARY("\0\0\0\2a\0"), SYNC},
	 "1 E(22021) Z(I)"},
	{"there are more formats than columns",
	 {PARSE("", "SELECT 1"), RAW('B', "\0\0\0\0\0\0\0\2\0\0\0\0"), SYNC},
	 "1 E(08P01) Z(I)"},
	{"Describe names neither kind", {DESCRIBE("X"), SYNC}, "E(08P01) Z(I)"},
	{"an unknown type ends the connection", {RAW('?', "")}, "E(08P01) closed"},
	{"so does an impossible length", {RAW(0, "Q\0\0\0\3")}, "E(08P01) closed", true},
	{"so does a query inside a COPY",
	 {QUERY("COPY t FROM STDIN"), QUERY("")},
	 "G E(08P01) closed",
	 true},
	{"an array's type is inferred",
	 {PARSE("",
		"SELECT i FROM n WHERE i = ANY ($1) AND 'a' <> ALL ($2) AND i < ALL ($3::int8[])"),
	  DESCRIBE("S"), SYNC},
	 "1 t(1007,1009,1016) T(23/0) Z(I)"},
	{"an array may be empty, NULL or malformed",
	 {PARSE_ONE("SELECT 1 = ANY ($1), 1 > ALL ($1)", "\x03\xef"), BIND_TEXT("\0\0\0\2{}"),
	  EXECUTE(""), BIND_TEXT("\xff\xff\xff\xff"), EXECUTE(""), SYNC,
	  BIND_BINARY("\0\0\0\x14\0\0\0\1\0\0\0\0\0\0\0\x17\0\0\1\0\0\0\0\1"), SYNC},
	 "1 2 D(f,t) C(SELECT 1) 2 D(NULL,NULL) C(SELECT 1) Z(I) E(22P03) Z(I)",
	 true},
	{"text may be cast to an array",
	 {PARSE_ONE("SELECT 2 = ANY ($1::int[])", "\0\x19"), BIND_TEXT("\0\0\0\5{1,2}"),
	  EXECUTE(""), SYNC},
	 "1 2 D(t) C(SELECT 1) Z(I)"},
	{"a huge message is refused before it arrives",
	 {RAW(0, "Q\x7f\0\0\0")},
	 "E(54000) Z(I)",
	 true},
	{"an array parameter is not supported as a value",
	 {PARSE_ONE("SELECT $1", "\x03\xef"), SYNC},
	 "E(0A000@8) Z(I)",
	 true},
	{"nor is a function call", {RAW('F', "")}, "E(0A000) Z(I)", true},
	{"COPY reads no file of the server's",
	 {QUERY("COPY t FROM '/dev/null'")},
	 "E(0A000) Z(I)",
	 true},
	{"and writes none", {QUERY("COPY t TO '/dev/null'")}, "E(0A000) Z(I)", true},
	{"and runs no program", {QUERY("COPY t TO PROGRAM 'true'")}, "E(0A000) Z(I)", true},
};

static struct fixture fixture;
static struct postgres *postgres;

static void check_conversation(PGconn *connection, const struct conversation *row)
{
	g_autoptr(GString) transcript = g_string_new(NULL);

	assert_int_equal(PQstatus(connection), CONNECTION_OK);
	raw_send(PQsocket(connection), row->sent);
	do {
		g_autofree char *part = raw_receive(PQsocket(connection), 'Z');

		g_string_append_printf(transcript, "%s%s", transcript->len ? " " : "", part);
	} while (transcript->len < strlen(row->transcript) &&
		 g_str_has_prefix(row->transcript, transcript->str));
	PQfinish(connection);
	assert_string_equal(transcript->str, row->transcript);
}

static void test_conversation(void **state)
{
	const struct conversation *row = *state;

	if (postgres && !row->is_weir_only)
		check_conversation(PQconnectdb(postgres->url), row);
	check_conversation(fixture_connect(&fixture, ""), row);
}

static void named_statements_are_limited(void **state)
{
	PGconn *connection = fixture_connect(&fixture, "");

	(void)state;
	for (unsigned i = 0; i <= STATEMENTS_MAX; i++) {
		g_autofree char *name = g_strdup_printf("%u", i);
		PGresult *result = PQprepare(connection, name, "", 0, NULL);

		assert_string_equal(PQresultErrorField(result, PG_DIAG_SQLSTATE) ?: "",
				    i < STATEMENTS_MAX ? "" : "54000");
		PQclear(result);
	}
	PQfinish(connection);
}

static void send_damaged(int socket, const struct raw_message *message, uint64_t *seed)
{
	char body[256] = {0};
	struct raw_message sent[2] = {{message->type, body, message->size}};

	memcpy(body, message->body, message->size);
	switch (random_below(seed, 12)) {
	case 0:
	case 1:
		body[random_below(seed, message->size + 1)] = (char)random_next(seed);
		break;
	case 2:
		sent->size = random_below(seed, message->size + 4);
		break;
	case 3:
		sent->type = "QPBDECSHdcf"[random_below(seed, 11)];
		break;
	default:
		break;
	}
	if (message->type)
		raw_send(socket, sent);
}

/* The sanitizers are the judge here, and the connection that must still work afterwards. */
static void damaged_conversations_harm_no_one(void **state)
{
	PGconn *bystander = fixture_connect(&fixture, "");

	(void)state;
	for (uint64_t round = 0; round < 40; round++) {
		PGconn *connection = fixture_connect(&fixture, "");
		uint64_t seed = round;

		for (int i = 0; i < 20; i++) {
			const struct conversation *row =
				&cases[random_below(&seed, COUNT_OF(cases))];

			for (const struct raw_message *next = row->sent; next->body; next++)
				send_damaged(PQsocket(connection), next, &seed);
		}
		shutdown(PQsocket(connection), SHUT_WR);

		g_autofree char *transcript = raw_receive(PQsocket(connection), 0);

		if (strstr(transcript, "E(XX"))
			fail_msg("seed %" PRIu64 " gave an internal error: %s", round, transcript);
		PQfinish(connection);
	}
	run_sql(bystander, "SELECT count(*) FROM n");
	PQfinish(bystander);
}

static void create_tables(PGconn *connection)
{
	create_numbers(connection);
	run_sql(connection, "CREATE TABLE t (a int)");
	PQfinish(connection);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(named_statements_are_limited),
		cmocka_unit_test(damaged_conversations_harm_no_one),
	};

	postgres = postgres_start();
	if (postgres)
		create_tables(PQconnectdb(postgres->url));
	fixture = fixture_start((struct server_options){0});
	create_tables(fixture_connect(&fixture, ""));

	int failures =
		run_cases(cases, test_conversation) + cmocka_run_group_tests(tests, NULL, NULL);

	fixture_stop(&fixture);
	postgres_stop(postgres);
	return failures;
}
