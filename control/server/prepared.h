/* A client's statement, made ready to run. Portals share it with the table of named statements. */
#pragma once

#include "control/server/connection.h"
#include "weir/control/coordinator/statement.h"

struct prepared {
	const struct statement_shape *shape;
	struct statement *statement;
	/* What errors' positions count in. Empty if the statement was rewritten. */
	char *text;
	long characters_before; /* in the client's message */
	struct budget *budget;
};

/* `characters_before` is the length of what came before the statement in its message. Like
 * prepared_locate(), it leaves an error's position in the message's characters. */
WEIR_MUST_CHECK int prepared_create(struct connection *connection, struct span text,
				    long characters_before, const enum type *types,
				    size_t type_count, struct prepared **prepared,
				    struct error *err);
struct prepared *prepared_acquire(struct prepared *prepared);
/* A GDestroyNotify. */
void prepared_release(void *prepared);

/* Turns the position of an error, a byte of `text`, into a character of the client's message. */
void prepared_locate(const char *text, long characters_before, struct error *err);
/* Words the error for a name that no statement has. */
WEIR_MUST_CHECK int prepared_missing(const char *name, struct error *err);
