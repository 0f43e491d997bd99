#include "weir/storage/ingest/flow_files.h"

#include <glib.h>

#include "storage/ingest/capture_rows.h"
#include "storage/ingest/listener.h"
#include "weir/storage/ingest/adapter.h"

struct flow_files {
	struct job *job;
	const struct csv_options *options;
	struct csv_listener *listener;
	struct lookahead start;
	struct csv_file *text; /* NULL if the open file is a capture */
	struct capture_rows *captures;
};

struct flow_files *flow_files_create(struct job *job, const struct csv_options *options,
				     struct csv_listener *listener)
{
	struct flow_files *files = g_new(struct flow_files, 1);

	*files = (struct flow_files){job, options, listener,
				     .captures = capture_rows_create(job, listener)};
	return files;
}

static void close_file(struct flow_files *files)
{
	g_clear_pointer(&files->text, csv_file_close);
	lookahead_free(&files->start);
}

void flow_files_destroy(struct flow_files *files)
{
	if (!files)
		return;
	close_file(files);
	capture_rows_destroy(files->captures);
	g_free(files);
}

int flow_files_open(struct flow_files *files, struct input_file *input, bool was_found,
		    struct error *err)
{
	enum file_format format = files->options->format;
	struct lookahead *start = &files->start;

	close_file(files);
	lookahead_init(start, &input->source);
	TRY(lookahead_fill(start, CAPTURE_MAGIC_SIZE, err));
	if (format == FILE_PACKETS || format == FILE_NETFLOW ||
	    capture_is_recognised((struct span){start->start.data, start->start.size})) {
		TRY(capture_rows_open(files->captures, start, input->name, format, err));
		return 1;
	}
	if (was_found && start->start.size == 0)
		return 0;
	TRY(csv_file_open(files->job, &start->source, input->name, files->options, files->listener,
			  &files->text, err));
	if (!was_found || !csv_file_is_side_log(files->text))
		return 1;
	listener_notify(files->listener, input->name,
			"skipped, since it is a log of something other than flows");
	return 0;
}

int flow_files_infer(struct flow_files *files, struct arena *arena, struct table_column **columns,
		     size_t *count, struct error *err)
{
	if (files->text)
		return csv_file_infer(files->text, arena, columns, count, err);

	const struct column *own = capture_rows_columns(files->captures, count);

	*columns = table_columns_of(own, *count, arena);
	return 0;
}

int flow_files_pass_over(struct flow_files *files, uint64_t size, struct error *err)
{
	if (files->text && csv_file_pass_over(files->text, size))
		return 0;
	return error_set(err, -ENOTSUP,
			 "the new rows of %s cannot be read alone (--force loads all of it again)",
			 files->text ? "text that is not UTF-8" : "a capture");
}

int flow_files_read(struct flow_files *files, const struct ingest_target *target, struct error *err)
{
	return files->text ? csv_file_read(files->text, target, err)
			   : capture_rows_read(files->captures, target, err);
}

int flow_files_finish(struct flow_files *files, struct error *err)
{
	return capture_rows_finish(files->captures, err);
}
