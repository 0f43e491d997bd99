#include "storage/ingest/convert.h"

#include <glib.h>

#include "storage/ingest/quick.h"
#include "storage/ingest/spelling.h"
#include "weir/storage/types/calendar.h"
#include "weir/storage/types/value.h"

enum shortcut {
	SHORTCUT_NONE,
	SHORTCUT_DIGITS,
	SHORTCUT_IPV4,
	SHORTCUT_REPEAT, /* neighbouring rows often have the same time */
};

struct field_plan {
	enum shortcut shortcut;
	datum max;
	struct vector_store *store;
	struct repeat last;
};

/* A shortcut does not look for the NULL marker, so there is none where it could match that. */
static enum shortcut choose_shortcut(const struct mapping *mapping, enum type type)
{
	if (mapping->null.size > 0 && g_ascii_isdigit(*(const char *)mapping->null.data))
		return SHORTCUT_NONE;
	if (type == TYPE_INT2 || type == TYPE_INT4 || type == TYPE_INT8)
		return SHORTCUT_DIGITS;
	if (type == TYPE_INET)
		return SHORTCUT_IPV4;
	return type_is_datetime(type) ? SHORTCUT_REPEAT : SHORTCUT_NONE;
}

void converter_init(struct converter *converter, struct budget *budget,
		    const struct mapping *mapping)
{
	const struct ingest_target *target = mapping->target;
	struct arena *arena = &converter->arena;

	*converter = (struct converter){mapping, .arena.budget = budget};

	enum type *types = ARENA_NEW(arena, enum type, target->column_count);
	bool *fed = ARENA_NEW(arena, bool, target->column_count);

	for (size_t i = 0; i < target->column_count; i++)
		types[i] = target->columns[i].type;
	batch_builder_init(&converter->builder, budget, types, target->column_count);
	converter->plans = ARENA_NEW(arena, struct field_plan, mapping->field_count);
	for (size_t i = 0; i < mapping->field_count; i++) {
		uint32_t column = mapping->fields[i].column;

		if (column >= target->column_count)
			continue;
		fed[column] = true;
		converter->plans[i] = (struct field_plan){choose_shortcut(mapping, types[column]),
							  bounds_of_type(types[column]).max,
							  &converter->builder.stores[column]};
	}
	converter->absent = ARENA_NEW(arena, uint32_t, target->column_count);
	for (uint32_t column = 0; column < target->column_count; column++)
		if (!fed[column])
			converter->absent[converter->absent_count++] = column;
}

void converter_free(struct converter *converter)
{
	batch_builder_free(&converter->builder);
	arena_free(&converter->arena);
}

static int set_null(struct converter *converter, uint32_t column, struct error *err)
{
	const struct ingest_target *target = converter->mapping->target;

	if (target->columns[column].not_null)
		return error_sql(
			err, "23502",
			": null value in column \"%s\" of relation \"%s\" violates not-null "
			"constraint",
			target->columns[column].name, target->name);
	batch_builder_set_null(&converter->builder, column);
	return 0;
}

static bool is_null(const struct mapping *mapping, const struct copy_field *use,
		    const struct field *field, bool is_text)
{

	if (mapping->saved && field->size == 0)
		return !field->quoted || !is_text;
	if (field->size != mapping->null.size ||
	    memcmp(field->text, mapping->null.data, field->size) != 0)
		return false;
	return field->quoted ? use->force_null || (mapping->saved && !is_text)
			     : !use->force_not_null;
}

static int parse(struct converter *converter, const struct table_column *column,
		 const struct field *field, datum *value, struct error *err)
{
	const struct mapping *mapping = converter->mapping;
	struct arena *arena = &converter->builder.arena;
	struct span text = {field->text, field->size};

	if (mapping->saved)
		TRY(spelling_parse(mapping->saved, column->type, text, arena, value, err));
	else
		TRY(value_parse(column->type, text, mapping->zone, arena, value, err));
	if (column->modifier == TYPE_NO_MODIFIER)
		return 0;
	return value_apply_modifier(column->type, column->modifier, false, arena, value, err);
}

static int convert_field(struct converter *converter, size_t index, const struct field *field,
			 struct error *err)
{
	const struct mapping *mapping = converter->mapping;
	const struct copy_field *use = &mapping->fields[index];
	datum value;

	if (use->column == COLUMN_MUST_BE_EMPTY && field_trimmed(field).size > 0)
		return error_sql(err, "22P04", ": field %zu has a value, but no name in the header",
				 index + 1);
	if (use->column >= mapping->target->column_count)
		return 0;

	const struct table_column *column = &mapping->target->columns[use->column];
	bool is_text = column->type == TYPE_TEXT || column->type == TYPE_VARCHAR;
	struct field own =
		mapping->saved && (!is_text || mapping->trims_text) ? field_trimmed(field) : *field;

	if (is_null(mapping, use, &own, is_text))
		return set_null(converter, use->column, err);

	int rc = parse(converter, column, &own, &value, err);

	if (rc < 0) {
		bool hint = mapping->types_inferred && !is_text;

		error_word_sql(
			err, err->sqlstate, ", column %s: %s%s", column->name, err->message,
			hint ? " (the type was inferred; to choose another, CREATE TABLE first)"
			     : "");
		return rc;
	}
	batch_builder_set(&converter->builder, use->column, value);
	if (converter->plans[index].shortcut == SHORTCUT_REPEAT)
		repeat_remember(&converter->plans[index].last, field, value);
	return 0;
}

static bool are_empty(const struct record *record, size_t first)
{
	if (record->field_count > record->field_capacity)
		return false;
	for (size_t i = first; i < record->field_count; i++)
		if (field_trimmed(&record->fields[i]).size > 0)
			return false;
	return true;
}

/* A quoted empty field on its own is how one writes a row of one empty text. */
static bool is_empty_row(const struct mapping *mapping, const struct record *record)
{
	if (!mapping->saved || !are_empty(record, 0))
		return false;
	if (record->field_count == 1 && record->fields[0].quoted)
		return false;
	return !mapping->saved->keep_empty_rows || record->field_count != mapping->field_count;
}

/* Spreadsheets add empty fields to the right, and leave them out. */
static int check_width(const struct mapping *mapping, const struct record *record,
		       struct error *err)
{
	for (size_t i = record->field_count; i < mapping->field_count; i++)
		if (mapping->fields[i].column < mapping->target->column_count)
			return error_sql(err, "22P04",
					 ": missing data for column \"%s\" (the row has %zu of %zu "
					 "fields)",
					 mapping->target->columns[mapping->fields[i].column].name,
					 record->field_count, mapping->field_count);
	if (record->field_count > mapping->field_count &&
	    !(mapping->saved && are_empty(record, mapping->field_count)) &&
	    !(mapping->field_count == 0 && record->bytes.size == 1))
		return error_sql(err, "22P04",
				 ": extra data after last expected column (the row has %zu fields, "
				 "not %zu)",
				 record->field_count, mapping->field_count);
	return 0;
}

WEIR_INLINE bool take_shortcut(const struct field_plan *plan, const struct field *field,
			       datum *value)
{
	if (plan->shortcut == SHORTCUT_DIGITS)
		return quick_digits(field, value) && *value <= plan->max;
	if (plan->shortcut == SHORTCUT_IPV4)
		return quick_ipv4(field, value);
	return plan->shortcut == SHORTCUT_REPEAT && repeat_recall(&plan->last, field, value);
}

int converter_convert(struct converter *converter, const struct record *record, struct error *err)
{
	const struct mapping *mapping = converter->mapping;
	size_t count = MIN(record->field_count, mapping->field_count);
	size_t row = converter->builder.rows;

	if (record->fault)
		return error_sql(err, "22P04", ": %s", record->fault);
	if ((record->fields[0].size == 0 || *record->fields[0].text <= ' ') &&
	    is_empty_row(mapping, record))
		return CONVERTED_NOTHING;
	if (record->field_count != mapping->field_count)
		TRY(check_width(mapping, record, err));
	for (size_t i = 0; i < count; i++) {
		const struct field_plan *plan = &converter->plans[i];
		datum value;

		if (take_shortcut(plan, &record->fields[i], &value)) {
			plan->store->values[row] = value;
			plan->store->nulls[row] = 0;
		} else {
			TRY(convert_field(converter, i, &record->fields[i], err));
		}
	}
	for (size_t i = 0; i < converter->absent_count; i++)
		TRY(set_null(converter, converter->absent[i], err));
	return CONVERTED;
}
