#include "tests/e2e/sql/subject.h"

#include <libpq-fe.h>

#include "control/sql/syntax.h"
#include "tests/e2e/harness.h"
#include "tests/support/postgres.h"
#include "weir/control/coordinator/statement.h"

#define NULL_TEXT "\\N"
#define COPY_SIZE_MAX 128

struct subject {
	PGconn *connection; /* NULL if embedded */
	struct postgres *postgres;
	struct target *cluster;
	struct database *database;
	struct session *session;
};

static void ignore_notice(void *context, const char *message)
{
	(void)context;
	(void)message;
}

static struct subject *connect_subject(struct subject subject, const char *url)
{
	subject.connection = PQconnectdb(url);
	assert_string_equal(PQerrorMessage(subject.connection), "");
	PQsetNoticeProcessor(subject.connection, ignore_notice, NULL);
	return g_memdup2(&subject, sizeof(subject));
}

struct subject *subject_connect(const char *url)
{
	return connect_subject((struct subject){0}, url);
}

struct subject *subject_open_postgres(void)
{
	struct postgres *postgres = postgres_start();

	if (!postgres)
		return NULL;
	struct subject *subject =
		connect_subject((struct subject){.postgres = postgres}, postgres->url);

	subject_run(subject, "SET jit = off");
	return subject;
}

struct subject *subject_open_cluster(unsigned nodes)
{
	struct target *cluster = target_open_cluster(nodes, NULL);

	return connect_subject((struct subject){.cluster = cluster}, cluster->url);
}

struct subject *subject_open_embedded(void)
{
	struct subject *subject = g_new0(struct subject, 1);
	struct error err;

	assert_ok(database_open(&(struct database_options){0}, &subject->database, &err), &err);
	assert_ok(session_open(subject->database, &(struct session_options){0}, &subject->session,
			       &err),
		  &err);
	return subject;
}

void subject_close(struct subject *subject)
{
	if (!subject)
		return;
	if (subject->session) {
		session_close(subject->session);
		database_close(subject->database);
	}
	PQfinish(subject->connection);
	postgres_stop(subject->postgres);
	if (subject->cluster)
		target_close(subject->cluster);
	g_free(subject);
}

static void ask_server(PGconn *connection, const char *sql, struct answer *answer)
{
	PGresult *result = PQexec(connection, sql);
	const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
	const char *position = PQresultErrorField(result, PG_DIAG_STATEMENT_POSITION);

	if (PQstatus(connection) != CONNECTION_OK)
		fail_msg("the server went away during %.2000s", sql);
	if (sqlstate) {
		error_word_sql(&answer->error, sqlstate, "%s",
			       PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
		answer->error.position = position ? (int)strtol(position, NULL, 10) : 0;
	}
	for (int i = 0; i < PQnfields(result); i++)
		g_string_append_printf(answer->header, "%s:%u|", PQfname(result, i),
				       PQftype(result, i));
	for (int row = 0; row < PQntuples(result); row++) {
		GString *text = g_string_new("");

		for (int i = 0; i < PQnfields(result); i++) {
			g_string_append(text, PQgetisnull(result, row, i)
						      ? NULL_TEXT
						      : PQgetvalue(result, row, i));
			g_string_append_c(text, '|');
		}
		g_ptr_array_add(answer->rows, g_string_free(text, false));
	}
	PQclear(result);
}

static void add_rows(const struct batch *batch, const struct zone *zone, GPtrArray *rows)
{
	struct buffer text = {0};

	for (size_t row = 0; row < batch->rows; row++, text.size = 0) {
		for (size_t i = 0; i < batch->column_count; i++) {
			const struct vector *column = &batch->columns[i];

			if (vector_is_null(column, row))
				buffer_append(&text, NULL_TEXT, strlen(NULL_TEXT));
			else
				value_format(column->type, column->values[row], zone, &text);
			buffer_append(&text, "|", 1);
		}
		buffer_append(&text, "", 1);
		g_ptr_array_add(rows, g_strdup((char *)text.data));
	}
	buffer_free(&text);
}

static int run_prepared(struct subject *subject, struct statement *statement,
			struct copy_channel *channel, struct answer *answer, struct error *err)
{
	const struct statement_shape *shape = statement_shape(statement);
	struct cursor *cursor;
	struct batch batch;
	int rc = 0;

	TRY(statement_run(statement, NULL, channel, &cursor, err));
	for (size_t i = 0; shape->result == RESULT_ROWS && i < shape->column_count; i++)
		g_string_append_printf(answer->header, "%s:%u|", shape->columns[i].name,
				       type_oid(shape->columns[i].type));
	while (shape->result == RESULT_ROWS &&
	       (rc = cursor_next(cursor, NO_DEADLINE, &batch, err)) == EXECUTION_ROWS)
		add_rows(&batch, session_zone(subject->session), answer->rows);
	cursor_close(cursor);
	return rc;
}

static void ask_embedded(struct subject *subject, const char *sql, struct copy_channel *channel,
			 struct answer *answer)
{
	struct statement *statement;
	struct error err;
	int rc = statement_prepare(subject->session, (struct span){sql, strlen(sql)}, NULL, 0,
				   &statement, &err);

	if (rc >= 0) {
		rc = run_prepared(subject, statement, channel, answer, &err);
		statement_free(statement);
	}
	if (rc < 0)
		answer->error = err;
}

static bool is_ordered(const char *sql)
{
	for (int depth = 0; *sql; sql++) {
		depth += (*sql == '(') - (*sql == ')');
		if (!depth && g_ascii_strncasecmp(sql, "ORDER BY", strlen("ORDER BY")) == 0)
			return true;
	}
	return false;
}

static int compare_rows(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static struct answer answer_new(void)
{
	return (struct answer){.header = g_string_new(""),
			       .rows = g_ptr_array_new_with_free_func(g_free)};
}

struct answer subject_ask(struct subject *subject, const char *sql)
{
	struct answer answer = answer_new();

	if (subject->connection)
		ask_server(subject->connection, sql, &answer);
	else
		ask_embedded(subject, sql, NULL, &answer);
	if (!is_ordered(sql))
		g_ptr_array_sort(answer.rows, compare_rows);
	return answer;
}

void answer_free(struct answer *answer)
{
	g_string_free(answer->header, true);
	g_ptr_array_unref(answer->rows);
}

bool answer_is_refusal(const struct answer *answer)
{
	return strcmp(answer->error.sqlstate, SQLSTATE_UNSUPPORTED) == 0;
}

static const char *row_at(const struct answer *answer, size_t row)
{
	return row < answer->rows->len ? answer->rows->pdata[row] : "(no more rows)";
}

static void show_answer(const char *name, const struct answer *answer, size_t row)
{
	if (*answer->error.sqlstate)
		fprintf(stderr, "\t%s: %s %s\n", name, answer->error.sqlstate,
			answer->error.message);
	else
		fprintf(stderr, "\t%s: %s with %u rows; row %zu is %s\n", name, answer->header->str,
			answer->rows->len, row + 1, row_at(answer, row));
}

bool answers_agree(const char *sql, const struct answer *ours, const struct answer *theirs)
{
	size_t row = 0, count = MAX(ours->rows->len, theirs->rows->len);

	while (row < count && strcmp(row_at(ours, row), row_at(theirs, row)) == 0)
		row++;
	if (strcmp(ours->error.sqlstate, theirs->error.sqlstate) == 0 &&
	    (*ours->error.sqlstate ||
	     (row == count && g_string_equal(ours->header, theirs->header))))
		return true;
	fprintf(stderr, "%.20000s\n", sql);
	show_answer("Weir", ours, row);
	show_answer("PostgreSQL", theirs, row);
	return false;
}

static void check_success(const char *sql, struct answer *answer)
{
	if (*answer->error.sqlstate)
		fail_msg("%.300s\n%s", sql, answer->error.message);
	answer_free(answer);
}

void subject_run(struct subject *subject, const char *script)
{
	char **statements = script_statements(script);

	for (char **sql = statements; *sql; sql++) {
		struct answer answer = subject_ask(subject, *sql);

		check_success(*sql, &answer);
	}
	g_strfreev(statements);
}

struct text_channel {
	struct copy_channel channel;
	struct span rest;
};

static ssize_t read_text(struct copy_channel *channel, void *bytes, size_t capacity,
			 struct error *err)
{
	struct span *rest = &CONTAINER_OF(channel, struct text_channel, channel)->rest;
	size_t size = MIN(capacity, rest->size);

	(void)err;
	memcpy(bytes, rest->data, size);
	*rest = (struct span){(const char *)rest->data + size, rest->size - size};
	return (ssize_t)size;
}

static void expect_status(PGconn *connection, PGresult *result, ExecStatusType status)
{
	if (PQresultStatus(result) != status)
		fail_msg("%s", PQerrorMessage(connection));
	PQclear(result);
}

static void end_copy(PGconn *connection)
{
	expect_status(connection, PQgetResult(connection), PGRES_COMMAND_OK);
	assert_null(PQgetResult(connection));
}

/* The rows of a table, as COPY writes them. */
static GString *copy_out(PGconn *connection, const char *table)
{
	char sql[COPY_SIZE_MAX], *row;
	GString *text = g_string_new("");

	snprintf(sql, sizeof(sql), "COPY %s TO STDOUT", table);
	expect_status(connection, PQexec(connection, sql), PGRES_COPY_OUT);
	for (int size; (size = PQgetCopyData(connection, &row, false)) > 0; PQfreemem(row))
		g_string_append_len(text, row, size);
	end_copy(connection);
	return text;
}

void subject_copy_table(struct subject *postgres, struct subject *weir, const char *table)
{
	g_autoptr(GString) text = copy_out(postgres->connection, table);
	char in[COPY_SIZE_MAX];

	snprintf(in, sizeof(in), "COPY %s FROM STDIN", table);
	if (weir->connection) {
		expect_status(weir->connection, PQexec(weir->connection, in), PGRES_COPY_IN);
		assert_int_equal(PQputCopyData(weir->connection, text->str, (int)text->len), 1);
		assert_int_equal(PQputCopyEnd(weir->connection, NULL), 1);
		end_copy(weir->connection);
		return;
	}
	struct text_channel source = {{read_text}, {text->str, text->len}};
	struct answer answer = answer_new();

	ask_embedded(weir, in, &source.channel, &answer);
	check_success(in, &answer);
}

char **script_statements(const char *script)
{
	struct span *spans;
	struct error err;
	size_t count;

	assert_ok(sql_split(script, &spans, &count, &err), &err);
	char **statements = g_new0(char *, count + 1);

	for (size_t i = 0; i < count; i++)
		statements[i] = g_strndup(spans[i].data, spans[i].size);
	g_free(spans);
	return statements;
}

char *read_or_skip(const char *path)
{
	char *text = NULL;

	if (!g_file_get_contents(path, &text, NULL, NULL)) {
		print_message("%s is missing\n", path);
		skip();
	}
	return text;
}

static void run_file(struct subject *subject, const char *path)
{
	g_autofree char *script = NULL;

	assert_true(g_file_get_contents(path, &script, NULL, NULL));
	subject_run(subject, script);
}

static struct subject *with_tables(struct subject *postgres, struct subject *weir)
{
	static const char *const tables[] = {"flows", "many", "few", "nets"};

	run_file(weir, "tests/e2e/sql/tables.sql");
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		subject_copy_table(postgres, weir, tables[i]);
	return weir;
}

struct subject *subjects_open(struct subject **embedded, struct subject **cluster)
{
	struct subject *postgres = subject_open_postgres();

	if (!postgres)
		return NULL;
	run_file(postgres, "tests/e2e/sql/tables.sql");
	run_file(postgres, "tests/e2e/sql/fill.sql");
	*embedded = with_tables(postgres, subject_open_embedded());
	*cluster = with_tables(postgres, subject_open_cluster(2));
	return postgres;
}
