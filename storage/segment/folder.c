/* The names of segment files. */
#include <dirent.h>
#include <glib.h>
#include <stdio.h>

#include "storage/segment/layout.h"
#include "weir/storage/io/file.h"

#define NAME_FORMAT "%016" PRIx64 "-%016" PRIx64 ".seg"

char *segment_path(const char *folder, struct segment_id id)
{
	return g_strdup_printf("%s/" NAME_FORMAT, folder, id.write, id.serial);
}

static bool parse_name(const char *name, struct segment_id *id)
{
	char proper[64];

	if (sscanf(name, "%16" SCNx64 "-%16" SCNx64, &id->write, &id->serial) != 2)
		return false;
	snprintf(proper, sizeof(proper), NAME_FORMAT, id->write, id->serial);
	return strcmp(name, proper) == 0;
}

int segment_folder_prepare(const char *folder, struct error *err)
{
	return folder_make(folder, err);
}

int segment_folder_list(const char *folder, struct arena *arena, struct segment_id **ids,
			size_t *count, struct error *err)
{
	DIR *listing = opendir(folder);
	struct buffer found = {0};
	struct segment_id id;

	if (!listing)
		return error_set(err, -EIO, "cannot list %s: %s", folder, strerror(errno));
	for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
		if (parse_name(entry->d_name, &id))
			buffer_append(&found, &id, sizeof(id));
	closedir(listing);
	*ids = arena_copy(arena, found.data, found.size);
	*count = found.size / sizeof(id);
	buffer_free(&found);
	return 0;
}

int segment_folder_remove(const char *folder, const struct segment_id *ids, size_t count,
			  struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		g_autofree char *path = segment_path(folder, ids[i]);

		TRY(file_remove(path, err));
	}
	return 0;
}
