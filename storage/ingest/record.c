/* Most records have quotes only around whole fields, if at all, and are split straight from bit
 * masks of their delimiters. The rest are walked field by field. The vector instructions are in
 * every x86-64 processor. */
#include "storage/ingest/record.h"

#include <emmintrin.h>
#include <glib.h>

void record_init(struct record *record, struct budget *budget, size_t field_capacity)
{
	*record = (struct record){
		.field_capacity = field_capacity,
		/* The last one takes the fields that are not kept. */
		.fields = memory_alloc(budget, (field_capacity + 1) * sizeof(struct field)),
		.unescaped.budget = budget,
	};
}

void record_free(struct record *record)
{
	memory_free(record->unescaped.budget, record->fields);
	buffer_free(&record->unescaped);
}

WEIR_INLINE __m128i matches(const char *at, char wanted)
{
	return _mm_cmpeq_epi8(_mm_loadu_si128((const void *)at), _mm_set1_epi8(wanted));
}

/* Returns `end` if neither is there. */
WEIR_INLINE const char *find_either(const char *at, const char *end, char one, char other)
{
	for (; at < end; at += 16) {
		int found = _mm_movemask_epi8(_mm_or_si128(matches(at, one), matches(at, other)));

		if (found)
			return MIN(at + __builtin_ctz((unsigned)found), end);
	}
	return end;
}

WEIR_INLINE bool is_padding(const struct dialect *dialect, char character)
{
	return (character == ' ' || character == '\t') && character != dialect->delimiter;
}

static bool quote_opens(const struct dialect *dialect, const char *start, const char *quote)
{
	if (dialect->syntax != SYNTAX_SAVED_CSV || !dialect->quote)
		return dialect->quote;
	while (quote > start && is_padding(dialect, quote[-1]))
		quote--;
	return quote == start || quote[-1] == dialect->delimiter;
}

WEIR_INLINE bool is_escape(const struct dialect *dialect, const char *at, const char *end)
{
	return *at == dialect->escape && at + 1 < end &&
	       (at[1] == dialect->quote || at[1] == dialect->escape);
}

/* From just inside a quote to the quote that closes it, or to `end`. */
WEIR_INLINE const char *find_closing_quote(const struct dialect *dialect, const char *at,
					   const char *end)
{
	for (;;) {
		at = find_either(at, end, dialect->quote, dialect->escape);
		if (at < end && is_escape(dialect, at, end))
			at += 2;
		else if (at == end || *at == dialect->quote)
			return at;
		else
			at++;
	}
}

const char *record_end(const struct dialect *dialect, const char *at, const char *end)
{
	for (const char *start = at; at < end; at++) {
		at = find_either(at, end, dialect->newline, dialect->quote);
		if (at == end)
			break;
		if (*at == dialect->newline)
			return at + 1;
		if (dialect->syntax == SYNTAX_COPY_TEXT)
			at++;
		else if (quote_opens(dialect, start, at))
			at = find_closing_quote(dialect, at + 1, end);
	}
	return NULL;
}

WEIR_INLINE void add_field(struct record *record, size_t index, const char *text, const char *end,
			   bool quoted)
{
	record->fields[MIN(index, record->field_capacity)] =
		(struct field){text, (uint32_t)(end - text), quoted};
}

/* A bit for each of 64 bytes that is either character. */
WEIR_INLINE uint64_t mask_either(const char *at, char one, char other)
{
	uint64_t mask = 0;

#pragma GCC unroll 4
	for (int i = 0; i < 64; i += 16)
		mask |= (uint64_t)_mm_movemask_epi8(
				_mm_or_si128(matches(at + i, one), matches(at + i, other)))
			<< i;
	return mask;
}

/* Marks each byte from an odd quote up to the next one. `before` is the last 64 bytes' result. */
WEIR_INLINE uint64_t within_quotes(uint64_t quotes, uint64_t before)
{
#pragma GCC unroll 6
	for (int shift = 1; shift < 64; shift *= 2)
		quotes ^= quotes << shift;
	return quotes ^ -(before >> 63);
}

/* Takes the quotes off the fields, and returns whether that accounts for all of them. */
static bool unwrap(struct record *record, const struct dialect *dialect, size_t quotes)
{
	for (size_t i = 0; i < MIN(record->field_count, record->field_capacity); i++) {
		struct field *field = &record->fields[i];

		if (field->size >= 2 && field->text[0] == dialect->quote &&
		    field->text[field->size - 1] == dialect->quote) {
			*field = (struct field){field->text + 1, field->size - 2, true};
			quotes -= 2;
		}
	}
	return quotes == 0 && dialect->syntax != SYNTAX_COPY_TEXT;
}

/* Returns where the next record starts, or NULL if this one needs more than splitting. */
WEIR_INLINE const char *split_plain(struct record *record, const struct dialect *dialect,
				    const char *at, const char *end)
{
	const struct dialect own = *dialect;
	const char *field = at;
	size_t count = 0;
	size_t quote_count = 0;
	uint64_t quoted = 0;
	uint64_t stops;

	for (;; at += 64) {
		stops = mask_either(at, '\n', '\r');

		uint64_t in_line = stops ^ (stops - 1);
		uint64_t quotes = own.quote ? mask_either(at, own.quote, own.escape) & in_line : 0;
		uint64_t delimiters = mask_either(at, own.delimiter, own.delimiter) & in_line;

		if (quotes | quoted) {
			quote_count += (size_t)__builtin_popcountll(quotes);
			quoted = within_quotes(quotes, quoted);
			delimiters &= ~quoted;
		}
		for (; delimiters; delimiters &= delimiters - 1) {
			const char *delimiter = at + __builtin_ctzll(delimiters);

			add_field(record, count++, field, delimiter, false);
			field = delimiter + 1;
		}
		if (stops)
			break;
	}
	at += __builtin_ctzll(stops);
	add_field(record, count, field, at, false);
	record->field_count = count + 1;
	if (*at == '\r' && own.newline == '\n' && at + 1 < end)
		at++;
	return *at == own.newline && (!quote_count || unwrap(record, dialect, quote_count)) ? at + 1
											    : NULL;
}

/* Counting quotes tells what is inside them, so long as each odd one starts a field or is the
 * second of a pair. Returns the end of the last record before that fails, or before the text runs
 * short. */
const char *record_skip_many(const struct dialect *dialect, const char *at, const char *end)
{
	const char *last = at;
	uint64_t may_open = 1;
	uint64_t quoted = 0;

	if (dialect->syntax == SYNTAX_COPY_TEXT || dialect->escape != dialect->quote)
		return at;
	for (; end - at >= 64; at += 64) {
		uint64_t quotes = mask_either(at, dialect->quote, dialect->quote);
		uint64_t newlines = mask_either(at, dialect->newline, dialect->newline);
		uint64_t openers =
			quotes | newlines | mask_either(at, dialect->delimiter, dialect->delimiter);

		quoted = within_quotes(quotes, quoted);
		if (quotes & quoted & ~(openers << 1 | may_open))
			break;
		if (newlines & ~quoted)
			last = at + bit_width(newlines & ~quoted);
		may_open = openers >> 63;
	}
	return last;
}

static const char *read_digits(const char *at, const char *end, int base, int most, char *out)
{
	int number = 0;

	for (; most > 0 && at < end && (unsigned)g_ascii_xdigit_value(*at) < (unsigned)base; most--)
		number = number * base + g_ascii_xdigit_value(*at++);
	*out = (char)number;
	return at;
}

/* `at` is just past a backslash. */
static const char *read_escape(struct record *record, const char *at, const char *end, char *out)
{
	static const char letters[] = "bfnrtv";
	const char *letter = memchr(letters, *at, sizeof(letters) - 1);

	if (*at >= '0' && *at <= '7')
		return read_digits(at, end, 8, 3, out);
	if (*at == 'x' && at + 1 < end && g_ascii_isxdigit(at[1]))
		return read_digits(at + 1, end, 16, 2, out);
	if (*at == '.')
		record->fault = "end-of-copy marker corrupt";
	*out = letter ? "\b\f\n\r\t\v"[letter - letters] : *at;
	return at + 1;
}

/* `at` is just past an opening quote. Returns just past the closing one. */
static const char *read_quoted(const struct dialect *dialect, const char *at, const char *end,
			       char **out)
{
	for (;;) {
		const char *stop = find_either(at, end, dialect->quote, dialect->escape);

		*out = mempcpy(*out, at, (size_t)(stop - at));
		if (stop == end)
			return end;
		if (is_escape(dialect, stop, end))
			stop++;
		else if (*stop == dialect->quote)
			return stop + 1;
		*(*out)++ = *stop;
		at = stop + 1;
	}
}

static const char *read_unquoted(struct record *record, const struct dialect *dialect,
				 const char *at, const char *end, char **out)
{
	const char *stop = find_either(at, end, dialect->delimiter, dialect->quote);

	if (find_either(at, stop, '\r', '\n') < stop)
		record->fault = dialect->syntax == SYNTAX_COPY_TEXT
					? "literal carriage return or newline found in data"
					: "unquoted carriage return or newline found in data";
	*out = mempcpy(*out, at, (size_t)(stop - at));
	return stop;
}

/* Each of these three copies a field to `out`, and returns the delimiter or `end` that follows. */
static const char *read_text_field(struct record *record, const struct dialect *dialect,
				   const char *at, const char *end, char **out, bool *quoted)
{
	const char *start = at;
	char *copy = *out;

	while ((at = read_unquoted(record, dialect, at, end, out)) < end && *at == '\\') {
		*quoted = true;
		at = at + 1 < end ? read_escape(record, at + 1, end, (*out)++) : end;
	}
	if (*quoted && (size_t)(at - start) == record->null.size &&
	    memcmp(start, record->null.data, record->null.size) == 0) {
		*out = mempcpy(copy, start, record->null.size);
		*quoted = false;
	}
	return at;
}

static const char *read_copy_csv_field(struct record *record, const struct dialect *dialect,
				       const char *at, const char *end, char **out, bool *quoted)
{
	while ((at = read_unquoted(record, dialect, at, end, out)) < end && *at == dialect->quote) {
		*quoted = true;
		at = read_quoted(dialect, at + 1, end, out);
	}
	return at;
}

static const char *skip_padding(const struct dialect *dialect, const char *at, const char *end)
{
	while (at < end && is_padding(dialect, *at))
		at++;
	return at;
}

static const char *read_saved_csv_field(struct record *record, const struct dialect *dialect,
					const char *at, const char *end, char **out, bool *quoted)
{
	const char *first = skip_padding(dialect, at, end);

	if (first < end && *first == dialect->quote && dialect->quote) {
		*quoted = true;
		at = skip_padding(dialect, read_quoted(dialect, first + 1, end, out), end);
		if (at == end || *at == dialect->delimiter)
			return at;
		record->fault =
			"text follows a closing quote; a quote within quotes is written twice";
	}
	while ((at = read_unquoted(record, dialect, at, end, out)) < end && *at == dialect->quote)
		*(*out)++ = *at++;
	return at;
}

static const char *split_escaped(struct record *record, const struct dialect *dialect,
				 const char *at, const char *end)
{
	const char *next = record_end(dialect, at, end);

	record->field_count = 0;
	if (!next) {
		record->fault = "a quote is opened and never closed";
		return end;
	}
	end = next - 1 - (next - 1 > at && next[-2] == '\r');

	char *out = buffer_reserve(&record->unescaped, (size_t)(end - at) + TEXT_SLACK);

	do {
		const char *text = out;
		bool quoted = false;

		if (dialect->syntax == SYNTAX_COPY_TEXT)
			at = read_text_field(record, dialect, at, end, &out, &quoted);
		else if (dialect->syntax == SYNTAX_COPY_CSV)
			at = read_copy_csv_field(record, dialect, at, end, &out, &quoted);
		else
			at = read_saved_csv_field(record, dialect, at, end, &out, &quoted);
		add_field(record, record->field_count++, text, out, quoted);
	} while (at++ < end);
	return next;
}

struct field field_trimmed(const struct field *field)
{
	/* A field without quotes cannot hold its own delimiter. */
	const struct dialect any = {0};
	const char *end = field->text + field->size;

	if (field->quoted)
		return *field;

	const char *start = skip_padding(&any, field->text, end);

	while (end > start && is_padding(&any, end[-1]))
		end--;
	return (struct field){start, (uint32_t)(end - start)};
}

const char *record_read(struct record *record, const struct dialect *dialect, const char *at,
			const char *end)
{
	const char *next = split_plain(record, dialect, at, end);

	record->fault = NULL;
	if (!next)
		next = split_escaped(record, dialect, at, end);
	record->bytes = (struct span){at, (size_t)(next - at)};
	return next;
}

char dialect_find_newline(const struct dialect *dialect, const char *at, const char *end)
{
	struct dialect trial = *dialect;

	trial.newline = '\n';

	const char *by_feed = record_end(&trial, at, end);

	trial.newline = '\r';

	const char *by_return = record_end(&trial, at, by_feed ? by_feed : end);

	return by_return && by_return + 1 != by_feed ? '\r' : '\n';
}

/* Counting in bytes keeps the vectors full. */
WEIR_VECTORISED
static size_t count_bytes(const char *at, const char *end, char wanted)
{
	size_t count = 0;

	for (; end - at >= 224; at += 224) {
		uint8_t some = 0;

		for (size_t i = 0; i < 224; i++)
			some += at[i] == wanted;
		count += some;
	}
	while (at < end)
		count += *at++ == wanted;
	return count;
}

size_t dialect_count_lines(const struct dialect *dialect, const char *at, const char *end)
{
	return count_bytes(at, end, dialect->newline);
}
