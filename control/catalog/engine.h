/* The SQL database beneath the catalog. Statements are in the SQL that SQLite and PostgreSQL share,
 * with $1 for parameters, and with columns of the types bigint, text and bytea. Any thread may call
 * engine_query(); a transaction needs a connection to itself, and ends at its first failure. */
#pragma once

#include "weir/storage/base/arena.h"

struct engine;

enum cell_kind {
	CELL_NULL,
	CELL_NUMBER,
	CELL_TEXT,
	CELL_BYTES,
};

/* A parameter, or a value of a result. A NULL reads as 0 and NULL. */
struct cell {
	enum cell_kind kind;
	int64_t number;
	const char *text;
	size_t size; /* of bytes, which `text` points to */
};

static inline struct cell cell_number(uint64_t number)
{
	return (struct cell){CELL_NUMBER, (int64_t)number};
}

static inline struct cell cell_text(const char *text)
{
	return (struct cell){text ? CELL_TEXT : CELL_NULL, .text = text};
}

static inline struct cell cell_span(struct span bytes)
{
	return (struct cell){CELL_BYTES, .text = bytes.size ? bytes.data : "", bytes.size};
}

static inline struct cell cell_bytes(const struct buffer *bytes)
{
	return cell_span((struct span){bytes->data, bytes->size});
}

/* The caller sets `arena`, where the cells will live. */
struct result {
	struct arena *arena;
	size_t row_count;
	size_t width;
	const struct cell *cells;
};

static inline const struct cell *result_row(const struct result *result, size_t row)
{
	return result->cells + row * result->width;
}

/* For SQLite. The file must exist; an empty one is an empty database. */
WEIR_MUST_CHECK int engine_open(const char *path, struct engine **engine, struct error *err);
void engine_close(struct engine *engine);
/* For messages. */
const char *engine_name(const struct engine *engine);

/* `sql` is one statement, in a string that lives for ever. `result` may be NULL. Returns how many
 * rows the statement gave. */
WEIR_MUST_CHECK int engine_query(struct engine *engine, const char *sql,
				 const struct cell *parameters, struct result *result,
				 struct error *err);
/* The same for a read within a snapshot, which needs a `result`. It may give an earlier answer
 * again if nothing has been committed since, and so does not show that this appliance still leads.
 */
WEIR_MUST_CHECK int engine_recall(struct engine *engine, const char *sql,
				  const struct cell *parameters, struct result *result,
				  struct error *err);
#define PARAMETERS(...) ((const struct cell[]){__VA_ARGS__})

WEIR_MUST_CHECK int engine_has_table(struct engine *engine, const char *name, struct error *err);

/* Waits until no other thread or process is in a transaction. */
WEIR_MUST_CHECK int engine_begin(struct engine *engine, struct error *err);
/* Commits durably if `rc` is not a failure, and otherwise rolls back and returns `rc`. A commit
 * that fails has changed nothing, unless its SQLSTATE is 08007: then that could not be found out.
 */
WEIR_MUST_CHECK int engine_end(struct engine *engine, int rc, struct error *err);
