/* Finds a saved file's delimiter and header, and the columns that the header names. */
#pragma once

#include "storage/ingest/convert.h"

/* The start of a file: whole lines, with TEXT_SLACK after them. */
struct sample {
	struct dialect dialect; /* its delimiter is 0 until it is known */
	const char *start;
	const char *end;
	bool is_json;
	const struct text_format *format; /* NULL unless it is a flow format */
	const char *null;		  /* if the file says what stands for NULL */
};

struct header {
	struct span bytes; /* in the sample, with its line end */
	size_t count;
	const char **names; /* as they are written; an empty one is "column_N" */
	bool *unnamed;
	bool padded;	  /* some name has spaces around it */
	enum type *types; /* NULL unless the file declares them */
};

/* Adds a name to a header that has only been made by this. The name is borrowed. */
void header_add(struct header *header, const char *name, struct arena *arena);
/* The first field with exactly this name, or -1. */
int header_position(const struct header *header, const char *name);

/* Sets the sample's delimiter, if it has none. With a target, the header is the line that names the
 * most columns. Without one, it is the first line that is about as wide as the rows. */
WEIR_MUST_CHECK int header_find(struct sample *sample, const struct ingest_target *target,
				struct arena *arena, struct header *header, struct error *err);

/* The field as a string, with anything that is not UTF-8 replaced. */
const char *field_text(const struct field *field, struct arena *arena);
/* A name as SQL would have it unquoted: "Src IP" gives "src_ip". */
char *header_plain_name(const char *name, struct arena *arena);
/* The same, with points replaced too: "id.orig_h" gives "id_orig_h". */
char *header_flat_name(const char *name, struct arena *arena);

struct header_mapping {
	struct copy_field *fields; /* for each of the header's names */
	bool *fed;		   /* for each column: whether a field feeds it */
};

WEIR_MUST_CHECK int header_map(const struct header *header, const struct ingest_target *target,
			       bool skip_unknown, struct arena *arena,
			       struct header_mapping *mapping, struct error *err);
