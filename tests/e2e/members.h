/* Looks at and disturbs the members of a test's own cluster. */
#pragma once

#include <glib.h>
#include <signal.h>

#include "tests/e2e/harness.h"
#include "tests/support/await.h"

/* These two give text for g_free(). */
char *cluster_path(const struct target *target, const char *name);
char *file_text(const char *path);

pid_t member_pid(const struct target *target, const char *name);
/* The CPU time that it has used, in hundredths of a second. */
uint64_t member_cpu_ticks(const struct target *target, const char *name);
void member_signal(const struct target *target, const char *name, int signal);
/* Sets a value in NAME.conf. */
void member_configure(const struct target *target, const char *name, const char *section,
		      const char *key, const char *value);
unsigned member_segment_files(const struct target *target, const char *name);

/* Runs `weir cluster ACTION`. With no `refusal` it must succeed, and otherwise fail and say that.
 */
void cluster_run(const struct target *target, const char *action, const char *refusal);

/* Stops the cluster, sets a value in appliance.conf, and starts it again. */
void cluster_reconfigure(const struct target *target, const char *section, const char *key,
			 const char *value);
/* As target_open_cluster(), but no skew makes rows move unasked. Where a load's rows go depends on
 * its threads, so a test that counts a node's rows or files needs this. */
struct target *cluster_open_steady(unsigned nodes, const char *const *options);

/* As target_close(), but each member must stop by itself, with no sanitizer's report in its log. */
void cluster_close(struct target *target);

/* Loads `weir gen`'s rows into event_base. */
void load_events(const struct target *target, unsigned rows);
/* Starts a statement, with results as CSV. */
struct process start_sql(const struct target *target, const char *sql);
/* Asks again until the query gives these rows. */
void await_rows(const struct target *target, const char *sql, const char *expected);
/* The outcome has this status and says `fragment`, on standard error. Frees it. */
void assert_ends(struct outcome outcome, int status, const char *fragment);
