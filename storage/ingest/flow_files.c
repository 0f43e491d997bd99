#include "weir/storage/ingest/flow_files.h"

#include <glib.h>

#include "storage/ingest/reader.h"

extern const struct reader_kind capture_reader_kind, text_reader_kind;

/* A file is of the first that takes it. The last takes the rest. */
static const struct reader_kind *const kinds[] = {&capture_reader_kind, &text_reader_kind};

struct flow_files {
	struct job *job;
	const struct file_options *options;
	struct file_listener *listener;
	void *readers[COUNT_OF(kinds)]; /* each from its first file on */
	struct lookahead file;		/* the open one */
	size_t kind;			/* of that */
};

struct flow_files *flow_files_create(struct job *job, const struct file_options *options,
				     struct file_listener *listener)
{
	return g_memdup2(&(struct flow_files){job, options, listener}, sizeof(struct flow_files));
}

void flow_files_destroy(struct flow_files *files)
{
	if (!files)
		return;
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (files->readers[i])
			kinds[i]->destroy(files->readers[i]);
	lookahead_free(&files->file);
	g_free(files);
}

int flow_files_open(struct flow_files *files, struct input_file *input, bool was_found,
		    struct error *err)
{
	struct lookahead *file = &files->file;
	size_t kind = 0;

	lookahead_free(file);
	lookahead_init(file, &input->source);
	TRY(lookahead_fill(file, READER_START_SIZE, err));

	struct span start = {file->start.data, file->start.size};

	while (kind + 1 < COUNT_OF(kinds) && !kinds[kind]->takes(start, files->options->format))
		kind++;
	if (!files->readers[kind])
		files->readers[kind] =
			kinds[kind]->create(files->job, files->options, files->listener);
	files->kind = kind;
	return kinds[kind]->open(files->readers[kind], file, input->name, was_found, err);
}

int flow_files_infer(struct flow_files *files, struct arena *arena, struct table_column **columns,
		     size_t *count, struct error *err)
{
	return kinds[files->kind]->infer(files->readers[files->kind], arena, columns, count, err);
}

int flow_files_pass_over(struct flow_files *files, uint64_t size, struct error *err)
{
	const struct reader_kind *kind = kinds[files->kind];

	if (kind->pass_over && kind->pass_over(files->readers[files->kind], size))
		return 0;
	return error_set(err, -ENOTSUP,
			 "the new rows of %s cannot be read alone (--force loads all of it again)",
			 kind->indivisible);
}

int flow_files_read(struct flow_files *files, const struct ingest_target *target, struct error *err)
{
	return kinds[files->kind]->read(files->readers[files->kind], target, err);
}

int flow_files_finish(struct flow_files *files, struct error *err)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (files->readers[i] && kinds[i]->finish)
			TRY(kinds[i]->finish(files->readers[i], err));
	return 0;
}
