#include "weir/storage/ingest/csv_file.h"

#include <glib.h>

#include "storage/ingest/decoding.h"
#include "storage/ingest/infer.h"
#include "storage/ingest/parallel.h"

struct csv_file {
	struct job *job;
	const char *name;
	const struct csv_options *options;
	struct csv_listener *listener;
	struct decoding decoding;
	struct feed feed;
	struct sample sample;
	struct header header;
	bool types_inferred;
	struct arena arena;
};

/* Excel takes a first line of "sep=;" to name the delimiter. */
static void obey_separator_line(struct feed *feed)
{
	const char *text = (const char *)feed->ahead.data;
	const char *next = memchr(text, feed->dialect.newline, MIN(feed->ahead.size, 7));

	if (!next || next - text < 5 || memcmp(text, "sep=", 4) != 0 || strchr("\"\r", text[4]))
		return;
	if (!feed->dialect.delimiter)
		feed->dialect.delimiter = text[4];
	feed_skip(feed, next + 1);
}

static int start(struct csv_file *file, struct byte_source *source, struct error *err)
{
	struct feed *feed = &file->feed;

	TRY(decoding_open(&file->decoding, source, file->name, file->options->encoding, err));
	TRY(feed_start(feed, err));
	obey_separator_line(feed);

	const char *text = (const char *)feed->ahead.data;
	const char *last = memrchr(text, feed->dialect.newline, feed->ahead.size);

	if (memchr(text, '\0', MIN(feed->ahead.size, 4)))
		return error_sql(err, "22021",
				 "%s is not UTF-8 text: give its --encoding, such as utf-16le",
				 file->name);
	file->sample = (struct sample){feed->dialect, text, last ? last + 1 : text};
	return 0;
}

int csv_file_open(struct job *job, struct byte_source *source, const char *name,
		  const struct csv_options *options, struct csv_listener *listener,
		  struct csv_file **file, struct error *err)
{
	struct csv_file *fresh = g_new(struct csv_file, 1);

	*fresh = (struct csv_file){job, name, options, listener, .arena.budget = &job->budget};
	fresh->feed = (struct feed){&fresh->decoding.source,
				    {SYNTAX_SAVED_CSV, options->delimiter, '"', '"'},
				    .ahead.budget = &job->budget};

	int rc = start(fresh, source, err);

	if (rc < 0)
		csv_file_close(fresh);
	else
		*file = fresh;
	return rc;
}

void csv_file_close(struct csv_file *file)
{
	if (!file)
		return;
	decoding_close(&file->decoding);
	buffer_free(&file->feed.ahead);
	arena_free(&file->arena);
	g_free(file);
}

WEIR_PRINTF(2, 3)
static void notify(const struct csv_file *file, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *remark = g_strdup_vprintf(format, arguments);
	g_autofree char *message = g_strconcat(file->name, ": ", remark, NULL);

	va_end(arguments);
	file->listener->notice(file->listener, message);
}

int csv_file_infer(struct csv_file *file, struct arena *arena, struct table_column **columns,
		   size_t *count, struct error *err)
{
	struct proposal proposal;
	int rc = header_find(&file->sample, NULL, &file->arena, &file->header, err);

	if (rc >= 0)
		rc = infer_columns(&file->sample, &file->header, file->options, arena, &proposal,
				   err);
	if (rc < 0) {
		error_prefix(err, "%s", file->name);
		return rc;
	}
	for (size_t i = 0; i < proposal.count; i++)
		if (proposal.remarks[i])
			notify(file, "%s", proposal.remarks[i]);
	file->types_inferred = true;
	*columns = proposal.columns;
	*count = proposal.count;
	return 0;
}

static int match_columns(struct csv_file *file, const struct ingest_target *target,
			 struct header_mapping *matched, struct error *err)
{
	if (!file->types_inferred)
		TRY(header_find(&file->sample, target, &file->arena, &file->header, err));
	TRY(header_map(&file->header, target, file->options->skip_unknown_columns, &file->arena,
		       matched, err));
	for (size_t i = 0; i < file->header.count; i++)
		if (matched->fields[i].column == COLUMN_IGNORED)
			notify(file, "left out \"%.100s\", which is not a column of the table",
			       file->header.names[i]);
	for (size_t i = 0; i < target->column_count; i++)
		if (!matched->fed[i] && !target->columns[i].not_null)
			notify(file, "no field is named \"%s\", so that column is NULL",
			       target->columns[i].name);
	return 0;
}

/* The header is copied, since the feed reuses the sample's memory. */
static void skip_header(struct csv_file *file)
{
	struct span *header = &file->header.bytes;
	const char *start = header->data;
	size_t above = dialect_count_lines(&file->sample.dialect, file->sample.start, start);

	if (above > 0)
		notify(file, "skipped %zu line%s above the header", above, above == 1 ? "" : "s");
	header->data = arena_copy(&file->arena, start, header->size);
	file->feed.dialect = file->sample.dialect;
	feed_skip(&file->feed, start + header->size);
}

static int reject(void *context, struct span row, struct error *err)
{
	struct csv_file *file = context;

	return file->listener->reject(file->listener, file->header.bytes, row, err);
}

int csv_file_read(struct csv_file *file, const struct ingest_target *target, struct error *err)
{
	const char *null = file->options->null ? file->options->null : "";
	struct header_mapping matched;
	int rc = match_columns(file, target, &matched, err);

	if (rc < 0) {
		error_prefix(err, "%s", file->name);
		return rc;
	}

	struct mapping mapping = {target,
				  file->header.count,
				  matched.fields,
				  {null, strlen(null)},
				  .saved = file->options,
				  file->types_inferred,
				  file->header.padded};
	struct parse_request request = {file->name, &file->feed, &mapping, reject, file};
	struct parse_totals totals;

	skip_header(file);
	TRY(parse_in_parallel(file->job, &request, &totals, err));
	if (totals.empty_rows > 0)
		notify(file,
		       "skipped %" PRIu64 " empty row%s (--keep-empty-rows loads them as NULLs)",
		       totals.empty_rows, totals.empty_rows == 1 ? "" : "s");
	return 0;
}
