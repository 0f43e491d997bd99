/* Prints results as a table, CSV or JSON lines, in bounded memory.
 * For each result call printer_begin(), add its rows, then call printer_end(). */
#pragma once

#include <argp.h>
#include <stdio.h>

#include "weir/storage/types/batch.h"
#include "weir/storage/types/value.h"

enum format {
	FORMAT_TABLE,
	FORMAT_CSV,
	FORMAT_JSON,
};

WEIR_MUST_CHECK int format_parse(const char *name, enum format *format, struct error *err);
/* Reads the argument of --format, or exits with EXIT_USAGE. */
enum format option_format(const struct argp_state *state, const char *text);

struct printer;

struct printer *printer_create(enum format format, FILE *file);
void printer_free(struct printer *printer);
/* For results that continue one another: CSV has one header, and a table of no rows is left out. */
void printer_make_running(struct printer *printer);

/* The columns are borrowed for the call. */
void printer_begin(struct printer *printer, const struct column *columns, size_t count);
/* Adds a row of values in PostgreSQL's text form. A span with no data is NULL. */
WEIR_MUST_CHECK int printer_add_row(struct printer *printer, const struct span *values,
				    struct error *err);
WEIR_MUST_CHECK int printer_add_batch(struct printer *printer, const struct batch *batch,
				      const struct zone *zone, struct error *err);
/* Writes what is held back. `rc` is the outcome of reading the result: after a failure the table
 * gets no row count, and a result with no rows yet prints nothing. Returns `rc` if that is a
 * failure, and otherwise whether the writing worked. */
WEIR_MUST_CHECK int printer_end(struct printer *printer, int rc, struct error *err);

/* Passes text through unformatted, outside any result. printer_end() writes the last of it. */
WEIR_MUST_CHECK int printer_add_text(struct printer *printer, struct span text, struct error *err);
