/* Single values: their names, text forms and order, all as in PostgreSQL. */
#pragma once

#include "weir/storage/types/datum.h"

/* A time zone. NULL stands for UTC. */
struct zone;

/* As PostgreSQL writes it: "timestamp with time zone". */
const char *type_name(enum type type);

/* Reads untrusted text. A boxed result lives in `arena`. */
WEIR_MUST_CHECK int value_parse(enum type type, struct span text, const struct zone *zone,
				struct arena *arena, datum *value, struct error *err);
/* Appends the value's text. */
void value_format(enum type type, datum value, const struct zone *zone, struct buffer *text);
/* Negative, zero or positive, in SQL order. */
int value_compare(enum type type, datum left, datum right);
/* Appends bytes whose memcmp order is SQL order. No value's bytes are a prefix of another's. */
void value_sort_key(enum type type, datum value, struct buffer *key);
/* Adds two numerics or two intervals. */
WEIR_MUST_CHECK int value_add(enum type type, datum left, datum right, struct arena *arena,
			      datum *sum, struct error *err);

datum numeric_from_int128(__int128 number, struct arena *arena);
