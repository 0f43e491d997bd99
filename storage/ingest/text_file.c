#include "storage/ingest/text_file.h"

#include <glib.h>

#include "storage/ingest/decoding.h"
#include "storage/ingest/flow_map.h"
#include "storage/ingest/listener.h"
#include "storage/ingest/parallel.h"
#include "storage/ingest/recognise.h"
#include "storage/ingest/spelling.h"

struct text_file {
	struct job *job;
	const char *name;
	const struct file_options *options;
	struct file_listener *listener;
	struct decoding decoding;
	struct feed feed;
	struct sample sample;
	struct header header;
	struct file_options own_options; /* with what the file itself settles */
	GRegex *trailer;
	bool types_inferred;
	size_t opening_size; /* of what the feed has passed on opening */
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

/* Puts the file's name before a failure. */
static int named(const struct text_file *file, int rc, struct error *err)
{
	if (rc < 0)
		error_prefix(err, "%s", file->name);
	return rc;
}

/* Looks at what is ahead: the file's start, or a new header. */
static int take_sample(struct text_file *file, struct error *err)
{
	const struct feed *feed = &file->feed;
	const char *text = (const char *)feed->ahead.data;
	const char *last = memrchr(text, feed->dialect.newline, feed->ahead.size);
	struct sample *sample = &file->sample;

	*sample = (struct sample){feed->dialect, text, last ? last + 1 : text};
	TRY(named(file,
		  recognise_text(sample, file->options->format != FILE_PLAIN, &file->arena,
				 &file->header, err),
		  err));
	file->own_options = *file->options;
	if (!file->options->date_order)
		file->own_options.date_order =
			spelling_find_date_order((struct span){text, (size_t)(sample->end - text)});
	if (!sample->format)
		return 0;
	if (!file->options->null && !sample->is_json)
		file->own_options.null = sample->null ?: sample->format->null;
	if (sample->format->trailer && !file->trailer)
		file->trailer = g_regex_new(sample->format->trailer, G_REGEX_RAW, 0, NULL);
	return 0;
}

static int start(struct text_file *file, struct byte_source *source, struct error *err)
{
	struct feed *feed = &file->feed;

	TRY(decoding_open(&file->decoding, source, file->name, file->options->encoding, err));
	TRY(feed_start(feed, err));
	file->opening_size = feed->ahead.size;
	obey_separator_line(feed);
	file->opening_size += file->decoding.mark_size - feed->ahead.size;
	if (memchr(feed->ahead.data, '\0', MIN(feed->ahead.size, 4)))
		return error_sql(err, "22021",
				 "%s is not UTF-8 text: give its --encoding, such as utf-16le",
				 file->name);
	return take_sample(file, err);
}

int text_file_open(struct job *job, struct byte_source *source, const char *name,
		   const struct file_options *options, struct file_listener *listener,
		   struct text_file **file, struct error *err)
{
	struct text_file *fresh = g_new(struct text_file, 1);

	*fresh = (struct text_file){job, name, options, listener, .arena.budget = &job->budget};
	fresh->feed = (struct feed){&fresh->decoding.source,
				    {SYNTAX_SAVED_CSV, options->delimiter, '"', '"'},
				    .job = job,
				    .ahead.budget = &job->budget};

	int rc = start(fresh, source, err);

	if (rc < 0)
		text_file_close(fresh);
	else
		*file = fresh;
	return rc;
}

void text_file_close(struct text_file *file)
{
	if (!file)
		return;
	g_clear_pointer(&file->trailer, g_regex_unref);
	decoding_close(&file->decoding);
	buffer_free(&file->feed.ahead);
	arena_free(&file->arena);
	g_free(file);
}

#define notify(file, ...) listener_notify((file)->listener, (file)->name, __VA_ARGS__)

bool text_file_pass_over(struct text_file *file, uint64_t size)
{
	file->feed.old_size = size - MIN(size, file->opening_size);
	return !file->decoding.encoding;
}

bool text_file_is_side_log(const struct text_file *file)
{
	return file->sample.format && file->sample.format->is_side_log;
}

static int propose(struct text_file *file, struct arena *arena, struct proposal *proposal,
		   struct error *err)
{
	if (file->sample.format)
		return flow_map_infer(&file->sample, &file->header, &file->own_options, arena,
				      proposal, err);
	if (!file->sample.is_json)
		TRY(header_find(&file->sample, NULL, &file->arena, &file->header, err));
	file->types_inferred = true;
	return infer_columns(&file->sample, &file->header, &file->own_options, arena, proposal,
			     err);
}

int text_file_infer(struct text_file *file, struct arena *arena, struct table_column **columns,
		    size_t *count, struct error *err)
{
	struct proposal proposal;

	TRY(named(file, propose(file, arena, &proposal, err), err));
	for (size_t i = 0; i < proposal.count; i++)
		if (proposal.remarks[i])
			notify(file, "%s", proposal.remarks[i]);
	*columns = proposal.columns;
	*count = proposal.count;
	return 0;
}

static int map_plain_fields(struct text_file *file, struct mapping *mapping, struct error *err)
{
	const struct ingest_target *target = mapping->target;
	struct header *header = &file->header;
	struct header_mapping matched;

	if (!file->types_inferred && !file->sample.is_json)
		TRY(header_find(&file->sample, target, &file->arena, header, err));
	TRY(header_map(header, target, file->options->skip_unknown_columns, &file->arena, &matched,
		       err));
	for (size_t i = 0; i < header->count; i++)
		if (matched.fields[i].column == COLUMN_IGNORED)
			notify(file, "left out \"%.100s\", which is not a column of the table",
			       header->names[i]);
	for (size_t i = 0; i < target->column_count; i++) {
		if (matched.fed[i])
			continue;
		/* A key may first appear anywhere. */
		if (file->sample.is_json)
			header_add(header, header_plain_name(target->columns[i].name, &file->arena),
				   &file->arena);
		else if (!target->columns[i].not_null)
			notify(file, "no field is named \"%s\", so that column is NULL",
			       target->columns[i].name);
	}
	if (file->sample.is_json)
		TRY(header_map(header, target, true, &file->arena, &matched, err));
	mapping->fields = matched.fields;
	mapping->trims_text = header->padded;
	return 0;
}

static int map_flow_fields(struct text_file *file, struct mapping *mapping, struct error *err)
{
	const struct text_format *format = file->sample.format;
	const struct ingest_target *target = mapping->target;
	g_autoptr(GString) left_out = g_string_new("");
	struct header *header = &file->header;

	for (size_t i = 0; file->sample.is_json && i < target->column_count; i++)
		if (header_position(header, target->columns[i].name) < 0 &&
		    !flow_map_feeds(format, target->columns[i].name))
			header_add(header, target->columns[i].name, &file->arena);
	TRY(flow_map(format, header, &file->arena, mapping, left_out, err));
	listener_left_out(file->listener, file->name, left_out->str);

	int filtered = format->filter.field ? header_position(header, format->filter.field) : -1;

	mapping->format = format;
	mapping->trims_text = true;
	mapping->filter = filtered < 0 ? NULL : &format->filter;
	mapping->filter_field = (size_t)filtered;
	return 0;
}

static bool is_comment(const char *line)
{
	return line[strspn(line, " \t\"")] == '#';
}

/* The header is copied, since the feed reuses the sample's memory. */
static void skip_header(struct text_file *file)
{
	const struct text_format *format = file->sample.format;
	struct span *header = &file->header.bytes;
	const char *start = header->data;
	size_t above = dialect_count_lines(&file->sample.dialect, file->sample.start, start);

	if (!format || !format->has_directives || !is_comment(file->sample.start))
		listener_count(file->listener, file->name, above, "line", " above the header");
	header->data = arena_copy(&file->arena, start, header->size);
	file->feed.dialect = file->sample.dialect;
	file->feed.header_mark = format && !file->sample.is_json ? format->header_mark : NULL;
	file->feed.header = *header;
	feed_skip(&file->feed, start + header->size);
}

static int reject(void *context, struct span row, struct error *err)
{
	struct text_file *file = context;

	return file->listener->reject(file->listener, file->header.bytes, row, err);
}

static enum line_kind classify(void *context, const struct record *record)
{
	const struct text_file *file = context;
	const struct text_format *format = file->sample.format;
	const char *line = record->bytes.data;

	if (span_equal(record->bytes, file->header.bytes))
		return LINE_HEADER;
	if (format && format->has_directives && is_comment(line))
		return LINE_COMMENT;
	if (file->trailer &&
	    g_regex_match_full(file->trailer, line, (gssize)record->bytes.size, 0, 0, NULL, NULL))
		return LINE_NO_FLOW;
	return LINE_BAD;
}

static void report(const struct text_file *file, const struct parse_totals *totals)
{
	listener_count(file->listener, file->name, totals->empty_rows, "empty row",
		       " (--keep-empty-rows loads them as NULLs)");
	listener_count(file->listener, file->name, totals->lines[LINE_NO_FLOW], "non-flow record",
		       "");
	listener_count(file->listener, file->name, totals->lines[LINE_HEADER], "repeated header",
		       "");
	if (totals->rows_with_other_keys > 0)
		notify(file,
		       "left out keys that the table has no column for, such as %s, from %" PRIu64
		       " of the rows",
		       totals->other_key, totals->rows_with_other_keys);
}

/* Reads the rows that are under one header. */
static int read_section(struct text_file *file, const struct ingest_target *target,
			struct error *err)
{
	const char *null = file->own_options.null ?: "";
	struct mapping mapping = {target, .null = {null, strlen(null)}, .saved = &file->own_options,
				  .types_inferred = file->types_inferred};
	struct parse_request request = {file->name, &file->feed, &mapping, reject, file, classify};
	struct parse_totals totals;

	TRY(named(file,
		  file->sample.format ? map_flow_fields(file, &mapping, err)
				      : map_plain_fields(file, &mapping, err),
		  err));
	mapping.field_count = file->header.count;
	mapping.json_names = file->sample.is_json ? file->header.names : NULL;
	if (file->own_options.date_order != file->options->date_order)
		notify(file, "its dates have the %s first, as some of them show",
		       file->own_options.date_order == DATE_ORDER_DAY_FIRST ? "day" : "month");
	skip_header(file);
	TRY(named(file, feed_pass_over(&file->feed, err), err));
	TRY(parse_in_parallel(file->job, &request, &totals, err));
	report(file, &totals);
	return 0;
}

int text_file_read(struct text_file *file, const struct ingest_target *target, struct error *err)
{
	const struct text_format *format = file->sample.format;

	TRY(read_section(file, target, err));
	while (file->feed.has_new_header) {
		arena_reset(&file->arena);
		TRY(feed_start(&file->feed, err));
		TRY(take_sample(file, err));
		if (!file->sample.format || file->sample.format->rules != format->rules ||
		    file->header.bytes.data != file->sample.start || file->header.bytes.size == 0)
			return error_sql(
				err, "22P04",
				"%s, line %" PRIu64
				": the file starts as %s, but this header is not of that format",
				file->name, file->feed.lines_done + 1, format->title);
		TRY(read_section(file, target, err));
	}
	return 0;
}
