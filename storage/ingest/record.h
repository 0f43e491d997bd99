/* Splits delimited text into records and fields. Any thread may call these. */
#pragma once

#include "weir/storage/base/memory.h"

/* Text is searched a vector at a time, so this many bytes past its end must be readable. */
#define TEXT_SLACK 64

enum syntax {
	SYNTAX_COPY_TEXT, /* backslash escapes, and no quotes */
	SYNTAX_COPY_CSV,  /* a quote opens wherever it stands */
	SYNTAX_SAVED_CSV, /* a quote opens only a field, which may have padding around it */
};

struct dialect {
	enum syntax syntax;
	char delimiter;
	char quote; /* the backslash, in COPY's text; 0 if nothing is quoted */
	char escape;
	char newline; /* a line feed, which a carriage return may precede, or a carriage return */
};

struct field {
	const char *text; /* with TEXT_SLACK after it */
	uint32_t size;
	bool quoted; /* or escaped, so that it cannot stand for NULL */
};

/* The field without the spaces and tabs around it, unless it is quoted. */
struct field field_trimmed(const struct field *field);

/* The same, even within quotes. */
static inline struct field field_stripped(const struct field *field)
{
	struct field own = field_trimmed(&(struct field){field->text, field->size});

	own.quoted = field->quoted;
	return own;
}

/* Start with record_init(). */
struct record {
	struct span bytes; /* with its line end */
	size_t field_count;
	size_t field_capacity; /* further fields are counted, but not kept */
	struct field *fields;
	const char *fault; /* why it could not be split, or NULL */
	struct buffer unescaped;
	struct span null; /* COPY's text compares this before it reads escapes */
};

void record_init(struct record *record, struct budget *budget, size_t field_capacity);
void record_free(struct record *record);

/* Just past the line end of the record that starts at `at`, or NULL if that is not before `end`. */
const char *record_end(const struct dialect *dialect, const char *at, const char *end);
/* Passes quickly over some whole records, often nearly all, and returns where the next starts. */
const char *record_skip_many(const struct dialect *dialect, const char *at, const char *end);
/* Splits the record that starts at `at`, and returns where the next one does. The last byte before
 * `end` is a newline. The fields live until the next call. */
const char *record_read(struct record *record, const struct dialect *dialect, const char *at,
			const char *end);

/* The newline that the first record ends with. */
char dialect_find_newline(const struct dialect *dialect, const char *at, const char *end);
size_t dialect_count_lines(const struct dialect *dialect, const char *at, const char *end);
