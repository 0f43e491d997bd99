/* Each of the first lines, under each delimiter, is tried as a header against each signature. */
#include "storage/ingest/recognise.h"

#include <glib.h>

#include "storage/ingest/json_lines.h"
#include "storage/ingest/quick.h"

#define DELIMITERS "\t,;| "
#define LINES_SEARCHED 32
/* No header is longer, and no more is needed to tell JSON. */
#define LINE_SIZE_MAX (16 * KIB)

static const struct {
	const char *name;
	enum type type;
} zeek_types[] = {
	{"time", TYPE_TIMESTAMPTZ}, {"interval", TYPE_FLOAT8}, {"double", TYPE_FLOAT8},
	{"count", TYPE_INT8},	    {"int", TYPE_INT8},	       {"port", TYPE_INT4},
	{"bool", TYPE_BOOL},	    {"addr", TYPE_INET},       {"subnet", TYPE_INET},
};

static bool matches(const char *pattern, const char *start, const char *end)
{
	g_autoptr(GRegex) regex =
		g_regex_new(pattern, G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_ANCHORED, 0, NULL);

	return g_regex_match_full(regex, start, MIN(end - start, (gssize)LINE_SIZE_MAX), 0, 0, NULL,
				  NULL);
}

static bool has_one_of(GHashTable *names, const char *pattern)
{
	g_auto(GStrv) choices = g_strsplit(pattern, "|", 0);

	for (char **choice = choices; *choice; choice++)
		if (g_hash_table_contains(names, *choice))
			return true;
	return false;
}

/* `directives` are those of a Zeek log, which count as names. */
static const struct text_format *find_format(const struct header *header,
					     const char *const *directives)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = 0; i < header->count; i++)
		g_hash_table_add(names, (char *)header->names[i]);
	for (; directives && *directives; directives++)
		g_hash_table_add(names, (char *)*directives);
	for (const struct text_format *format = text_formats; format->title; format++) {
		bool fits = format->signature[0];

		for (size_t i = 0; fits && i < COUNT_OF(format->signature) && format->signature[i];
		     i++)
			fits = has_one_of(names, format->signature[i]);
		if (fits)
			return format;
	}
	return NULL;
}

static const char *word_at(const struct record *record, size_t index, struct arena *arena)
{
	struct field word = index < MIN(record->field_count, record->field_capacity)
				    ? field_trimmed(&record->fields[index])
				    : (struct field){""};

	return field_text(&word, arena);
}

static void take_names(const struct record *record, size_t first, struct arena *arena,
		       struct header *header)
{
	size_t count = MIN(record->field_count, record->field_capacity) - first;

	*header = (struct header){record->bytes, count, ARENA_NEW(arena, const char *, count),
				  ARENA_NEW(arena, bool, count)};
	for (size_t i = 0; i < count; i++) {
		header->names[i] = header_flat_name(word_at(record, first + i, arena), arena);
		header->unnamed[i] = !*header->names[i];
	}
}

static void take_types(const struct record *record, struct arena *arena, struct header *header)
{
	header->types = ARENA_NEW(arena, enum type, header->count);
	for (size_t i = 0; i < header->count; i++) {
		const char *name = word_at(record, i + 1, arena);

		header->types[i] = TYPE_TEXT;
		for (size_t j = 0; j < COUNT_OF(zeek_types); j++)
			if (g_ascii_strcasecmp(name, zeek_types[j].name) == 0)
				header->types[i] = zeek_types[j].type;
	}
}

static bool is_directive(const struct record *record, const char *name, struct arena *arena)
{
	return record->field_count > 1 && g_ascii_strcasecmp(word_at(record, 0, arena), name) == 0;
}

/* A line is split alone, so that a stray quote in it cannot swallow the header. */
static const char *read_line(const struct sample *sample, const char *at, struct record *record)
{
	const char *next =
		(const char *)memchr(at, sample->dialect.newline, (size_t)(sample->end - at)) + 1;

	record->field_count = 0;
	if ((size_t)(next - at) <= LINE_SIZE_MAX)
		record_read(record, &sample->dialect, at, next);
	return next;
}

static void find_header(struct sample *sample, struct record *record, struct arena *arena,
			struct header *header)
{
	const char *directives[] = {"#fields", NULL, NULL};
	const char *at = sample->start;
	bool has_fields = false;

	for (size_t line = 0; line < LINES_SEARCHED && at < sample->end && !sample->format;
	     line++) {
		at = read_line(sample, at, record);
		if (record->field_count < 2 || record->fault)
			continue;
		if (is_directive(record, "#path", arena))
			directives[1] = arena_printf(arena, "#path %s", word_at(record, 1, arena));
		if (is_directive(record, "#unset_field", arena))
			sample->null = word_at(record, 1, arena);
		has_fields = is_directive(record, "#fields", arena);
		take_names(record, has_fields, arena, header);
		sample->format = find_format(header, has_fields ? directives : NULL);
	}
	if (!has_fields)
		return;
	/* Zeek quotes nothing, but a spreadsheet that has saved its log may have. */
	if (sample->dialect.delimiter == '\t' &&
	    !memchr(header->bytes.data, '"', header->bytes.size))
		sample->dialect.quote = sample->dialect.escape = '\0';
	if (at < sample->end && read_line(sample, at, record) &&
	    is_directive(record, "#types", arena))
		take_types(record, arena, header);
}

/* `above` is a pattern for what may come before the first. */
static void find_bare_lines(struct sample *sample, const char *above, struct arena *arena,
			    struct header *header)
{
	for (const struct text_format *format = text_formats; format->title; format++) {
		g_autofree char *pattern =
			g_strconcat(above, format->bare_line, " *[\\r\\n]", NULL);

		if (!format->bare_line || !matches(pattern, sample->start, sample->end))
			continue;

		g_auto(GStrv) names = g_strsplit(format->bare_names, " ", 0);

		*header = (struct header){{sample->start, 0}};
		for (char **name = names; *name; name++)
			header_add(header, header_flat_name(*name, arena), arena);
		sample->format = format;
		sample->dialect.delimiter = ' ';
		return;
	}
}

/* A title may be as wide as the header, but holds no address. */
static bool has_rows_above(const struct sample *sample, const struct header *header,
			   struct record *record)
{
	datum address;

	for (const char *at = sample->start; at < (const char *)header->bytes.data;) {
		at = read_line(sample, at, record);
		for (size_t i = 0; record->field_count == header->count && i < header->count; i++) {
			struct field field = field_trimmed(&record->fields[i]);

			if (quick_ipv4(&field, &address))
				return true;
		}
	}
	return false;
}

static int recognise_delimited(struct sample *sample, struct arena *arena, struct header *header,
			       struct error *err)
{
	char given[] = {sample->dialect.delimiter, '\0'};
	struct record record;

	find_bare_lines(sample, "\\s*+", arena, header);
	record_init(&record, NULL, COLUMNS_MAX);
	for (const char *delimiter = *given ? given : DELIMITERS; *delimiter && !sample->format;
	     delimiter++) {
		struct sample trial = *sample;

		trial.dialect.delimiter = *delimiter;
		find_header(&trial, &record, arena, header);
		if (trial.format)
			*sample = trial;
	}

	bool has_lost_rows = sample->format && has_rows_above(sample, header, &record);

	record_free(&record);
	if (has_lost_rows)
		return error_sql(err, "22P04",
				 "rows come before the header, so their fields have no names");
	if (!sample->format)
		find_bare_lines(sample, "(.*\\n){1,3} *", arena, header);
	return 0;
}

/* Lists the keys of the sample's flows, or with no format, of all its objects. */
static void list_keys(const struct sample *sample, struct arena *arena, struct header *header)
{
	const struct record_filter *filter =
		sample->format && sample->format->filter.field ? &sample->format->filter : NULL;
	g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
	struct json_reader *reader =
		json_reader_create(filter ? &filter->field : NULL, filter != NULL);
	struct record record;

	*header = (struct header){{sample->start, 0}};
	record_init(&record, NULL, 1);
	for (const char *at = sample->start; at < sample->end;) {
		at = json_read(reader, &record, sample->dialect.newline, at, sample->end);
		if (record.fault || (filter && !filter_passes(filter, record.fields)))
			continue;
		for (size_t i = 0; json_other_key(reader, i); i++) {
			if (g_hash_table_contains(listed, json_other_key(reader, i)))
				continue;

			char *name = arena_printf(arena, "%s", json_other_key(reader, i));

			g_hash_table_add(listed, name);
			header_add(header, name, arena);
		}
	}
	record_free(&record);
	json_reader_destroy(reader);
}

static bool gives_an_address(const struct field_rule *rule)
{
	return rule->column &&
	       (g_str_equal(rule->column, "src_ip") || g_str_equal(rule->column, "dst_ip"));
}

/* An absent key is NULL, so a format's own keys may first appear anywhere. But flows that all lack
 * an address have it under another name, and are refused as a header without it is. */
static void add_absent_keys(const struct text_format *format, struct arena *arena,
			    struct header *header)
{
	bool has_flows = header->count > 0;

	for (const struct field_rule *rule = format->rules; rule->field; rule++)
		if (header_position(header, rule->field) < 0 && !strchr(rule->field, '*') &&
		    !(has_flows && gives_an_address(rule)))
			header_add(header, rule->field, arena);
}

static int recognise_json(struct sample *sample, bool takes_formats, struct arena *arena,
			  struct header *header, struct error *err)
{
	sample->is_json = true;
	sample->dialect.quote = sample->dialect.escape = '\0';
	list_keys(sample, arena, header);
	sample->format = takes_formats ? find_format(header, NULL) : NULL;
	if (sample->format && sample->format->filter.field)
		list_keys(sample, arena, header);
	if (!sample->format && header->count == 0)
		return error_sql(err, "22P04",
				 "no line at the top is a whole JSON object with a key: "
				 "JSON must have one object on each line, as jq -c writes it");
	if (sample->format)
		add_absent_keys(sample->format, arena, header);
	if (header->count > COLUMNS_MAX)
		return error_sql(err, "54011", "the objects have more than %d keys", COLUMNS_MAX);
	return 0;
}

int recognise_text(struct sample *sample, bool takes_formats, struct arena *arena,
		   struct header *header, struct error *err)
{
	if (matches("\\s*\\[\\s*\\{", sample->start, sample->end))
		return error_sql(err, "22P04",
				 "this is a JSON array, not JSON Lines: jq -c '.[]' converts it");
	/* A log that was cut from a longer one may start within a line, which is then a bad row. */
	if (matches("\\s*+(\\{\\s*\\}|(.*\\n\\s*+){0,2}\\{\\s*\"[^\"]*\"\\s*:)", sample->start,
		    sample->end))
		return recognise_json(sample, takes_formats, arena, header, err);
	return takes_formats ? recognise_delimited(sample, arena, header, err) : 0;
}
