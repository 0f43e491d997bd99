#include "storage/ingest/header.h"

#include <glib.h>

#define DELIMITERS ",\t;|"
/* The header is among this many records that are not empty. */
#define RECORDS_SEARCHED 32

/* Where the header would be under one delimiter, and how well that fits. */
struct candidate {
	const char *start;
	size_t score;
};

char *header_plain_name(const char *name, struct arena *arena)
{
	g_autofree char *lower = g_utf8_strdown(name, -1);
	char *plain = arena_printf(arena, "%s", g_strdelimit(g_strstrip(lower), " -", '_'));

	if (strlen(plain) > IDENTIFIER_SIZE_MAX)
		*g_utf8_find_prev_char(plain, plain + IDENTIFIER_SIZE_MAX + 1) = '\0';
	return plain;
}

char *header_flat_name(const char *name, struct arena *arena)
{
	return g_strdelimit(header_plain_name(name, arena), ".", '_');
}

void header_add(struct header *header, const char *name, struct arena *arena)
{
	size_t count = header->count++;

	/* The arrays are full at each power of two. */
	if ((count & (count - 1)) == 0) {
		const char **names = ARENA_NEW(arena, const char *, 2 * count + 1);

		for (size_t i = 0; i < count; i++)
			names[i] = header->names[i];
		header->names = names;
		header->unnamed = ARENA_NEW(arena, bool, 2 * count + 1);
	}
	header->names[count] = name;
}

int header_position(const struct header *header, const char *name)
{
	for (size_t i = 0; i < header->count; i++)
		if (strcmp(header->names[i], name) == 0)
			return (int)i;
	return -1;
}

const char *field_text(const struct field *field, struct arena *arena)
{
	g_autofree char *valid = g_utf8_make_valid(field->text, field->size);

	return arena_printf(arena, "%s", valid);
}

/* Maps each column's plain name, and then its exact one, to the column. */
static GHashTable *index_columns(const struct ingest_target *target, struct arena *arena)
{
	GHashTable *columns = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = 0; target && i < target->column_count; i++)
		g_hash_table_insert(columns, header_plain_name(target->columns[i].name, arena),
				    (void *)&target->columns[i]);
	for (size_t i = 0; target && i < target->column_count; i++)
		g_hash_table_insert(columns, (char *)target->columns[i].name,
				    (void *)&target->columns[i]);
	return columns;
}

static const struct table_column *find_column(GHashTable *columns, const char *name,
					      struct arena *arena)
{
	const struct table_column *exact = g_hash_table_lookup(columns, name);

	return exact ? exact : g_hash_table_lookup(columns, header_plain_name(name, arena));
}

/* Counts the fields that are not empty, or with `columns`, those that name one. */
static size_t count_filled(const struct record *record, GHashTable *columns)
{
	struct arena arena = {0};
	size_t count = 0;

	for (size_t i = 0; i < MIN(record->field_count, record->field_capacity); i++)
		count += field_trimmed(&record->fields[i]).size > 0 &&
			 (!columns ||
			  find_column(columns, field_text(&record->fields[i], &arena), &arena));
	arena_free(&arena);
	return count;
}

static struct candidate by_names(const struct sample *sample, GHashTable *columns,
				 struct record *record)
{
	struct candidate best = {0};
	size_t seen = 0;

	for (const char *at = sample->start; at < sample->end && seen < RECORDS_SEARCHED;) {
		at = record_read(record, &sample->dialect, at, sample->end);

		size_t filled = count_filled(record, NULL);
		size_t named = count_filled(record, columns);

		seen += filled > 0;
		if (named > best.score)
			best = (struct candidate){record->bytes.data, named};
		/* What follows a line of several names is data, whatever it says. */
		if (named > 1)
			break;
	}
	return best;
}

/* The commonest number of fields is the file's width. The score is how many lines have it, if it is
 * more than one; a tie goes to the wider. */
static struct candidate by_shape(const struct sample *sample, struct record *record)
{
	struct line {
		const char *start;
		size_t width;
		size_t filled;
	} lines[RECORDS_SEARCHED];
	size_t count = 0;
	size_t score = 0;
	size_t fullest = 0;

	for (const char *at = sample->start; at < sample->end && count < RECORDS_SEARCHED;) {
		at = record_read(record, &sample->dialect, at, sample->end);
		lines[count] =
			(struct line){record->bytes.data, record->fault ? 1 : record->field_count,
				      MAX(count_filled(record, NULL), record->fault != NULL)};
		count += lines[count].filled > 0;
	}
	for (size_t i = 0; i < count; i++) {
		size_t alike = 0;
		size_t filled = 0;

		for (size_t j = 0; j < count; j++) {
			alike += lines[j].width == lines[i].width;
			filled = lines[j].width == lines[i].width ? MAX(filled, lines[j].filled)
								  : filled;
		}
		if (alike * COLUMNS_MAX + MIN(lines[i].width, COLUMNS_MAX) > score) {
			score = alike * COLUMNS_MAX + MIN(lines[i].width, COLUMNS_MAX);
			fullest = lines[i].width > 1 ? filled : 0;
		}
	}
	for (size_t i = 0; i < count; i++)
		if (2 * lines[i].filled > fullest)
			return (struct candidate){lines[i].start, fullest ? score : 1};
	return (struct candidate){0};
}

static const char *choose(struct sample *sample, GHashTable *columns, struct record *record)
{
	char given[] = {sample->dialect.delimiter, '\0'};
	struct sample trial = *sample;
	struct candidate best = {0};

	for (const char *delimiter = *given ? given : DELIMITERS; *delimiter; delimiter++) {
		trial.dialect.delimiter = *delimiter;

		struct candidate found =
			columns ? by_names(&trial, columns, record) : by_shape(&trial, record);

		if (found.score > best.score) {
			best = found;
			sample->dialect.delimiter = *delimiter;
		}
	}
	return best.start;
}

static int read_names(const struct record *record, struct arena *arena, struct header *header,
		      struct error *err)
{
	if (record->fault)
		return error_sql(err, "22P04", "in the header, %s", record->fault);
	if (record->field_count > COLUMNS_MAX)
		return error_sql(err, "54011", "the header has more than %d fields", COLUMNS_MAX);
	if (!g_utf8_validate_len(record->bytes.data, record->bytes.size, NULL))
		return error_sql(
			err, "22021",
			"the header is not UTF-8 text: give the file's --encoding, such as "
			"windows-1252 or utf-16le");
	*header = (struct header){record->bytes, record->field_count,
				  ARENA_NEW(arena, const char *, record->field_count),
				  ARENA_NEW(arena, bool, record->field_count)};
	for (size_t i = 0; i < header->count; i++) {
		struct field name = field_trimmed(&record->fields[i]);

		header->padded |= name.size < record->fields[i].size;
		header->names[i] = field_text(&name, arena);
		header->unnamed[i] = !*header_plain_name(header->names[i], arena);
		if (header->unnamed[i])
			header->names[i] = arena_printf(arena, "column_%zu", i + 1);
	}
	return 0;
}

int header_find(struct sample *sample, const struct ingest_target *target, struct arena *arena,
		struct header *header, struct error *err)
{
	g_autoptr(GHashTable) columns = index_columns(target, arena);
	struct record record;
	int rc;

	record_init(&record, NULL, COLUMNS_MAX);

	const char *start = choose(sample, target ? columns : NULL, &record);
	bool is_named = start != NULL;

	if (!start)
		start = choose(sample, NULL, &record);
	if (start)
		record_read(&record, &sample->dialect, start, sample->end);
	rc = start ? read_names(&record, arena, header, err)
		   : error_sql(err, "22P04",
			       "there is no header: the file is empty, or its first "
			       "line is over 1 MiB");
	if (rc == 0 && !is_named)
		rc = error_sql(
			err, "22P04",
			"there is no header: no line at the top names a column of \"%s\" (the "
			"first field is \"%.100s\")",
			target->name, header->names[0]);
	record_free(&record);
	return rc;
}

/* A field with no column, beside a column with no field, is most likely a misspelling. */
static int check_unknown(const struct header *header, const struct ingest_target *target,
			 const struct header_mapping *mapping, struct error *err)
{
	const bool *unfed = memchr(mapping->fed, false, target->column_count);

	for (size_t i = 0; unfed && i < header->count; i++)
		if (mapping->fields[i].column == COLUMN_IGNORED)
			return error_sql(
				err, "42703",
				"the header names \"%.100s\", which is not a column of \"%s\", "
				"and lacks \"%s\" (--skip-unknown-columns loads the rest)",
				header->names[i], target->name,
				target->columns[unfed - mapping->fed].name);
	return 0;
}

int header_map(const struct header *header, const struct ingest_target *target, bool skip_unknown,
	       struct arena *arena, struct header_mapping *mapping, struct error *err)
{
	g_autoptr(GHashTable) columns = index_columns(target, arena);

	mapping->fields = ARENA_NEW(arena, struct copy_field, header->count);
	mapping->fed = ARENA_NEW(arena, bool, target->column_count);
	for (size_t i = 0; i < header->count; i++) {
		const struct table_column *column = find_column(columns, header->names[i], arena);
		uint32_t *position = &mapping->fields[i].column;

		if (!column) {
			*position = header->unnamed[i] && !skip_unknown ? COLUMN_MUST_BE_EMPTY
									: COLUMN_IGNORED;
			continue;
		}
		*position = (uint32_t)(column - target->columns);
		if (mapping->fed[*position])
			return error_sql(err, "42701", "the header names column \"%s\" twice",
					 column->name);
		mapping->fed[*position] = true;
	}
	return skip_unknown ? 0 : check_unknown(header, target, mapping, err);
}
