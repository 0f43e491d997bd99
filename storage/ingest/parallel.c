/* Workers take turns to read a portion, and parse side by side. One that meets a bad row waits
 * until no other holds an earlier portion, so bad rows come out in order and none has to be kept.
 */
#include "storage/ingest/parallel.h"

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

static int parse_portion(struct parser *parser, struct error *err)
{
	const struct dialect *dialect = &parser->parse->request->feed->dialect;
	struct batch_builder *builder = &parser->converter.builder;
	const char *at = (const char *)parser->portion.data;

	for (const char *end = at + parser->portion.size; at < end;) {
		at = record_read(&parser->record, dialect, at, end);

		int rc = converter_convert(&parser->converter, &parser->record, err);

		if (rc < 0)
			TRY(reject(parser, rc, err));
		else if (rc == CONVERTED_NOTHING)
			parser->totals.empty_rows++;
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

static int work(void *context, unsigned worker, size_t index, struct error *err)
{
	struct parse *parse = context;
	const struct mapping *mapping = parse->request->mapping;
	struct budget *budget = &parse->job->budget;
	struct parser parser = {parse, worker, .portion.budget = budget};

	(void)index;
	record_init(&parser.record, budget, mapping->field_count + SPARE_FIELDS);
	parser.record.null = mapping->null;
	converter_init(&parser.converter, budget, mapping);

	int rc = parse_portions(&parser, err);

	/* The failure is recorded before a later portion may report its own. */
	if (rc < 0)
		job_fail(parse->job, rc, err);
	hold(&parser, IDLE);
	pthread_mutex_lock(&parse->lock);
	parse->totals.rows += parser.totals.rows;
	parse->totals.empty_rows += parser.totals.empty_rows;
	pthread_mutex_unlock(&parse->lock);
	converter_free(&parser.converter);
	record_free(&parser.record);
	buffer_free(&parser.portion);
	return rc;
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

	int rc = job_run(job, request->feed->ended ? 1 : job->workers, work, &parse, err);

	memory_free(NULL, parse.first_lines);
	*totals = parse.totals;
	return rc;
}
