/* Reads any file that is of no other kind as text. */
#include <glib.h>

#include "storage/ingest/listener.h"
#include "storage/ingest/reader.h"
#include "storage/ingest/text_file.h"

struct text_reader {
	struct job *job;
	const struct file_options *options;
	struct file_listener *listener;
	struct text_file *file; /* from its opening until it has been read */
};

static void *create(struct job *job, const struct file_options *options,
		    struct file_listener *listener)
{
	return g_memdup2(&(struct text_reader){job, options, listener}, sizeof(struct text_reader));
}

static void destroy(void *reader)
{
	text_file_close(((struct text_reader *)reader)->file);
	g_free(reader);
}

static int open_file(void *reader, struct lookahead *file, const char *name, bool was_found,
		     struct error *err)
{
	struct text_reader *text = reader;

	g_clear_pointer(&text->file, text_file_close);
	if (was_found && file->start.size == 0)
		return 0;
	TRY(text_file_open(text->job, &file->source, name, text->options, text->listener,
			   &text->file, err));
	if (!was_found || !text_file_is_side_log(text->file))
		return 1;
	listener_notify(text->listener, name,
			"skipped, since it is a log of something other than flows");
	g_clear_pointer(&text->file, text_file_close);
	return 0;
}

static int infer(void *reader, struct arena *arena, struct table_column **columns, size_t *count,
		 struct error *err)
{
	return text_file_infer(((struct text_reader *)reader)->file, arena, columns, count, err);
}

static int read_file(void *reader, const struct ingest_target *target, struct error *err)
{
	struct text_reader *text = reader;
	int rc = text_file_read(text->file, target, err);

	g_clear_pointer(&text->file, text_file_close);
	return rc;
}

static bool pass_over(void *reader, uint64_t size)
{
	return text_file_pass_over(((struct text_reader *)reader)->file, size);
}

const struct reader_kind text_reader_kind = {
	.indivisible = "text that is not UTF-8",
	.create = create,
	.destroy = destroy,
	.open = open_file,
	.infer = infer,
	.read = read_file,
	.pass_over = pass_over,
};
