/* Splits JSON Lines into records. A nested object's keys are joined to its own with _, an array is
 * one value in its JSON text, and null is as an absent key. One thread owns a reader. */
#pragma once

#include "storage/ingest/record.h"

struct json_reader;

/* A record has a field for each of these plain names, which outlive the reader. */
struct json_reader *json_reader_create(const char *const *names, size_t count);
/* Takes NULL. */
void json_reader_destroy(struct json_reader *reader);

/* As record_read(). The record has room for all the names. */
const char *json_read(struct json_reader *reader, struct record *record, char newline,
		      const char *at, const char *end);
/* With no reader, the text is delimited. */
static inline const char *json_or_delimited_read(struct json_reader *reader, struct record *record,
						 const struct dialect *dialect, const char *at,
						 const char *end)
{
	return reader ? json_read(reader, record, dialect->newline, at, end)
		      : record_read(record, dialect, at, end);
}

/* The plain names of the last record's keys that have no field, and NULL past the last. */
const char *json_other_key(const struct json_reader *reader, size_t index);
