/* The database that targets run statements on, and a sink that uses every value. */
#pragma once

#include "tests/fuzz/target.h"
#include "weir/control/coordinator/backend.h"
#include "weir/control/coordinator/database.h"

/* Writes tables, but may reach no file or host. */
#define RIG_USER "fuzzer"

/* It has the tables of tests/e2e/sql/tables.sql, and two more like `flows`: `indexed` has every
 * table option, and `coded` has two batches of rows in runs, deltas and dictionaries. If the last
 * input changed it, it is made again. */
struct database *rig_database(void);
struct catalog *rig_catalog(void);

/* May change what a query is about to read. */
struct read_hook {
	void (*change)(struct read_hook *hook, struct table_read *read);
};

/* Runs statements, for a second at most. `hook` may be NULL. */
WEIR_MUST_CHECK int rig_run(const char *sql, struct read_hook *hook, struct error *err);

/* A job with one worker and 256 MiB, for job_finish(). */
void rig_start_job(struct job *job);
/* A folder for the targets' files. */
const char *rig_folder(void);
/* Writes a private file there, and gives its path for g_free(). */
char *rig_write_file(const char *name, struct span bytes);

/* Prints each value to nowhere. */
extern struct row_sink rig_sink;
