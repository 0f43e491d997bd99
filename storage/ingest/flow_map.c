#include "storage/ingest/flow_map.h"

#include "weir/storage/types/flow.h"
#include "weir/storage/types/value.h"

static const struct column flow_columns[] = {FLOW_COLUMNS};

/* One use of a field, by the name of its column. */
struct output {
	uint32_t field;
	const char *name;
	enum reading reading;
	enum type type; /* TYPE_COUNT if it must be inferred */
};

struct outputs {
	size_t count;
	struct output *items;
};

static bool rule_fits(const struct field_rule *rule, const char *name)
{
	for (const char *wanted = rule->field;; wanted++, name++) {
		wanted += *wanted == '_';
		name += *name == '_' && name[1];
		if (*wanted != *name || !*name)
			return *wanted == '*' || *wanted == *name;
	}
}

static const struct output *first_output(const struct outputs *outputs, const char *name)
{
	for (size_t i = 0; i < outputs->count; i++)
		if (strcmp(outputs->items[i].name, name) == 0)
			return &outputs->items[i];
	return NULL;
}

static bool is_fed(const struct outputs *outputs, const char *name)
{
	return first_output(outputs, name) != NULL;
}

static void add_unruled(const struct header *header, uint32_t field, struct arena *arena,
			struct outputs *outputs)
{
	const char *name = header->names[field];
	enum type type = header->types ? header->types[field] : TYPE_COUNT;

	if (is_fed(outputs, name))
		name = header_plain_name(arena_printf(arena, "own_%s", name), arena);
	outputs->items[outputs->count++] = (struct output){
		field, name, type == TYPE_TIMESTAMPTZ ? READ_EARLY_TIME : READ_PLAIN, type};
}

static int list_outputs(const struct text_format *format, const struct header *header,
			struct arena *arena, struct outputs *outputs, struct error *err)
{
	bool *has_rule = ARENA_NEW(arena, bool, header->count);
	size_t rule_count = 0;

	while (format->rules[rule_count].field)
		rule_count++;
	*outputs = (struct outputs){0, ARENA_NEW(arena, struct output, header->count + rule_count)};
	for (const struct field_rule *rule = format->rules; rule->field; rule++)
		for (uint32_t i = 0; i < header->count; i++) {
			if (!rule_fits(rule, header->names[i]))
				continue;
			bool takes_many = !rule->column && strchr(rule->field, '*');

			has_rule[i] = true;
			outputs->items[outputs->count++] = (struct output){
				i, takes_many ? header->names[i] : rule->column ?: rule->field, rule->reading, rule->type};
			if (!takes_many)
				break;
		}
	for (uint32_t i = 0; i < header->count; i++) {
		if (!header->unnamed[i] && header_position(header, header->names[i]) != (int)i)
			return error_sql(err, "42701", "the header names \"%s\" twice",
					 header->names[i]);
		if (!has_rule[i] && !header->unnamed[i])
			add_unruled(header, i, arena, outputs);
	}
	for (size_t i = FLOW_SRC_IP; i <= FLOW_DST_IP; i++)
		if (!is_fed(outputs, flow_columns[i].name))
			return error_sql(
				err, "42703",
				"this is %s, but it has no field for %s (--format plain loads "
				"the fields under their own names)",
				format->title, flow_columns[i].name);
	return 0;
}

static const struct table_column *find_column(const struct table_column *columns, size_t count,
					      const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (g_ascii_strcasecmp(columns[i].name, name) == 0)
			return &columns[i];
	return NULL;
}

int flow_map_infer(const struct sample *sample, const struct header *header,
		   const struct file_options *options, struct arena *arena,
		   struct proposal *proposal, struct error *err)
{
	struct outputs outputs;

	TRY(list_outputs(sample->format, header, arena, &outputs, err));

	bool *wanted = ARENA_NEW(arena, bool, header->count);
	size_t most = FLOW_COLUMN_COUNT + outputs.count;
	struct table_column *columns = ARENA_NEW(arena, struct table_column, most);
	size_t count = 0;

	for (size_t i = 0; i < outputs.count; i++)
		wanted[outputs.items[i].field] = outputs.items[i].type == TYPE_COUNT;

	const enum type *inferred = infer_types(sample, header, wanted, options, arena);

	for (; count < FLOW_COLUMN_COUNT; count++)
		columns[count] = (struct table_column){flow_columns[count].name,
						       flow_columns[count].type, TYPE_NO_MODIFIER};
	for (const struct output *output = outputs.items; output < outputs.items + outputs.count;
	     output++)
		if (!find_column(columns, count, output->name))
			columns[count++] = (struct table_column){
				arena_printf(arena, "%s", output->name),
				output->type == TYPE_COUNT ? inferred[output->field] : output->type,
				TYPE_NO_MODIFIER};
	*proposal = (struct proposal){count, columns, ARENA_NEW(arena, const char *, count)};
	return 0;
}

bool flow_map_feeds(const struct text_format *format, const char *column)
{
	for (const struct field_rule *rule = format->rules; rule->field; rule++)
		if (rule->column && strcmp(rule->column, column) == 0)
			return true;
	return false;
}

static bool is_used(const struct mapping *mapping, uint32_t field, uint32_t column)
{
	for (size_t i = 0; i < mapping->use_count; i++)
		if (mapping->uses[i].field == field && mapping->uses[i].column == column)
			return true;
	return false;
}

static const struct table_column *column_for(const struct ingest_target *target,
					     const struct outputs *outputs,
					     const struct output *output, const char *own_name)
{
	const struct table_column *column =
		find_column(target->columns, target->column_count, output->name);

	return column || is_fed(outputs, own_name)
		       ? column
		       : find_column(target->columns, target->column_count, own_name);
}

int flow_map(const struct text_format *format, const struct header *header, struct arena *arena,
	     struct mapping *mapping, GString *left_out, struct error *err)
{
	const struct ingest_target *target = mapping->target;
	struct outputs outputs;
	bool has_address = false;

	TRY(list_outputs(format, header, arena, &outputs, err));

	struct copy_field *fields = ARENA_NEW(arena, struct copy_field, header->count);
	struct field_use *uses = ARENA_NEW(arena, struct field_use, outputs.count + header->count);

	mapping->fields = fields;
	mapping->uses = uses;
	for (uint32_t i = 0; i < header->count; i++) {
		fields[i].column = header->unnamed[i] ? COLUMN_MUST_BE_EMPTY : COLUMN_IGNORED;
		if (header->unnamed[i])
			uses[mapping->use_count++] = (struct field_use){i, COLUMN_MUST_BE_EMPTY};
	}
	for (const struct output *output = outputs.items; output < outputs.items + outputs.count;
	     output++) {
		const struct table_column *column =
			column_for(target, &outputs, output, header->names[output->field]);

		if (!column) {
			if (first_output(&outputs, output->name) == output)
				g_string_append_printf(left_out, "%s%s", left_out->len ? ", " : "",
						       output->name);
			continue;
		}

		uint32_t position = (uint32_t)(column - target->columns);

		has_address |=
			g_str_equal(output->name, "src_ip") || g_str_equal(output->name, "dst_ip");
		fields[output->field].column = position;
		if (!is_used(mapping, output->field, position))
			uses[mapping->use_count++] = (struct field_use){
				output->field, position,
				reading_suits(output->reading, column->type) ? output->reading
									     : READ_PLAIN};
	}
	return has_address ? 0
			   : error_sql(err, "42703",
				       "this is %s, and \"%s\" has no column src_ip or dst_ip",
				       format->title, target->name);
}
