/* A store keeps files that are written once, by name: in a local folder, or in an S3 bucket. Any
 * thread may use a store, and one at a time a file. Every error names the file or the store. */
#pragma once

#include "weir/storage/base/job.h"

struct store;

/* Does no I/O: the folder must exist by the time that it is used. */
struct store *store_of_folder(const char *folder);
/* Its files are closed first. Takes NULL. */
void store_close(struct store *store);

/* Starts as all zeros, which is closed. */
struct store_file {
	struct store *store;
	struct job *job; /* whose failure ends any wait for the store */
	char *path;	 /* or URL, for messages */
	uint64_t size;
	void *state; /* the store's own */
};

/* The name must be new. */
WEIR_MUST_CHECK int store_create(struct store *store, struct job *job, const char *name,
				 struct store_file *file, struct error *err);
WEIR_MUST_CHECK int store_append(struct store_file *file, struct span bytes, struct error *err);
/* A new file is durable once this and store_sync() have both succeeded. */
WEIR_MUST_CHECK int store_finish(struct store_file *file, struct error *err);
WEIR_MUST_CHECK int store_sync(struct store *store, struct error *err);

/* `size` is what the file was finished with. One that is missing or has another size fails here or
 * in a read, with -ENOENT or -EBADMSG. */
WEIR_MUST_CHECK int store_open(struct store *store, struct job *job, const char *name,
			       uint64_t size, struct store_file *file, struct error *err);
WEIR_MUST_CHECK int store_read(const struct store_file *file, uint64_t offset, void *bytes,
			       size_t size, struct error *err);
/* What is left of a file that was not finished is for store_remove(). */
void store_file_close(struct store_file *file);

struct store_range {
	uint64_t offset;
	uint64_t size;
};

/* Whether the files are on another host, and are read through a cache. If not, the next two do
 * nothing. */
bool store_is_remote(const struct store *store);
/* Starts to fetch ranges of a file that will soon be read. They are in rising order. Returns
 * whether any of their bytes is yet to come. */
bool store_prefetch(struct store *store, const char *name, uint64_t size,
		    const struct store_range *ranges, size_t count);
/* Drops what is cached of a range, so that the next read gives what the store itself has. */
void store_forget(struct store *store, const char *name, struct store_range range);

/* `is_readable` is false for what is only a remote store's parts of an unfinished file. */
typedef void store_visit(void *context, const char *name, bool is_readable);

/* Visits each file, finished or not, at least once. */
WEIR_MUST_CHECK int store_list(struct store *store, store_visit *visit, void *context,
			       struct error *err);
/* A file that is already gone is no error. */
WEIR_MUST_CHECK int store_remove(struct store *store, const char *const *names, size_t count,
				 struct error *err);
