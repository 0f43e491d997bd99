/* A column takes the first type that reads every value in the sample and loses nothing, or else
 * text. A flow column takes its usual type if most values fit, so that a bad one is a bad row. */
#include "storage/ingest/infer.h"

#include <glib.h>

#include "storage/ingest/json_lines.h"
#include "storage/ingest/spelling.h"
#include "weir/storage/types/flow.h"
#include "weir/storage/types/value.h"

/* A double holds any number of this many digits. */
#define EXACT_DIGITS 15
/* A type is no longer tried once its misfits outnumber its fits by this many. */
#define HOPELESS_LEAD 16

static const struct column flow_columns[] = {FLOW_COLUMNS};

static const enum type preferred_types[] = {
	TYPE_BOOL, TYPE_INT8, TYPE_FLOAT8, TYPE_NUMERIC, TYPE_INET, TYPE_DATE, TYPE_TIMESTAMPTZ,
};

/* What one field of the sample's records held. */
struct evidence {
	bool is_unwanted;
	/* If not, a value is tried only up to the first type that has read every one so far. */
	bool tries_all;
	size_t values;
	struct tally {
		size_t fits;
		size_t misfits;
		const char *first_misfit;
	} tallies[COUNT_OF(preferred_types)];
	enum type flow_type; /* text if it is no flow column */
	size_t flow_values;
};

struct inference {
	const struct file_options *options;
	struct arena *arena;
	struct arena scratch;
};

static bool has_any(const char *text, const char *characters)
{
	return text[strcspn(text, characters)] != '\0';
}

static bool is_word(const char *text, const char *one, const char *other)
{
	return g_ascii_strcasecmp(text, one) == 0 || g_ascii_strcasecmp(text, other) == 0;
}

/* A leading zero or plus marks a code, which a number would spoil. */
static bool looks_like_number(const char *text)
{
	const char *digits = text + (*text == '-');

	if (is_word(digits, "nan", "infinity") || is_word(digits, "inf", "infinity"))
		return true;
	return *text != '+' && !(digits[0] == '0' && g_ascii_isdigit(digits[1])) &&
	       !has_any(digits, "xX");
}

/* PostgreSQL reads much that should not decide a type: "y", "today", "10/8" or "20240102". */
static bool looks_like(enum type type, const char *text)
{
	size_t size = strlen(text);

	switch (type) {
	case TYPE_BOOL:
		return is_word(text, "true", "false") || is_word(text, "t", "f");
	case TYPE_INT8:
		return looks_like_number(text) && !strchr(text, '.');
	case TYPE_FLOAT8:
		return looks_like_number(text) &&
		       (strspn(text, "-0123456789") < size || size <= EXACT_DIGITS);
	case TYPE_INET:
		return strchr(text, ':') || strcspn(text, "/") >= strlen("0.0.0.0");
	case TYPE_DATE:
	case TYPE_TIMESTAMPTZ:
		return size >= strlen("1/1/2000") && has_any(text, "-/. ") &&
		       has_any(text, "0123456789") && (type != TYPE_DATE || !strchr(text, ':'));
	default:
		return looks_like_number(text);
	}
}

/* A value that only lacks an option still fits, so that loading it asks for the option. */
static bool parses_as(struct inference *inference, enum type type, struct span text)
{
	struct file_options options = *inference->options;
	struct error ignored;
	datum value;

	if (spelling_parse(&options, type, text, &inference->scratch, &value, &ignored) == 0)
		return true;
	for (options.date_order = DATE_ORDER_DAY_FIRST;
	     options.date_order <= DATE_ORDER_MONTH_FIRST; options.date_order++) {
		options.decimal_comma = !inference->options->decimal_comma;
		if (spelling_parse(&options, type, text, &inference->scratch, &value, &ignored) ==
		    0)
			return true;
	}
	return false;
}

static bool fits(struct inference *inference, enum type type, const struct field *field)
{
	arena_reset(&inference->scratch);

	char *text = arena_alloc(&inference->scratch, field->size + 1);

	*(char *)mempcpy(text, field->text, field->size) = '\0';
	return looks_like(type, text) &&
	       parses_as(inference, type, (struct span){field->text, field->size});
}

static bool is_flow_column(const struct evidence *evidence)
{
	return evidence->flow_type != TYPE_TEXT && 2 * evidence->flow_values >= evidence->values;
}

static void weigh(struct inference *inference, struct evidence *evidence, const struct field *field)
{
	const char *null = inference->options->null;

	if (evidence->is_unwanted || field->size == 0 ||
	    (null && strlen(null) == field->size && memcmp(null, field->text, field->size) == 0))
		return;
	evidence->values++;
	if (evidence->flow_type != TYPE_TEXT)
		evidence->flow_values += parses_as(inference, evidence->flow_type,
						   (struct span){field->text, field->size});
	if (!evidence->tries_all && is_flow_column(evidence))
		return;
	for (size_t i = 0; i < COUNT_OF(preferred_types); i++) {
		struct tally *tally = &evidence->tallies[i];

		if (tally->misfits > tally->fits + HOPELESS_LEAD)
			continue;
		if (fits(inference, preferred_types[i], field))
			tally->fits++;
		else if (tally->misfits++ == 0)
			tally->first_misfit = field_text(field, inference->arena);
		if (!evidence->tries_all && tally->misfits == 0)
			return;
	}
}

/* Whether trying every value on every type could tell more. */
static bool is_in_doubt(const struct evidence *evidence)
{
	const struct tally *tallies = evidence->tallies;
	const struct tally *last = &tallies[COUNT_OF(preferred_types) - 1];

	while (tallies < last && tallies->misfits)
		tallies++;
	if (evidence->is_unwanted || is_flow_column(evidence) || tallies->fits == evidence->values)
		return false;
	for (tallies = evidence->tallies; tallies <= last; tallies++)
		if (tallies->fits || evidence->flow_values)
			return true;
	return false;
}

static enum type verdict(const struct evidence *evidence)
{
	if (is_flow_column(evidence))
		return evidence->flow_type;
	for (size_t i = 0; evidence->values > 0 && i < COUNT_OF(preferred_types); i++)
		if (evidence->tallies[i].misfits == 0)
			return preferred_types[i];
	return TYPE_TEXT;
}

/* Why a column is text although most of its values are not, or NULL. */
static const char *explain_text(const struct evidence *evidence, const char *name,
				struct arena *arena)
{
	for (size_t i = 0; i < COUNT_OF(preferred_types); i++)
		if (2 * evidence->tallies[i].fits > evidence->values)
			return arena_printf(arena,
					    "column %s is text, not %s, because it holds "
					    "\"%.100s\" (--null or CREATE TABLE can change that)",
					    name, type_name(preferred_types[i]),
					    evidence->tallies[i].first_misfit);
	return NULL;
}

static enum type flow_type(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(flow_columns); i++)
		if (strcmp(flow_columns[i].name, name) == 0)
			return flow_columns[i].type;
	return TYPE_TEXT;
}

static void weigh_sample(struct inference *inference, const struct sample *sample,
			 const struct header *header, struct evidence *evidence)
{
	const struct record_filter *filter = sample->format ? &sample->format->filter : NULL;
	int filtered = filter && filter->field ? header_position(header, filter->field) : -1;
	struct json_reader *json =
		sample->is_json ? json_reader_create(header->names, header->count) : NULL;
	struct record record;

	record_init(&record, NULL, header->count);
	for (const char *at = (const char *)header->bytes.data + header->bytes.size;
	     at < sample->end;) {
		at = json_or_delimited_read(json, &record, &sample->dialect, at, sample->end);
		/* A row of another width is a bad one, or has only lost or gained empty fields. */
		if (record.fault ||
		    (record.field_count < header->count && !header->unnamed[record.field_count]))
			continue;
		if ((filtered >= 0 && !filter_passes(filter, &record.fields[filtered])) ||
		    (sample->format && span_equal(record.bytes, header->bytes)))
			continue;
		for (size_t i = 0; i < MIN(header->count, record.field_count); i++) {
			struct field field = field_trimmed(&record.fields[i]);

			weigh(inference, &evidence[i], &field);
		}
	}
	record_free(&record);
	json_reader_destroy(json);
}

/* Most columns are settled by the first type that fits. The others are weighed again. */
static void gather(struct inference *inference, const struct sample *sample,
		   const struct header *header, struct evidence *evidence)
{
	struct evidence *again = ARENA_NEW(inference->arena, struct evidence, header->count);
	bool any_doubt = false;

	weigh_sample(inference, sample, header, evidence);
	for (size_t i = 0; i < header->count; i++) {
		again[i] = (struct evidence){!is_in_doubt(&evidence[i]), .tries_all = true,
					     .flow_type = evidence[i].flow_type};
		any_doubt |= !again[i].is_unwanted;
	}
	if (any_doubt)
		weigh_sample(inference, sample, header, again);
	for (size_t i = 0; i < header->count; i++)
		if (!again[i].is_unwanted)
			evidence[i] = again[i];
}

const enum type *infer_types(const struct sample *sample, const struct header *header,
			     const bool *wanted, const struct file_options *options,
			     struct arena *arena)
{
	struct evidence *evidence = ARENA_NEW(arena, struct evidence, header->count);
	enum type *types = ARENA_NEW(arena, enum type, header->count);
	struct inference inference = {options, arena};

	for (size_t i = 0; i < header->count; i++)
		evidence[i] = (struct evidence){!wanted[i], .flow_type = TYPE_TEXT};
	if (memchr(wanted, true, header->count))
		gather(&inference, sample, header, evidence);
	for (size_t i = 0; i < header->count; i++)
		types[i] = verdict(&evidence[i]);
	arena_free(&inference.scratch);
	return types;
}

/* A first line with a value of its column's type is a row, which must not be taken for names. */
static int check_name(struct inference *inference, const char *name, enum type type,
		      struct error *err)
{
	struct field field = {name, (uint32_t)strlen(name)};

	if (type != TYPE_TEXT && type != TYPE_BOOL && has_any(name, "0123456789") &&
	    fits(inference, type, &field))
		return error_sql(err, "22P04",
				 "there is no header: \"%.100s\" is a value, where a column's name "
				 "should be",
				 name);
	return 0;
}

int infer_columns(const struct sample *sample, const struct header *header,
		  const struct file_options *options, struct arena *arena,
		  struct proposal *proposal, struct error *err)
{
	struct evidence *evidence = ARENA_NEW(arena, struct evidence, header->count);
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	struct inference inference = {options, arena};
	int rc = 0;

	for (size_t i = 0; i < header->count; i++)
		evidence[i].flow_type = flow_type(header_plain_name(header->names[i], arena));
	gather(&inference, sample, header, evidence);
	*proposal = (struct proposal){0, ARENA_NEW(arena, struct table_column, header->count),
				      ARENA_NEW(arena, const char *, header->count)};
	for (size_t i = 0; rc == 0 && i < header->count; i++) {
		char *name = header_plain_name(header->names[i], arena);
		enum type type = verdict(&evidence[i]);

		if (header->unnamed[i] && evidence[i].values == 0)
			continue;
		if (type == TYPE_TEXT)
			proposal->remarks[proposal->count] =
				explain_text(&evidence[i], name, arena);
		proposal->columns[proposal->count++] =
			(struct table_column){name, type, TYPE_NO_MODIFIER};
		rc = sample->is_json ? 0 : check_name(&inference, header->names[i], type, err);
		if (rc == 0 && !g_hash_table_add(names, name))
			rc = error_sql(err, "42701", "the header names column \"%s\" twice", name);
	}
	arena_free(&inference.scratch);
	return rc;
}
