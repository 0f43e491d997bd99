/* The names of segment files in a store. */
#include <glib.h>
#include <stdio.h>

#include "weir/storage/segment/segment.h"

struct segment_name segment_name(struct segment_id id)
{
	struct segment_name name;

	snprintf(name.text, sizeof(name.text), "%016" PRIx64 "-%016" PRIx64 ".seg", id.write,
		 id.serial);
	return name;
}

static void note_segment(void *found, const char *name, bool is_readable)
{
	struct segment_id id;

	(void)is_readable;
	if (sscanf(name, "%16" SCNx64 "-%16" SCNx64, &id.write, &id.serial) == 2 &&
	    strcmp(name, segment_name(id).text) == 0)
		buffer_append(found, &id, sizeof(id));
}

int segment_folder_list(struct store *store, struct arena *arena, struct segment_id **ids,
			size_t *count, struct error *err)
{
	struct buffer found = {0};
	int rc = store_list(store, note_segment, &found, err);

	*ids = arena_copy(arena, found.data, found.size);
	*count = found.size / sizeof(**ids);
	buffer_free(&found);
	return rc;
}

int segment_folder_remove(struct store *store, const struct segment_id *ids, size_t count,
			  struct error *err)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < count; i++)
		g_ptr_array_add(names, g_strdup(segment_name(ids[i]).text));
	return store_remove(store, (const char *const *)names->pdata, count, err);
}
