/* Binds statements against two tables that hold nothing but claim some rows: a large
 * flows (ts, src, dst, port, bytes, cost) and a small nets (net, owner, port). */
#pragma once

#include "control/sql/command.h"
#include "tests/support/test.h"

#define FIXTURE_PARAMETERS_MAX 8

struct bound {
	struct arena arena;
	struct error err;
	struct sql_command command;
	size_t parameter_count;
	enum type parameter_types[FIXTURE_PARAMETERS_MAX]; /* all inferred */
};

/* The caller frees the arena, whether or not this fails. */
int fixture_bind(const char *sql, struct bound *bound);
