/* Writes random queries that have one right answer, over the tables that tables.sql makes. */
#pragma once

#include <stdint.h>

/* The same seed gives the same query. For g_free(). */
char *generate_query(uint64_t seed);
