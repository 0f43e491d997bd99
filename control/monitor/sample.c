#include "control/monitor/sample.h"

#include "control/coordinator/binding.h"
#include "control/coordinator/views.h"

struct sample {
	struct session *session;
	struct binding binding;
	const struct system_view *view; /* that `rows` are of */
	struct sql_relation rows;
};

int sample_open(struct database *database, struct sample **sample, struct error *err)
{
	struct session *session;

	TRY(session_open(database, &(struct session_options){0}, &session, err));
	*sample = g_new0(struct sample, 1);
	(*sample)->session = session;
	binding_init(&(*sample)->binding, session, database_budget(database));
	return 0;
}

void sample_close(struct sample *sample)
{
	binding_finish(&sample->binding);
	session_close(sample->session);
	g_free(sample);
}

int sample_read(struct sample *sample, const char *name, const struct sql_relation **rows,
		struct error *err)
{
	const struct system_view *view = system_view_find("weir", name);
	struct view_rows source = {.session = sample->session, .arena = &sample->binding.arena};

	*rows = &sample->rows;
	if (view == sample->view)
		return 0;
	TRY(binding_snapshot(&sample->binding, &source.snapshot, err));
	TRY(system_view_read(view, &source, &sample->rows, err));
	sample->view = view;
	return 0;
}

struct sample_cell sample_cell(const struct sql_relation *rows, size_t row, const char *column)
{
	size_t at = 0;

	while (at < rows->column_count && strcmp(rows->columns[at].name, column) != 0)
		at++;
	g_assert(at < rows->column_count);
	return (struct sample_cell){rows->columns[at].type,
				    rows->cells[row * rows->column_count + at]};
}

void sample_cell_format(struct sample_cell cell, struct buffer *text)
{
	value_format(cell.type, cell.scalar.value, NULL, text);
}

bool sample_cell_is(struct sample_cell cell, const char *text)
{
	struct buffer own = {0};

	sample_cell_format(cell, &own);

	bool same =
		span_equal((struct span){own.data, own.size}, (struct span){text, strlen(text)});

	buffer_free(&own);
	return same;
}
