#include "storage/ingest/convert.h"

#include <glib.h>

#include "storage/ingest/quick.h"
#include "storage/ingest/spelling.h"
#include "weir/storage/types/calendar.h"
#include "weir/storage/types/family.h"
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
	struct field_use use;
	bool merges; /* an earlier plan has set the column */
	struct repeat last;
};

/* A shortcut does not look for the NULL marker, so there is none where it could match that. */
static enum shortcut choose_shortcut(const struct mapping *mapping, enum type type)
{
	if (mapping->null.size > 0 && g_ascii_isdigit(*(const char *)mapping->null.data))
		return SHORTCUT_NONE;
	if (type_is_integer(type))
		return SHORTCUT_DIGITS;
	if (type == TYPE_INET)
		return SHORTCUT_IPV4;
	return type_is_datetime(type) ? SHORTCUT_REPEAT : SHORTCUT_NONE;
}

static struct field_plan plan_use(struct converter *converter, struct field_use use, bool *fed)
{
	const struct mapping *mapping = converter->mapping;
	struct field_plan plan = {.use = use};

	if (use.column >= mapping->target->column_count)
		return plan;

	enum type type = mapping->target->columns[use.column].type;

	plan.merges = fed[use.column];
	plan.shortcut = plan.merges ? SHORTCUT_NONE : choose_shortcut(mapping, type);
	plan.max = MIN(bounds_of_type(type).max, reading_plain_max(use.reading));
	plan.store = &converter->builder.stores[use.column];
	fed[use.column] = true;
	return plan;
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
	converter->plan_count = mapping->uses ? mapping->use_count : mapping->field_count;
	converter->plans = ARENA_NEW(arena, struct field_plan, converter->plan_count);
	for (uint32_t i = 0; i < converter->plan_count; i++)
		converter->plans[i] =
			plan_use(converter,
				 mapping->uses ? mapping->uses[i]
					       : (struct field_use){i, mapping->fields[i].column},
				 fed);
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

static int parse_as_usual(struct converter *converter, enum type type, const struct field *field,
			  datum *value, struct error *err)
{
	const struct mapping *mapping = converter->mapping;
	const char *empty = mapping->format ? mapping->format->empty : NULL;
	struct arena *arena = &converter->builder.arena;
	struct span text = {field->text, field->size};

	if (!mapping->saved)
		return value_parse(type, text, mapping->zone, arena, value, err);
	if (empty && *field->text == *empty &&
	    span_equal(text, (struct span){empty, strlen(empty)}))
		text.size = 0;
	return spelling_parse(mapping->saved, type, text, arena, value, err);
}

/* Returns READ_VALUE or READ_NULL. */
static int parse(struct converter *converter, const struct field_plan *plan,
		 const struct field *field, datum *value, struct error *err)
{
	const struct table_column *column = &converter->mapping->target->columns[plan->use.column];
	int outcome = plan->use.reading ? reading_parse(plan->use.reading, field, value, err)
					: READ_AS_USUAL;

	if (outcome < 0 || outcome == READ_NULL)
		return outcome;
	if (outcome == READ_AS_USUAL)
		TRY(parse_as_usual(converter, column->type, field, value, err));
	if (plan->merges && plan->use.reading == READ_COUNT &&
	    __builtin_add_overflow(*value, plan->store->values[converter->builder.rows], value))
		return error_sql(err, "22003", "the sum is out of range");
	if (plan->use.reading && !type_is_boxable(column->type) &&
	    *value > bounds_of_type(column->type).max)
		return error_sql(err, "22003", "%" PRId64 " is out of range for type %s", *value,
				 type_name(column->type));
	if (column->modifier != TYPE_NO_MODIFIER)
		TRY(value_apply_modifier(column->type, column->modifier, false,
					 &converter->builder.arena, value, err));
	return READ_VALUE;
}

static int convert_field(struct converter *converter, struct field_plan *plan,
			 const struct field *field, struct error *err)
{
	const struct mapping *mapping = converter->mapping;
	const struct field_use *use = &plan->use;
	datum value;

	if (use->column == COLUMN_MUST_BE_EMPTY && field_trimmed(field).size > 0)
		return error_sql(err, "22P04", ": field %u has a value, but no name in the header",
				 use->field + 1);
	if (use->column >= mapping->target->column_count)
		return 0;

	const struct table_column *column = &mapping->target->columns[use->column];
	bool is_text = type_is_text(column->type);
	struct field own = *field;

	if (mapping->saved && (!is_text || (mapping->format && !mapping->json_names)))
		own = field_stripped(field);
	else if (mapping->trims_text)
		own = field_trimmed(field);

	int rc = is_null(mapping, &mapping->fields[use->field], &own, is_text)
			 ? READ_NULL
			 : parse(converter, plan, &own, &value, err);

	if (rc == READ_NULL)
		return plan->merges ? 0 : set_null(converter, use->column, err);
	if (rc < 0) {
		bool hint = mapping->types_inferred && !is_text;

		error_word_sql(
			err, err->sqlstate, ", column %s: %s%s", column->name, err->message,
			hint ? " (the type was inferred; to choose another, CREATE TABLE first)"
			     : "");
		return rc;
	}
	batch_builder_set(&converter->builder, use->column, value);
	if (plan->shortcut == SHORTCUT_REPEAT)
		repeat_remember(&plan->last, field, value);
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
	for (size_t i = record->field_count; mapping->format && i < mapping->field_count; i++)
		if (mapping->fields[i].column == COLUMN_IGNORED)
			return error_sql(err, "22P04", ": the row has %zu of %zu fields",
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
	size_t row = converter->builder.rows;

	if (record->fault)
		return error_sql(err, "22P04", ": %s", record->fault);
	if ((record->fields[0].size == 0 || *record->fields[0].text <= ' ') &&
	    is_empty_row(mapping, record))
		return CONVERTED_NOTHING;
	if (record->field_count != mapping->field_count)
		TRY(check_width(mapping, record, err));
	if (mapping->filter &&
	    !filter_passes(mapping->filter, &record->fields[mapping->filter_field]))
		return record->fields[mapping->filter_field].size > 0
			       ? CONVERTED_NO_FLOW
			       : error_sql(err, "22P04", ": the record has no %s",
					   mapping->filter->field);
	for (struct field_plan *plan = converter->plans, *end = plan + converter->plan_count;
	     plan < end; plan++) {
		const struct field *field = &record->fields[plan->use.field];
		datum value;

		if (plan->use.field >= record->field_count)
			continue;
		if (take_shortcut(plan, field, &value)) {
			plan->store->values[row] = value;
			plan->store->nulls[row] = 0;
		} else {
			TRY(convert_field(converter, plan, field, err));
		}
	}
	for (size_t i = 0; i < converter->absent_count; i++)
		TRY(set_null(converter, converter->absent[i], err));
	return CONVERTED;
}
