/* Puts one statement to Weir and to PostgreSQL, and compares all that they answer: the columns'
 * names and types and the rows, or the error's SQLSTATE. */
#pragma once

#include <glib.h>

#include "tests/support/test.h"

/* PostgreSQL, Weir in this process, or a cluster. */
struct subject;

/* NULL if PostgreSQL is not installed. */
struct subject *subject_open_postgres(void);
struct subject *subject_connect(const char *url);
struct subject *subject_open_embedded(void);
struct subject *subject_open_cluster(unsigned nodes);
/* Takes NULL. */
void subject_close(struct subject *subject);

struct answer {
	struct error error; /* with an empty SQLSTATE if there was none */
	GString *header;
	GPtrArray *rows; /* as text */
};

/* Rows are sorted, unless the statement ends with an ORDER BY. */
struct answer subject_ask(struct subject *subject, const char *sql);
void answer_free(struct answer *answer);
bool answer_is_refusal(const struct answer *answer);
/* Shows how the two differ, if they do. */
bool answers_agree(const char *sql, const struct answer *ours, const struct answer *theirs);

/* Each statement of the script must succeed. */
void subject_run(struct subject *subject, const char *script);
/* Adds the rows of a table of PostgreSQL's to the table of that name in Weir. */
void subject_copy_table(struct subject *postgres, struct subject *weir, const char *table);

/* The statements of a script, for g_strfreev(). */
char **script_statements(const char *script);
/* Skips the test if there is no such file. For g_free(). */
char *read_or_skip(const char *path);

/* Opens all three, each with the tables of tables.sql and the same rows, and returns PostgreSQL.
 * If that is not installed it opens none. */
struct subject *subjects_open(struct subject **embedded, struct subject **cluster);
