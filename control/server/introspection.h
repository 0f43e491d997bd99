/* Clients ask about the catalog in SQL that only PostgreSQL can run. The statements of psql 15, of
 * JDBC and of Grafana are recognised here, and asked again of Weir's own catalog views. */
#pragma once

#include "weir/storage/base/error.h"

/* Sets `rewritten` to SQL for g_free(), or to NULL for any statement that is not one of those. */
WEIR_MUST_CHECK int introspection_rewrite(const char *sql, char **rewritten, struct error *err);
