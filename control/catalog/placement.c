/* A table's options, and where its buckets are meant to be. */
#include <stdlib.h>

#include "control/catalog/state.h"

const char *catalog_option(const struct catalog_table *table, const char *name)
{
	for (size_t i = 0; i < table->option_count; i++)
		if (strcmp(table->options[i].name, name) == 0)
			return table->options[i].value;
	return NULL;
}

struct distribution catalog_distribution(const struct catalog_table *table)
{
	const char *key = catalog_option(table, "distribute_by");
	const char *buckets = catalog_option(table, "buckets");

	for (uint32_t i = 0; key && i < table->column_count; i++)
		if (strcmp(table->columns[i].name, key) == 0)
			return (struct distribution){buckets ? (uint32_t)strtoul(buckets, NULL, 10)
							     : BUCKETS_DEFAULT,
						     i};
	return (struct distribution){0};
}

int catalog_find_placement(struct catalog *catalog, uint64_t table, struct arena *arena,
			   struct catalog_placement *placement, struct error *err)
{
	struct result result = {arena};

	TRY(engine_query(catalog->reader,
			 "SELECT homes, migrating FROM placements WHERE table_id = $1",
			 PARAMETERS(cell_number(table)), &result, err));
	*placement = (struct catalog_placement){0};
	if (result.row_count)
		*placement = (struct catalog_placement){result.cells[0].size / sizeof(uint32_t),
							(const void *)result.cells[0].text,
							result.cells[1].number != 0};
	return 0;
}

int catalog_set_placement(struct catalog *catalog, uint64_t table,
			  const struct catalog_placement *placement, bool replaces,
			  struct error *err)
{
	struct buffer homes = {.data = (uint8_t *)placement->homes,
			       .size = placement->bucket_count * sizeof(uint32_t)};

	TRY(engine_query(catalog->writer,
			 "INSERT INTO placements SELECT id, $2, $3 FROM tables"
			 " WHERE id = $1 AND dropped IS NULL ON CONFLICT (table_id)"
			 " DO UPDATE SET homes = $2, migrating = $3"
			 " WHERE $4 = 1 OR length(placements.homes) = 0",
			 PARAMETERS(cell_number(table), cell_bytes(&homes),
				    cell_number(placement->is_migrating), cell_number(replaces)),
			 NULL, err));
	return 0;
}
