/* Cells in PostgreSQL's binary forms. */
#pragma once

#include <libpq-fe.h>

#include "control/catalog/engine.h"

/* A statement's parameters, as libpq takes them. */
struct pg_parameters {
	int count;
	Oid *types;
	const char **values;
	int *sizes;
	int *formats;
};

/* Reads only the cells that `sql` names. The result borrows from them. */
struct pg_parameters pg_parameters_of(const char *sql, const struct cell *cells,
				      struct arena *arena);
void pg_read_rows(const PGresult *rows, struct result *result);
