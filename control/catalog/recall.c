#include "control/catalog/recall.h"

#include "control/catalog/postgres_cells.h"

#define RECALL_SIZE_MAX (2 * MIB)

GBytes *recall_key(const char *sql, const struct cell *parameters)
{
	struct arena arena = {0};
	struct pg_parameters sent = pg_parameters_of(sql, parameters, &arena);
	GByteArray *key = g_byte_array_append(g_byte_array_new(), (const void *)&sql, sizeof(sql));

	for (int i = 0; i < sent.count; i++) {
		g_byte_array_append(key, (const void *)&sent.types[i], sizeof(*sent.types));
		g_byte_array_append(key, (const void *)&sent.sizes[i], sizeof(*sent.sizes));
		if (sent.sizes[i])
			g_byte_array_append(key, (const void *)sent.values[i],
					    (unsigned)sent.sizes[i]);
	}
	arena_free(&arena);
	return g_byte_array_free_to_bytes(key);
}

static struct result copy_result(const struct result *from, struct arena *arena)
{
	size_t count = from->row_count * from->width;
	struct cell *cells = arena_copy(arena, from->cells, count * sizeof(*cells));

	for (size_t i = 0; i < count; i++)
		if (cells[i].text)
			cells[i].text = arena_copy(arena, cells[i].text, cells[i].size + 1);
	return (struct result){arena, from->row_count, from->width, cells};
}

static size_t size_of(const struct result *result)
{
	size_t size = 0;

	for (size_t i = 0; i < result->row_count * result->width; i++)
		size += sizeof(struct cell) + result->cells[i].size;
	return size;
}

bool recall_find(const struct recall *recall, GBytes *key, struct result *result)
{
	const struct result *kept =
		recall->results ? g_hash_table_lookup(recall->results, key) : NULL;

	if (kept)
		*result = copy_result(kept, result->arena);
	return kept;
}

void recall_keep(struct recall *recall, GBytes *key, const struct result *result)
{
	size_t size = size_of(result) + g_bytes_get_size(key);

	if (size > RECALL_SIZE_MAX)
		return;
	if (recall->arena.held + size > RECALL_SIZE_MAX)
		recall_clear(recall);
	if (!recall->results)
		recall->results = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							(GDestroyNotify)g_bytes_unref, NULL);

	struct result copy = copy_result(result, &recall->arena);
	size_t key_size = g_bytes_get_size(key);
	const void *own_key = arena_copy(&recall->arena, g_bytes_get_data(key, NULL), key_size);

	g_hash_table_insert(recall->results, g_bytes_new_static(own_key, key_size),
			    arena_copy(&recall->arena, &copy, sizeof(copy)));
}

void recall_clear(struct recall *recall)
{
	g_clear_pointer(&recall->results, g_hash_table_unref);
	arena_free(&recall->arena);
}
