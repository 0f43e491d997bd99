/* What the parts of shard_declare() share. They run within the catalog's declaration. */
#pragma once

#include "control/shard/declare.h"
#include "control/shard/partition.h"
#include "control/sql/list.h"

struct declaration {
	struct catalog *catalog;
	struct catalog_snapshot *snapshot; /* of the newest version, without these changes */
	const struct foreign_command *command;
	const char *user;
	struct excuses *excuses;
	struct arena *arena;
	struct error *err;
	struct expr_builder build;
	struct definitions imported;
};

/* Turns the error that was just worded into a notice if `lenient`, and otherwise fails. */
static inline int declaration_excuse(const struct declaration *declaration, bool lenient)
{
	if (!lenient)
		return -EINVAL;
	LIST_PUSH(declaration->arena, declaration->excuses->items, declaration->excuses->count,
		  *declaration->err);
	return 0;
}

/* Stores a definition, in place of the table that it was read from. */
static inline int declaration_save(const struct declaration *declaration,
				   const struct definition *definition)
{
	struct catalog_table table = definition_table(definition, declaration->arena);

	return catalog_replace_table(declaration->catalog, definition->table, &table,
				     declaration->err);
}

typedef int declarer(struct declaration *declaration);

/* declare_server.c. The first sets `server` to NULL if it is missing and `lenient`. */
WEIR_MUST_CHECK int declaration_find_server(const struct declaration *declaration, const char *name,
					    bool lenient, struct catalog_login **server);
declarer create_server, alter_server, rename_server, drop_servers, drop_extension;
declarer create_mapping, alter_mapping, drop_mapping;

/* declare_table.c */
declarer create_foreign_table, alter_foreign_table, drop_foreign_tables;

/* import.c: asks the server for the tables of IMPORT FOREIGN SCHEMA, ahead of the declaration. */
WEIR_MUST_CHECK int import_tables(struct shard_access *access,
				  const struct foreign_command *command, struct definitions *tables,
				  struct error *err);
