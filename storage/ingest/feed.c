#include "storage/ingest/feed.h"

#define PORTION_SIZE MIB
/* A long row is held as text, as values, in a block and encoded. */
#define ROW_COPIES 4

static int fill(struct feed *feed, struct buffer *text, size_t size, struct error *err)
{
	/* One more byte is for a missing last newline. */
	buffer_reserve(text, (feed->ended ? 0 : size - MIN(size, text->size)) + 1 + TEXT_SLACK);

	int ended = feed->ended ? 1 : source_fill(feed->source, text, size, err);

	TRY(ended);
	feed->ended = ended;
	memset(buffer_reserve(text, 1 + TEXT_SLACK), 0, 1 + TEXT_SLACK);
	return 0;
}

static bool is_escaped(const struct feed *feed, const struct buffer *text, size_t at)
{
	size_t start = at;

	while (feed->dialect.syntax == SYNTAX_COPY_TEXT && start > 0 &&
	       text->data[start - 1] == '\\')
		start--;
	return (at - start) % 2;
}

/* As in PostgreSQL, a last backslash with nothing to escape is dropped. */
static void end_last_line(const struct feed *feed, struct buffer *text)
{
	if (!feed->ended || text->size == 0)
		return;
	if (text->data[text->size - 1] == (uint8_t)feed->dialect.newline &&
	    !is_escaped(feed, text, text->size - 1))
		return;
	text->size -= is_escaped(feed, text, text->size);
	text->data[text->size++] = (uint8_t)feed->dialect.newline;
}

int feed_start(struct feed *feed, struct error *err)
{
	feed->has_new_header = false;
	TRY(fill(feed, &feed->ahead, PORTION_SIZE, err));

	const char *text = (const char *)feed->ahead.data;

	feed->dialect.newline = dialect_find_newline(&feed->dialect, text, text + feed->ahead.size);
	end_last_line(feed, &feed->ahead);
	return 0;
}

void feed_skip(struct feed *feed, const char *next)
{
	const char *text = (const char *)feed->ahead.data;

	feed->lines_done += dialect_count_lines(&feed->dialect, text, next);
	feed->old_size -= MIN(feed->old_size, (size_t)(next - text));
	feed->ahead.size -= (size_t)(next - text);
	memmove(feed->ahead.data, next, feed->ahead.size);
}

static bool is_end_marker(const char *record, const char *next)
{
	size_t size = (size_t)(next - record);

	return (size == 3 || (size == 4 && record[2] == '\r')) && memcmp(record, "\\.", 2) == 0;
}

/* The size of the whole records at the start of the text. COPY's data ends at a line of "\.". */
static size_t whole_records(const struct dialect *dialect, const struct buffer *text, bool *marked)
{
	const char *start = (const char *)text->data;
	const char *at = start;
	bool may_be_marked =
		dialect->syntax != SYNTAX_SAVED_CSV && memmem(at, text->size, "\\.", 2);

	if (!may_be_marked && (!dialect->quote || !memchr(at, dialect->quote, text->size))) {
		const char *last = memrchr(at, dialect->newline, text->size);

		return last ? (size_t)(last + 1 - start) : 0;
	}
	if (!may_be_marked)
		at = record_skip_many(dialect, at, start + text->size);
	for (const char *next; (next = record_end(dialect, at, start + text->size)); at = next) {
		*marked = may_be_marked && is_end_marker(at, next);
		if (*marked)
			break;
	}
	return (size_t)(at - start);
}

static int discard_rest(struct feed *feed, struct error *err)
{
	while (!feed->ended) {
		TRY(fill(feed, &feed->ahead, PORTION_SIZE, err));
		feed->ahead.size = 0;
	}
	return 0;
}

/* The size of the lines before a new header, or of all. */
static size_t before_new_header(struct feed *feed, const char *text, size_t size)
{
	const char *end = text + size;
	char newline = feed->dialect.newline;

	for (const char *at = text, *mark; (mark = memmem(at, (size_t)(end - at), feed->header_mark,
							  strlen(feed->header_mark)));) {
		const char *before = memrchr(at, newline, (size_t)(mark - at));
		const char *line = before ? before + 1 : at;

		at = (const char *)memchr(mark, newline, (size_t)(end - mark)) + 1;
		feed->has_new_header =
			!span_equal((struct span){line, (size_t)(at - line)}, feed->header);
		if (feed->has_new_header)
			return (size_t)(line - text);
	}
	return size;
}

static size_t row_size_max(const struct job *job)
{
	size_t mebibytes = job->budget.limit / job->workers / ROW_COPIES / MIB;

	return MIN(MAX(mebibytes, 2) * MIB, INGEST_ROW_SIZE_MAX);
}

int feed_next(struct feed *feed, struct buffer *portion, struct error *err)
{
	size_t whole = 0;
	bool marked = false;

	portion->size = 0;
	if (feed->has_new_header)
		return 0;
	buffer_append(portion, feed->ahead.data, feed->ahead.size);
	feed->ahead.size = 0;

	size_t size_max = row_size_max(feed->job);

	for (size_t size = 0; whole == 0 && !marked;) {
		if (size == size_max)
			return error_set(
				err, -E2BIG,
				"the row is longer than %zu MiB%s, or opens a quote that is "
				"never closed",
				size / MIB,
				size < INGEST_ROW_SIZE_MAX
					? ", which is all that the memory limit has room for"
					: "");
		size = MIN(MAX(2 * size, PORTION_SIZE), size_max);
		TRY(fill(feed, portion, size, err));
		end_last_line(feed, portion);
		whole = whole_records(&feed->dialect, portion, &marked);
		if (feed->ended && !marked) {
			whole = portion->size;
			break;
		}
	}
	if (feed->header_mark)
		whole = before_new_header(feed, (const char *)portion->data, whole);
	if (marked)
		TRY(discard_rest(feed, err));
	else
		buffer_append(&feed->ahead, portion->data + whole, portion->size - whole);
	portion->size = whole;
	feed->lines_done += dialect_count_lines(&feed->dialect, (const char *)portion->data,
						(const char *)portion->data + whole);
	return 0;
}

/* The old text ends in this portion, which goes back ahead without it. Its last record may have
 * lacked only its line end. */
static int keep_new_part(struct feed *feed, struct buffer *portion, struct error *err)
{
	const char *start = (const char *)portion->data;
	const char *end = start + portion->size;
	const char *old_end = start + feed->old_size;
	const char *at = start;

	while (at < old_end)
		at = record_end(&feed->dialect, at, end) ?: end;
	feed->lines_done -= dialect_count_lines(&feed->dialect, at, end);
	if (strspn(old_end, "\r\n") < (size_t)(at - old_end))
		return error_sql(err, "22P04",
				 "it was last loaded while line %" PRIu64
				 " was half written, so that row may be in the table, cut short "
				 "(--force loads all of the file again)",
				 feed->lines_done);
	portion->size = (size_t)(end - at);
	memmove(portion->data, at, portion->size);
	buffer_append(portion, feed->ahead.data, feed->ahead.size);
	feed->ahead.size = 0;
	buffer_append(&feed->ahead, portion->data, portion->size);
	feed->has_new_header = false;
	feed->old_size = 0;
	return 0;
}

int feed_pass_over(struct feed *feed, struct error *err)
{
	struct buffer portion = {feed->ahead.budget};
	int rc = 0;

	while (rc == 0 && feed->old_size) {
		rc = feed_next(feed, &portion, err);
		if (rc < 0 || portion.size == 0)
			break;
		if (portion.size > feed->old_size)
			rc = keep_new_part(feed, &portion, err);
		else
			feed->old_size -= portion.size;
	}
	buffer_free(&portion);
	return rc;
}
