/* Single values: their types' names, and their text, binary forms and order, all as in PostgreSQL.
 * Any thread may call these. A boxed result lives in the `arena` that is passed. */
#pragma once

#include "weir/storage/types/datum.h"
#include "weir/storage/types/zone.h"

/* As PostgreSQL writes it: "timestamp with time zone". */
const char *type_name(enum type type);
/* As pg_type has it: "timestamptz", "int4". */
const char *type_short_name(enum type type);
/* Finds a type by either name. */
bool type_find(const char *name, enum type *type);
uint32_t type_oid(enum type type);
bool type_from_oid(uint32_t oid, enum type *type);
/* pg_type's typlen: the size of the binary form, or -1 if that varies. */
int type_length(enum type type);

/* A modifier is PostgreSQL's typmod: the (10, 2) of numeric(10, 2), or varchar's or a timestamp's
 * one number. */
#define TYPE_NO_MODIFIER (-1)
WEIR_MUST_CHECK int type_make_modifier(enum type type, const int32_t *numbers, size_t count,
				       int32_t *modifier, struct error *err);
/* Appends the name with its modifier: "character varying(20)". */
void type_format(enum type type, int32_t modifier, struct buffer *text);
/* Rounds a value to a modifier, or fails if it does not fit. An explicit cast cuts long text. */
WEIR_MUST_CHECK int value_apply_modifier(enum type type, int32_t modifier, bool is_explicit,
					 struct arena *arena, datum *value, struct error *err);

/* Reads untrusted text, and no byte outside it. */
WEIR_MUST_CHECK int value_parse(enum type type, struct span text, const struct zone *zone,
				struct arena *arena, datum *value, struct error *err);
/* Appends the value's text. */
void value_format(enum type type, datum value, const struct zone *zone, struct buffer *text);

/* Appends PostgreSQL's binary form, without a length. */
void value_send(enum type type, datum value, struct buffer *bytes);
/* Reads an untrusted binary form. */
WEIR_MUST_CHECK int value_receive(enum type type, struct span bytes, struct arena *arena,
				  datum *value, struct error *err);
/* Whether an untrusted datum is one that Weir could have made. The caller has already checked that
 * a boxed datum points at a whole blob. */
bool value_is_valid(enum type type, datum value);

#define THREE_WAY(left, right) (((left) > (right)) - ((left) < (right)))

/* Negative, zero or positive, in SQL order. */
int value_compare(enum type type, datum left, datum right);
/* Appends bytes whose memcmp order is SQL order. No value's bytes are a prefix of another's. */
void value_sort_key(enum type type, datum value, struct buffer *key);
/* Whether values that are equal in SQL always have equal datums or blobs. */
bool type_is_canonical(enum type type);
/* The one value that stands for all that are equal to this one. */
datum value_canonical(enum type type, datum value, struct arena *arena);
/* Whether two datums or blobs are the same, bit for bit. */
bool value_identical(enum type type, datum left, datum right);
/* Equal for identical values. Not for storing. */
uint64_t value_hash(enum type type, datum value);

#define division_by_zero(err) error_sql(err, "22012", "division by zero")

/* Adds two numerics or two intervals. */
WEIR_MUST_CHECK int value_add(enum type type, datum left, datum right, struct arena *arena,
			      datum *sum, struct error *err);

datum numeric_from_int128(__int128 number, struct arena *arena);
/* The address is in network order: 4 bytes or 16. The mask covers all of it. */
datum inet_from_bytes(const uint8_t *address, size_t size, struct arena *arena);

/* From 1970 to 2000, where timestamps count from. */
#define TIMESTAMP_UNIX_OFFSET_US INT64_C(946684800000000)
/* The present, as a timestamptz. */
datum timestamp_now(void);
