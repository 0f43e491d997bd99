/* Binds COPY, which only ever reads from the client or writes to it. */
#include <glib.h>

#include "control/sql/binder.h"

enum option {
	OPTION_FORMAT,
	OPTION_HEADER,
	OPTION_DELIMITER,
	OPTION_QUOTE,
	OPTION_ESCAPE,
	OPTION_NULL,
	OPTION_ENCODING,
	OPTION_FREEZE,
	OPTION_FORCE_QUOTE,
	OPTION_FORCE_NULL,
	OPTION_FORCE_NOT_NULL,
	OPTION_CREATE,
	OPTION_COUNT,
};

static const char *const option_names[OPTION_COUNT] = {
	"format",   "header", "delimiter",   "quote",	   "escape",	     "null",
	"encoding", "freeze", "force_quote", "force_null", "force_not_null", "create",
};

struct copier {
	struct binder *binder;
	const PgQuery__CopyStmt *copy;
	const PgQuery__DefElem *options[OPTION_COUNT];
	struct sql_command *command;
	/* The columns that are copied. */
	size_t count;
	const char **names;
};

static int collect_options(struct copier *copier)
{
	for (size_t i = 0; i < copier->copy->n_options; i++) {
		const PgQuery__DefElem *option = copier->copy->options[i]->def_elem;
		size_t at = 0;

		while (at < OPTION_COUNT && strcmp(option_names[at], option->defname) != 0)
			at++;
		if (at == OPTION_COUNT)
			return bind_fail(copier->binder, option->location, "42601",
					 "option \"%s\" not recognized", option->defname);
		if (copier->options[at])
			return bind_fail(copier->binder, option->location, "42601",
					 "conflicting or redundant options");
		copier->options[at] = option;
	}
	return 0;
}

/* Gives NULL if the option is absent. */
static int text_option(struct copier *copier, enum option which, const char **text)
{
	const PgQuery__DefElem *option = copier->options[which];

	*text = option && option->arg ? node_text(option->arg, copier->binder->arena) : NULL;
	if (option && !*text)
		return bind_fail(copier->binder, option->location, "42601",
				 "%s requires a parameter", option->defname);
	return 0;
}

static int character_option(struct copier *copier, enum option which, char *character)
{
	const char *text;

	TRY(text_option(copier, which, &text));
	if (text && strlen(text) != 1)
		return bind_fail(copier->binder, NO_LOCATION, SQLSTATE_UNSUPPORTED,
				 "COPY %s must be a single one-byte character",
				 option_names[which]);
	*character = text ? *text : '\0';
	return 0;
}

static int bind_format(struct copier *copier, enum copy_format *format)
{
	const char *name;

	TRY(text_option(copier, OPTION_FORMAT, &name));
	if (!name || strcmp(name, "text") == 0)
		*format = COPY_TEXT;
	else if (strcmp(name, "csv") == 0)
		*format = COPY_CSV;
	else if (strcmp(name, "weir") == 0 && !copier->copy->n_attlist)
		*format = COPY_WEIR;
	else if (strcmp(name, "binary") == 0)
		return bind_refuse(copier->binder, NO_LOCATION, "COPY in binary format");
	else
		return bind_fail(copier->binder, copier->options[OPTION_FORMAT]->location, "22023",
				 "COPY format \"%s\" not recognized", name);
	return 0;
}

static int bind_header(struct copier *copier, enum copy_header *header)
{
	const PgQuery__DefElem *option = copier->options[OPTION_HEADER];
	const char *text =
		option && option->arg ? node_text(option->arg, copier->binder->arena) : NULL;
	bool present = false;

	if (text && g_ascii_strcasecmp(text, "match") == 0) {
		*header = COPY_HEADER_MATCH;
		return copier->copy->is_from ? 0
					     : bind_refuse(copier->binder, NO_LOCATION,
							   "HEADER MATCH in COPY TO");
	}
	if (option)
		TRY(bind_flag(copier->binder, option, &present));
	*header = present ? COPY_HEADER_SKIP : COPY_HEADER_NONE;
	return 0;
}

static int bind_options(struct copier *copier, struct copy_options *options)
{
	const char *encoding;
	bool frozen;

	TRY(bind_format(copier, &options->format));
	TRY(bind_header(copier, &options->header));
	TRY(character_option(copier, OPTION_DELIMITER, &options->delimiter));
	TRY(character_option(copier, OPTION_QUOTE, &options->quote));
	TRY(character_option(copier, OPTION_ESCAPE, &options->escape));
	TRY(text_option(copier, OPTION_NULL, &options->null));
	TRY(text_option(copier, OPTION_ENCODING, &encoding));
	if (encoding && g_ascii_strcasecmp(encoding, "utf8") != 0 &&
	    g_ascii_strcasecmp(encoding, "utf-8") != 0)
		return bind_refuse(copier->binder, NO_LOCATION, "an encoding other than UTF8");
	/* Stored rows never change, so they are as good as frozen either way. */
	if (copier->options[OPTION_FREEZE])
		TRY(bind_flag(copier->binder, copier->options[OPTION_FREEZE], &frozen));
	return 0;
}

/* Gives a flag for each column that is copied. */
static int columns_option(struct copier *copier, enum option which, bool **flags)
{
	struct binder *binder = copier->binder;
	const PgQuery__DefElem *option = copier->options[which];
	bool is_for_output = which == OPTION_FORCE_QUOTE;

	*flags = ARENA_NEW(binder->arena, bool, copier->count);
	if (!option)
		return 0;
	if (copier->command->copy.format != COPY_CSV || is_for_output == !!copier->copy->is_from)
		return bind_fail(binder, option->location, SQLSTATE_UNSUPPORTED,
				 "%s is available only for COPY %s in CSV format", option->defname,
				 is_for_output ? "TO" : "FROM");
	if (is_for_output && option->arg && NODE_IS(option->arg, A_STAR)) {
		memset(*flags, true, copier->count);
		return 0;
	}
	if (!option->arg || !NODE_IS(option->arg, LIST))
		return bind_fail(binder, option->location, "22023",
				 "argument to option \"%s\" must be a list of column names",
				 option->defname);
	for (size_t i = 0; i < option->arg->list->n_items; i++) {
		const char *name = option->arg->list->items[i]->string->sval;
		size_t at = 0;

		while (at < copier->count && strcmp(copier->names[at], name) != 0)
			at++;
		if (at == copier->count)
			return bind_fail(binder, option->location, "42P10",
					 "column \"%s\" not referenced by COPY", name);
		(*flags)[at] = true;
	}
	return 0;
}

static int bind_fields(struct copier *copier, const struct catalog_table *table,
		       struct copy_field **fields)
{
	struct arena *arena = copier->binder->arena;
	const PgQuery__CopyStmt *copy = copier->copy;
	bool *listed = ARENA_NEW(arena, bool, table->column_count);

	copier->count = copy->n_attlist ? copy->n_attlist : table->column_count;
	copier->names = ARENA_NEW(arena, const char *, copier->count);
	*fields = ARENA_NEW(arena, struct copy_field, copier->count);
	for (size_t i = 0; i < copier->count; i++) {
		(*fields)[i].column = i;
		if (copy->n_attlist)
			TRY(bind_table_column(copier->binder, table, copy->attlist[i]->string->sval,
					      NO_LOCATION, listed, &(*fields)[i].column));
		copier->names[i] = table->columns[(*fields)[i].column].name;
	}
	return 0;
}

static int bind_copy_from(struct copier *copier, struct copy_field **fields)
{
	struct sql_command *command = copier->command;
	const char *columns;

	TRY(text_option(copier, OPTION_CREATE, &columns));
	if (!columns) {
		TRY(bind_table(copier->binder, copier->copy->relation, &command->table));
		return bind_fields(copier, command->table, fields);
	}
	TRY(bind_new_table(copier->binder, copier->copy->relation, columns, command));
	return bind_fields(copier,
			   &(struct catalog_table){.name = command->name,
						   .column_count = command->column_count,
						   .columns = command->columns},
			   fields);
}

static int bind_copy_to(struct copier *copier)
{
	struct binder *binder = copier->binder;
	const struct catalog_table *table;
	struct selection selection;
	struct copy_field *fields;

	if (copier->options[OPTION_CREATE])
		return bind_refuse(binder, NO_LOCATION, "CREATE in COPY TO");
	if (copier->copy->query) {
		TRY(bind_select_node(binder, NULL, copier->copy->query, &selection));
		copier->count = selection.count;
		copier->names = selection.names;
	} else {
		TRY(bind_table(binder, copier->copy->relation, &table));
		TRY(bind_fields(copier, table, &fields));
		copier->command->table = copier->copy->n_attlist ? NULL : table;
		selection = selection_of(binder, query_table(binder->arena, table), copier->names);
		selection.count = copier->count;
		for (size_t i = 0; i < copier->count; i++)
			selection.exprs[i] =
				query_column(binder->arena, selection.source, fields[i].column);
	}
	return selection_finish(binder, &selection, &copier->command->query);
}

int bind_copy(struct binder *binder, const PgQuery__CopyStmt *copy, struct sql_command *command)
{
	struct copier copier = {binder, copy, .command = command};
	struct copy_field *fields = NULL;
	bool *quoted, *null, *not_null;

	if (*copy->filename || copy->is_program)
		return bind_fail(
			binder, NO_LOCATION, SQLSTATE_UNSUPPORTED,
			"COPY cannot use the server's files or programs; use STDIN, STDOUT or "
			"psql's \\copy");
	if (copy->where_clause)
		return bind_refuse(binder, node_location(copy->where_clause), "WHERE in COPY");
	*command = (struct sql_command){copy->is_from ? SQL_COPY_FROM : SQL_COPY_TO, "COPY"};
	TRY(collect_options(&copier));
	TRY(bind_options(&copier, &command->copy));
	TRY(copy->is_from ? bind_copy_from(&copier, &fields) : bind_copy_to(&copier));
	TRY(columns_option(&copier, OPTION_FORCE_QUOTE, &quoted));
	TRY(columns_option(&copier, OPTION_FORCE_NULL, &null));
	TRY(columns_option(&copier, OPTION_FORCE_NOT_NULL, &not_null));
	command->force_quote = quoted;
	if (fields && command->copy.format != COPY_WEIR) {
		for (size_t i = 0; i < copier.count; i++)
			fields[i] = (struct copy_field){fields[i].column, null[i], not_null[i]};
		command->copy.fields = fields;
		command->copy.field_count = copier.count;
	}
	return copy_options_settle(&command->copy, binder->err);
}
