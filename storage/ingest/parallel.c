/* Workers take turns to read a portion, and parse side by side. One that meets a bad row waits
 * until no other holds an earlier portion, so bad rows come out in order and none has to be kept.
 */
#include "storage/ingest/parallel.h"

#include <glib.h>

#include "storage/ingest/json_lines.h"

#define IDLE UINT64_MAX
/* A saved file's rows may have empty fields past the header's. */
#define SPARE_FIELDS 256
#define BATCH_BLOB_BYTES_MAX MIB

struct parse {
	struct job *job;
	const struct parse_request *request;
	pthread_mutex_t feed_lock; /* taken first, and held while the source is read */
	bool feed_failed;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t released;
	uint64_t *first_lines; /* of the portion that each worker holds */
	struct parse_totals totals;
};

struct parser {
	struct parse *parse;
	unsigned worker;
	struct buffer portion;
	const char *counted; /* the start of `line`, in the portion */
	uint64_t line;
	struct json_reader *json;
	struct record record;
	struct converter converter;
	struct parse_totals totals;
};

static void hold(struct parser *parser, uint64_t first_line)
{
	struct parse *parse = parser->parse;

	pthread_mutex_lock(&parse->lock);
	parse->first_lines[parser->worker] = first_line;
	pthread_cond_broadcast(&parse->released);
	pthread_mutex_unlock(&parse->lock);
}

/* Fails if an earlier portion did. */
static int await_earlier_portions(struct parser *parser, struct error *err)
{
	struct parse *parse = parser->parse;

	pthread_mutex_lock(&parse->lock);
	for (unsigned other = 0; other < parse->job->workers; other++)
		while (parse->first_lines[other] < parse->first_lines[parser->worker])
			pthread_cond_wait(&parse->released, &parse->lock);
	pthread_mutex_unlock(&parse->lock);
	return job_check(parse->job, err);
}

static int take_portion(struct parser *parser, struct error *err)
{
	struct parse *parse = parser->parse;
	struct feed *feed = parse->request->feed;

	hold(parser, IDLE);
	parser->portion.size = 0;
	pthread_mutex_lock(&parse->feed_lock);

	int rc = job_check(parse->job, err);

	parser->line = feed->lines_done + 1;
	if (rc == 0 && !parse->feed_failed) {
		hold(parser, parser->line);
		rc = feed_next(feed, &parser->portion, err);
		parse->feed_failed = rc < 0;
	}
	pthread_mutex_unlock(&parse->feed_lock);
	parser->counted = (const char *)parser->portion.data;
	if (rc < 0)
		TRY(await_earlier_portions(parser, err));
	if (rc == -E2BIG)
		error_prefix(err, "%s, line %" PRIu64, parse->request->place, parser->line);
	return rc;
}

static int reject(struct parser *parser, int rc, struct error *err)
{
	const struct parse_request *request = parser->parse->request;
	const char *start = parser->record.bytes.data;
	enum line_kind kind =
		request->classify ? request->classify(request->context, &parser->record) : LINE_BAD;

	parser->totals.lines[kind]++;
	if (kind != LINE_BAD)
		return 0;
	TRY(await_earlier_portions(parser, err));
	parser->line += dialect_count_lines(&request->feed->dialect, parser->counted, start);
	parser->counted = start;
	error_word_sql(err, err->sqlstate, "%s, line %" PRIu64 "%s", request->place, parser->line,
		       err->message);
	return request->reject ? request->reject(request->context, parser->record.bytes, err) : rc;
}

static int flush(struct parser *parser, struct error *err)
{
	parser->totals.rows += parser->converter.builder.rows;
	return batch_builder_flush(&parser->converter.builder,
				   parser->converter.mapping->target->sink, parser->worker, err);
}

static void note_other_keys(struct parser *parser)
{
	const char *key = json_other_key(parser->json, 0);

	if (key && parser->totals.rows_with_other_keys++ == 0)
		g_strlcpy(parser->totals.other_key, key, sizeof(parser->totals.other_key));
}

static int parse_portion(struct parser *parser, struct error *err)
{
	const struct dialect *dialect = &parser->parse->request->feed->dialect;
	struct batch_builder *builder = &parser->converter.builder;
	const char *at = (const char *)parser->portion.data;

	for (const char *end = at + parser->portion.size; at < end;) {
		at = json_or_delimited_read(parser->json, &parser->record, dialect, at, end);

		int rc = converter_convert(&parser->converter, &parser->record, err);

		if (parser->json && rc >= 0 && rc != CONVERTED_NO_FLOW)
			note_other_keys(parser);
		if (rc < 0)
			TRY(reject(parser, rc, err));
		else if (rc == CONVERTED_NOTHING)
			parser->totals.empty_rows++;
		else if (rc == CONVERTED_NO_FLOW)
			parser->totals.lines[LINE_NO_FLOW]++;
		else if (batch_builder_end_row(builder))
			TRY(flush(parser, err));
	}
	/* Long values, and the remains of bad rows, must not pile up. */
	return builder->arena.held > BATCH_BLOB_BYTES_MAX ? flush(parser, err) : 0;
}

static int parse_portions(struct parser *parser, struct error *err)
{
	for (;;) {
		TRY(take_portion(parser, err));
		if (parser->portion.size == 0)
			return flush(parser, err);
		TRY(parse_portion(parser, err));
	}
}

static void add_totals(struct parse_totals *sum, const struct parse_totals *more)
{
	sum->rows += more->rows;
	sum->empty_rows += more->empty_rows;
	for (size_t kind = 0; kind < LINE_KIND_COUNT; kind++)
		sum->lines[kind] += more->lines[kind];
	sum->rows_with_other_keys += more->rows_with_other_keys;
	if (more->rows_with_other_keys > 0)
		memcpy(sum->other_key, more->other_key, sizeof(sum->other_key));
}

static int work(void *context, unsigned worker, size_t index, struct error *err)
{
	struct parse *parse = context;
	const struct mapping *mapping = parse->request->mapping;
	struct budget *budget = &parse->job->budget;
	struct parser parser = {parse, worker, .portion.budget = budget};

	(void)index;
	record_init(&parser.record, budget, mapping->field_count + SPARE_FIELDS);
	parser.record.null = mapping->null;
	if (mapping->json_names)
		parser.json = json_reader_create(mapping->json_names, mapping->field_count);
	converter_init(&parser.converter, budget, mapping);

	int rc = parse_portions(&parser, err);

	/* The failure is recorded before a later portion may report its own. */
	if (rc < 0)
		job_fail(parse->job, rc, err);
	hold(&parser, IDLE);
	pthread_mutex_lock(&parse->lock);
	add_totals(&parse->totals, &parser.totals);
	pthread_mutex_unlock(&parse->lock);
	converter_free(&parser.converter);
	json_reader_destroy(parser.json);
	record_free(&parser.record);
	buffer_free(&parser.portion);
	return rc;
}

/* Each parser fills a batch, which its sink then copies. Of a wide table, those take much memory.
 */
static size_t parser_count(const struct job *job, const struct parse_request *request)
{
	size_t size = 3 * request->mapping->target->column_count * sizeof(struct vector_store) + 1;

	return request->feed->ended ? 1 : CLAMP(budget_room(&job->budget) / size, 1, job->workers);
}

int parse_in_parallel(struct job *job, const struct parse_request *request,
		      struct parse_totals *totals, struct error *err)
{
	struct parse parse = {
		.job = job,
		.request = request,
		.feed_lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.released = PTHREAD_COND_INITIALIZER,
		.first_lines = memory_alloc(NULL, job->workers * sizeof(uint64_t)),
	};

	for (unsigned worker = 0; worker < job->workers; worker++)
		parse.first_lines[worker] = IDLE;

	int rc = job_run(job, parser_count(job, request), work, &parse, err);

	memory_free(NULL, parse.first_lines);
	*totals = parse.totals;
	return rc;
}
