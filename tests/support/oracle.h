/* Puts many small questions to PostgreSQL, and compares its answers with Weir's. */
#pragma once

#include "weir/storage/types/value.h"

/* Starts the server. Returns false if PostgreSQL is not installed. */
bool oracle_start(void);
void oracle_stop(void);
void oracle_set_zone(const char *name);

/* An answer is "TYPE TEXT", with NULL as the text of NULL, or "error SQLSTATE". These make one,
 * for g_free(). */
char *answer_of_value(enum type type, datum value, bool is_null, const struct zone *zone);
char *answer_of_error(const struct error *err);

/* Whether two answers that differ are both acceptable. */
typedef bool oracle_waiver(const char *expression, const char *ours, const char *theirs);

/* Queues an SQL expression with Weir's answer to it, and takes over both strings. */
void oracle_expect(char *expression, char *answer);
/* Asks all that is queued. Prints and counts the answers that differ. `waiver` may be NULL. */
size_t oracle_check(oracle_waiver *waiver);

/* 'TEXT'::TYPE, or with NULL for `text`, NULL::TYPE. For g_free(). */
char *oracle_literal(const char *text, enum type type);
