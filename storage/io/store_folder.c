/* A store that is a local folder. */
#include <dirent.h>
#include <glib.h>

#include "storage/io/store_kind.h"
#include "weir/storage/io/file.h"

static int create_file(struct store_file *file, const char *name, struct error *err)
{
	struct file local;

	(void)name;
	TRY(file_create(&local, file->path, err));
	file->state = g_memdup2(&local, sizeof(local));
	return 0;
}

static int open_file(struct store_file *file, const char *name, struct error *err)
{
	struct file local = {0};
	uint64_t size;

	(void)name;
	TRY(file_open(&local, file->path, &size, err));
	if (size != file->size) {
		file_close(&local);
		return error_set(err, -EBADMSG, "%s is damaged: its size has changed", file->path);
	}
	file->state = g_memdup2(&local, sizeof(local));
	return 0;
}

static int append(struct store_file *file, struct span bytes, struct error *err)
{
	return file_write(file->state, file->size, bytes, err);
}

static int finish(struct store_file *file, struct error *err)
{
	return file_sync(file->state, err);
}

static int read_file(const struct store_file *file, uint64_t offset, void *bytes, size_t size,
		     struct error *err)
{
	return file_read(file->state, offset, bytes, size, err);
}

static void close_file(struct store_file *file)
{
	file_close(file->state);
	g_free(file->state);
}

static int sync_names(struct store *store, struct error *err)
{
	return folder_sync(store->place, err);
}

static int list(struct store *store, store_visit *visit, void *context, struct error *err)
{
	DIR *listing = opendir(store->place);

	if (!listing)
		return error_set(err, -EIO, "cannot list %s: %s", store->place, strerror(errno));
	for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
		if (entry->d_name[0] != '.')
			visit(context, entry->d_name, true);
	closedir(listing);
	return 0;
}

static int remove_files(struct store *store, const char *const *names, size_t count,
			struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		g_autofree char *path = g_build_filename(store->place, names[i], NULL);

		TRY(file_remove(path, err));
	}
	return 0;
}

static void close_store(struct store *store)
{
	g_free(store->place);
	g_free(store);
}

struct store *store_of_folder(const char *folder)
{
	static const struct store_kind kind = {
		.create = create_file,
		.open = open_file,
		.append = append,
		.finish = finish,
		.read = read_file,
		.close_file = close_file,
		.sync = sync_names,
		.list = list,
		.remove = remove_files,
		.close = close_store,
	};

	return g_memdup2(&(struct store){&kind, g_strdup(folder)}, sizeof(struct store));
}
