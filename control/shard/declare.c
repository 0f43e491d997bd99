#include "control/shard/declaration.h"

static int save_imported(struct declaration *declaration)
{
	struct catalog_login *server;

	TRY(declaration_find_server(declaration, declaration->command->server, false, &server));
	for (size_t i = 0; i < declaration->imported.count; i++)
		TRY(declaration_save(declaration, &declaration->imported.items[i]));
	return 0;
}

static declarer *const declarers[] = {
	[FOREIGN_DROP_EXTENSION] = drop_extension,     [FOREIGN_CREATE_SERVER] = create_server,
	[FOREIGN_ALTER_SERVER] = alter_server,	       [FOREIGN_RENAME_SERVER] = rename_server,
	[FOREIGN_DROP_SERVERS] = drop_servers,	       [FOREIGN_CREATE_MAPPING] = create_mapping,
	[FOREIGN_ALTER_MAPPING] = alter_mapping,       [FOREIGN_DROP_MAPPING] = drop_mapping,
	[FOREIGN_CREATE_TABLE] = create_foreign_table, [FOREIGN_ALTER_TABLE] = alter_foreign_table,
	[FOREIGN_DROP_TABLES] = drop_foreign_tables,   [FOREIGN_IMPORT_SCHEMA] = save_imported,
};

int shard_declare(struct shard_access *access, const struct foreign_command *command,
		  struct excuses *excuses, struct error *err)
{
	struct declaration declaration = {.catalog = access->catalog,
					  .command = command,
					  .user = access->user,
					  .excuses = excuses,
					  .arena = access->arena,
					  .err = err,
					  .build = {access->arena, access->context, err}};

	if (command->action == FOREIGN_IMPORT_SCHEMA)
		TRY(import_tables(access, command, &declaration.imported, err));
	TRY(catalog_declaration_begin(access->catalog, err));

	int rc = catalog_snapshot_open(access->catalog, &declaration.snapshot, err);

	if (rc >= 0)
		rc = declarers[command->action](&declaration);
	catalog_snapshot_close(declaration.snapshot);
	return catalog_declaration_end(access->catalog, rc, err);
}

int shard_add_partitions(struct catalog_snapshot *snapshot, const struct catalog_table *table,
			 struct arena *arena, GPtrArray *tables, struct error *err)
{
	struct table_list partitions;

	TRY(list_partitions(snapshot, table->name, arena, &partitions, err));
	for (size_t i = 0; i < partitions.count; i++) {
		if (!g_ptr_array_find(tables, partitions.items[i], NULL))
			g_ptr_array_add(tables, (void *)partitions.items[i]);
		TRY(shard_add_partitions(snapshot, partitions.items[i], arena, tables, err));
	}
	return 0;
}
