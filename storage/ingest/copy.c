/* COPY FROM STDIN in the text and csv formats. */
#include <glib.h>

#include "storage/ingest/batch_stream.h"
#include "storage/ingest/parallel.h"

static bool is_line_end(char character)
{
	return character == '\r' || character == '\n';
}

static const char *csv_only_option(const struct copy_options *options)
{
	if (options->quote)
		return "quote";
	if (options->escape)
		return "escape";
	for (size_t i = 0; options->fields && i < options->field_count; i++)
		if (options->fields[i].force_null || options->fields[i].force_not_null)
			return options->fields[i].force_null ? "force null" : "force not null";
	return NULL;
}

static int check_characters(const struct copy_options *options, struct error *err)
{
	bool is_csv = options->format == COPY_CSV;

	if (is_line_end(options->delimiter))
		return error_sql(err, "22023",
				 "COPY delimiter cannot be newline or carriage return");
	if (is_line_end(options->quote) || is_line_end(options->escape))
		return error_sql(err, "22023", "COPY quote cannot be newline or carriage return");
	if (strpbrk(options->null, "\r\n"))
		return error_sql(err, "22023",
				 "COPY null representation cannot use newline or carriage return");
	if (!is_csv && (strchr("\\.", options->delimiter) || g_ascii_islower(options->delimiter) ||
			g_ascii_isdigit(options->delimiter)))
		return error_sql(err, "22023", "COPY delimiter cannot be \"%c\"",
				 options->delimiter);
	if (is_csv && options->delimiter == options->quote)
		return error_sql(err, "22023", "COPY delimiter and quote must be different");
	if (strchr(options->null, options->delimiter))
		return error_set(err, -ENOTSUP,
				 "COPY delimiter must not appear in the NULL specification");
	if (is_csv && strchr(options->null, options->quote))
		return error_set(err, -ENOTSUP,
				 "CSV quote character must not appear in the NULL specification");
	return 0;
}

int copy_options_settle(struct copy_options *options, struct error *err)
{
	bool is_csv = options->format == COPY_CSV;

	if (!is_csv && csv_only_option(options))
		return error_set(err, -ENOTSUP, "COPY %s available only in CSV mode",
				 csv_only_option(options));
	if (options->format == COPY_WEIR) {
		if (options->delimiter || options->null || options->header)
			return error_sql(err, "42601",
					 "COPY's weir format takes no delimiter, null or header");
		return 0;
	}
	if (!options->delimiter)
		options->delimiter = is_csv ? ',' : '\t';
	if (!options->null)
		options->null = is_csv ? "" : "\\N";
	if (is_csv && !options->quote)
		options->quote = '"';
	if (!options->escape)
		options->escape = options->quote;
	return check_characters(options, err);
}

static int match_header(const struct mapping *mapping, const struct record *header,
			struct error *err)
{
	if (header->field_count != mapping->field_count)
		return error_sql(err, "22P04",
				 "wrong number of fields in header line: got %zu, expected %zu",
				 header->field_count, mapping->field_count);
	for (size_t i = 0; i < mapping->field_count; i++) {
		const char *name = mapping->target->columns[mapping->fields[i].column].name;
		const struct field *field = &header->fields[i];

		if (field->size != strlen(name) || memcmp(field->text, name, field->size) != 0) {
			g_autofree char *got = g_utf8_make_valid(field->text, field->size);

			return error_sql(
				err, "22P04",
				"column name mismatch in header line field %zu: got \"%s\", "
				"expected \"%s\"",
				i + 1, got, name);
		}
	}
	return 0;
}

static int skip_header(struct feed *feed, enum copy_header kind, const struct mapping *mapping,
		       struct error *err)
{
	const char *text = (const char *)feed->ahead.data;
	const char *next = record_end(&feed->dialect, text, text + feed->ahead.size);
	struct record header;
	int rc = 0;

	if (kind == COPY_HEADER_NONE || feed->ahead.size == 0)
		return 0;
	if (!next)
		return error_sql(err, "22P04", "the header line is over 1 MiB, or never ends");
	if (kind == COPY_HEADER_MATCH) {
		record_init(&header, NULL, mapping->field_count);
		record_read(&header, &feed->dialect, text, next);
		rc = match_header(mapping, &header, err);
		record_free(&header);
	}
	feed_skip(feed, next);
	return rc;
}

static int read_text(struct job *job, struct feed *feed, enum copy_header header,
		     const struct mapping *mapping, uint64_t *rows, struct error *err)
{
	g_autofree char *place = g_strconcat("COPY ", mapping->target->name, NULL);
	struct parse_totals totals;

	TRY(feed_start(feed, err));
	TRY(skip_header(feed, header, mapping, err));
	TRY(parse_in_parallel(job, &(struct parse_request){place, feed, mapping}, &totals, err));
	*rows = totals.rows;
	return 0;
}

int ingest_copy(struct job *job, struct byte_source *source, const struct copy_options *options,
		const struct zone *zone, const struct ingest_target *target, uint64_t *rows,
		struct error *err)
{
	struct copy_options settled = *options;

	TRY(copy_options_settle(&settled, err));
	if (settled.format == COPY_WEIR)
		return batch_stream_read(job, source, target, rows, err);

	struct copy_field *all = g_new0(struct copy_field, target->column_count);
	struct mapping mapping = {target,
				  settled.field_count,
				  settled.fields,
				  {settled.null, strlen(settled.null)},
				  zone};
	struct feed feed = {source,
			    {SYNTAX_COPY_CSV, settled.delimiter, settled.quote, settled.escape},
			    .job = job,
			    .ahead.budget = &job->budget};

	if (settled.format == COPY_TEXT)
		feed.dialect = (struct dialect){SYNTAX_COPY_TEXT, settled.delimiter, '\\', '\\'};
	if (!mapping.fields) {
		for (uint32_t column = 0; column < target->column_count; column++)
			all[column].column = column;
		mapping.fields = all;
		mapping.field_count = target->column_count;
	}

	int rc = read_text(job, &feed, settled.header, &mapping, rows, err);

	buffer_free(&feed.ahead);
	g_free(all);
	return rc;
}
