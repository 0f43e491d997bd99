/* Hands each call to the store's kind. */
#include <glib.h>

#include "storage/io/store_kind.h"

void store_close(struct store *store)
{
	if (store)
		store->kind->close(store);
}

static int begin_file(struct store_file *file, const char *name,
		      int (*begin)(struct store_file *, const char *, struct error *),
		      struct error *err)
{
	file->path = g_strconcat(file->store->place, "/", name, NULL);

	int rc = begin(file, name, err);

	if (rc < 0)
		store_file_close(file);
	return rc;
}

int store_create(struct store *store, struct job *job, const char *name, struct store_file *file,
		 struct error *err)
{
	*file = (struct store_file){store, job};
	return begin_file(file, name, store->kind->create, err);
}

int store_append(struct store_file *file, struct span bytes, struct error *err)
{
	TRY(file->store->kind->append(file, bytes, err));
	file->size += bytes.size;
	return 0;
}

int store_finish(struct store_file *file, struct error *err)
{
	return file->store->kind->finish(file, err);
}

int store_sync(struct store *store, struct error *err)
{
	return store->kind->sync(store, err);
}

int store_open(struct store *store, struct job *job, const char *name, uint64_t size,
	       struct store_file *file, struct error *err)
{
	*file = (struct store_file){store, job, .size = size};
	return begin_file(file, name, store->kind->open, err);
}

int store_read(const struct store_file *file, uint64_t offset, void *bytes, size_t size,
	       struct error *err)
{
	if (offset > file->size || size > file->size - offset)
		return error_set(err, -EBADMSG, "%s is cut short", file->path);
	return file->store->kind->read(file, offset, bytes, size, err);
}

void store_file_close(struct store_file *file)
{
	if (file->state)
		file->store->kind->close_file(file);
	g_free(file->path);
	*file = (struct store_file){0};
}

bool store_is_remote(const struct store *store)
{
	return store->kind->prefetch != NULL;
}

bool store_prefetch(struct store *store, const char *name, uint64_t size,
		    const struct store_range *ranges, size_t count)
{
	return store_is_remote(store) && store->kind->prefetch(store, name, size, ranges, count);
}

void store_forget(struct store *store, const char *name, struct store_range range)
{
	if (store_is_remote(store))
		store->kind->forget(store, name, range);
}

int store_list(struct store *store, store_visit *visit, void *context, struct error *err)
{
	return store->kind->list(store, visit, context, err);
}

int store_remove(struct store *store, const char *const *names, size_t count, struct error *err)
{
	return store->kind->remove(store, names, count, err);
}
