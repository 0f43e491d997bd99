/* Drives the weir program as a user does. */
#pragma once

#include "tests/support/process.h"

/* The program's path, to begin ARGUMENTS() with. */
const char *weir_program(void);

/* Runs weir with these arguments. `input` may be NULL. */
#define weir_run(input, ...) process_run(ARGUMENTS(weir_program(), __VA_ARGS__), input)

/* A database. One that a failed test leaves open is closed when the program ends. */
struct target {
	char *folder;	/* for the test's own files too */
	char *data;	/* the folder's --db or --dir */
	char *url;	/* NULL if embedded */
	char *argument; /* "--db=DIR" or "--connect=URL" */
};

struct target *target_open_embedded(void);
/* `options` are more for `weir cluster up`, from ARGUMENTS(), or NULL. */
struct target *target_open_cluster(unsigned nodes, const char *const *options);
/* Stops a cluster, and deletes the folder. */
void target_close(struct target *target);

/* Runs statements, with results as CSV. */
struct outcome target_sql(const struct target *target, const char *sql);
/* The statements must succeed. Returns their output without its first line, the header, for
 * g_free(). */
char *target_rows(const struct target *target, const char *sql);
/* The one number that a query gives. */
int64_t target_number(const struct target *target, const char *sql);

/* `expected` is as target_rows() gives it: "1,a\n2,b\n", or "" if there are no rows. */
void assert_rows(const struct target *target, const char *sql, const char *expected);
/* The statements must exit with 1, and `fragment` must be in what they say. */
void assert_refused(const struct target *target, const char *sql, const char *fragment);
