/* The system views at one moment, read without a statement, so that watching a database leaves no
 * trace in weir.queries. One thread owns a sample. */
#pragma once

#include "control/sql/command.h"
#include "weir/control/coordinator/database.h"

struct sample;

WEIR_MUST_CHECK int sample_open(struct database *database, struct sample **sample,
				struct error *err);
void sample_close(struct sample *sample);
/* Gives the rows of a view in the schema weir, which last until another view is read. */
WEIR_MUST_CHECK int sample_read(struct sample *sample, const char *view,
				const struct sql_relation **rows, struct error *err);

struct sample_cell {
	enum type type;
	struct scalar scalar;
};

/* The view has a column of this name. */
struct sample_cell sample_cell(const struct sql_relation *rows, size_t row, const char *column);
/* Appends the text of a cell that is not NULL. */
void sample_cell_format(struct sample_cell cell, struct buffer *text);
bool sample_cell_is(struct sample_cell cell, const char *text);
