/* SQL text, read by PostgreSQL's own grammar. Any thread may call these. */
#pragma once

#include "weir/control/sql/limits.h"
#include "weir/storage/base/arena.h"

/* Finds the statements of a script, leaving out empty ones. The spans point into `script`, and
 * their array is for g_free(). Fails only on a bad token, such as an unterminated string. */
WEIR_MUST_CHECK int sql_split(const char *script, struct span **statements, size_t *count,
			      struct error *err);

/* One statement's tree. It never changes, so it can be bound any number of times. */
struct syntax;

/* The tree lives in `arena`, whose budget must also have room for the parser. Text that holds no
 * statement is allowed; several are 42601. */
WEIR_MUST_CHECK int sql_parse(struct span text, struct arena *arena, const struct syntax **syntax,
			      struct error *err);

/* The highest $n that the statement mentions. */
size_t syntax_parameter_count(const struct syntax *syntax);
