/* The OPTIONS of servers, user mappings, foreign tables and their columns, which are
 * postgres_fdw's. A list is never changed in place. No error holds an option's value. */
#pragma once

#include "control/catalog/foreign.h"
#include "control/sql/foreign_command.h"

enum option_place {
	ON_SERVER = 1,
	ON_MAPPING = 2,
	ON_TABLE = 4,
	ON_COLUMN = 8,
	ON_IMPORT = 16,
};

/* NULL if there is none. */
const char *options_find(struct option_list options, const char *name);
/* A value of NULL removes the option. */
void options_set(struct option_list *options, const char *name, const char *value,
		 struct arena *arena);
/* For an option that was checked to be a boolean. */
bool options_flag(struct option_list options, const char *name, bool otherwise);

/* Checks the changes and makes them. */
WEIR_MUST_CHECK int options_change(struct option_list *options, struct option_changes changes,
				   enum option_place place, struct arena *arena, struct error *err);
/* Adds those of `from` that are libpq's. */
void options_add_connection(struct option_list *options, struct option_list from,
			    struct arena *arena);
struct option_list options_without_secrets(struct option_list options, struct arena *arena);
/* Such as "host 'a', port '1'". */
const char *options_sql(struct option_list options, struct arena *arena);
