/* Statements are prepared once and run any number of times. Each run sees one snapshot of the
 * tables, and each write is committed before its run returns. */
#pragma once

#include "weir/control/coordinator/session.h"
#include "weir/dataplane/exec/execution.h"

struct statement;
struct cursor;

/* Finds the statements of a script, leaving out empty ones. The spans point into `script`, and
 * their array is for g_free(). If there are several, it fails on bad syntax in any of them, so that
 * none is run. */
WEIR_MUST_CHECK int statement_split(struct session *session, const char *script,
				    struct span **statements, size_t *count, struct error *err);

enum statement_result {
	RESULT_EMPTY, /* the text held no statement */
	RESULT_TAG,   /* only a command tag */
	RESULT_ROWS,
	RESULT_COPY_IN,
	RESULT_COPY_OUT,
};

struct statement_shape {
	enum statement_result result;
	size_t parameter_count;
	const enum type *parameter_types;
	size_t column_count; /* of the rows that are returned or copied */
	const struct column *columns;
	bool copies_binary;
	/* The named statement that the server is to forget after a run, "" for all, or NULL. */
	const char *deallocates;
};

/* A parameter's type is to be inferred. */
#define TYPE_INFERRED TYPE_COUNT

/* Checks one statement against the present tables. `types` declares the first parameters. Here and
 * in statement_run(), an error's position counts from the start of `text`. */
WEIR_MUST_CHECK int statement_prepare(struct session *session, struct span text,
				      const enum type *types, size_t type_count,
				      struct statement **statement, struct error *err);
/* Lives as long as the statement. */
const struct statement_shape *statement_shape(const struct statement *statement);
/* Its cursors may live on. */
void statement_free(struct statement *statement);

/* The client's end of a COPY. `read` may be called on any thread, one call at a time. */
struct copy_channel {
	/* Returns how many bytes it gave, 0 at their end, or a negative errno. */
	ssize_t (*read)(struct copy_channel *channel, void *bytes, size_t capacity,
			struct error *err);
	/* Takes one whole row, or the header. */
	int (*write)(struct copy_channel *channel, struct span row, struct error *err);
};

/* Waits for the statement's turn and starts it. Unless its result is RESULT_ROWS, it is over when
 * this returns. There is a value of the shape's type for each parameter, borrowed for the call.
 * Only a COPY needs `channel`. A session may have several cursors open. */
WEIR_MUST_CHECK int statement_run(struct statement *statement, const struct scalar *parameters,
				  struct copy_channel *channel, struct cursor **cursor,
				  struct error *err);

/* As execution_next(): returns an execution_state or a negative errno. */
WEIR_MUST_CHECK int cursor_next(struct cursor *cursor, uint64_t deadline_ns, struct batch *batch,
				struct error *err);
/* Such as "SELECT 128" or "CREATE TABLE". Ready once the statement is over. */
const char *cursor_tag(const struct cursor *cursor);
/* Stops the statement if it is still running. */
void cursor_close(struct cursor *cursor);
