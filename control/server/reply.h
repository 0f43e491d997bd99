/* The messages that the server sends. */
#pragma once

#include "control/server/wire.h"
#include "weir/control/coordinator/statement.h"

/* An ErrorResponse for "ERROR" and "FATAL", and otherwise a NoticeResponse. The error's position
 * is sent as it is, so it must already count characters. */
void reply_report(struct wire *wire, const char *severity, const struct error *report);
void reply_setting(struct wire *wire, const char *name, const char *value);
/* The settings that have changed, then ReadyForQuery. Flushes. */
void reply_ready(struct wire *wire, struct session *session);
void reply_complete(struct wire *wire, const char *tag);

/* `binary` has an entry for each column, or is NULL for text throughout. */

/* A RowDescription, or NoData. */
void reply_describe(struct wire *wire, const struct statement_shape *shape, const bool *binary);
/* Sends nothing of a row that is too long. */
WEIR_MUST_CHECK int reply_row(struct wire *wire, const struct batch *batch, size_t row,
			      const bool *binary, const struct zone *zone, struct error *err);
