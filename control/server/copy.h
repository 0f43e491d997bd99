/* Carries the data of a COPY between its statement and the client. */
#pragma once

#include "control/server/connection.h"
#include "weir/control/coordinator/statement.h"

/* As statement_run(). Any other statement just runs. */
WEIR_MUST_CHECK int copy_run(struct connection *connection, struct statement *statement,
			     const struct scalar *parameters, struct cursor **cursor,
			     struct error *err);
