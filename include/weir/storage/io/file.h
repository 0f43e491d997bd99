/* Files that are written once and must survive a power cut. Every error names the file. */
#pragma once

#include <sys/types.h>

#include "weir/storage/base/error.h"

/* The system calls beneath this layer. A test replaces them, while no thread uses a file, to fail
 * the Nth call or to see what was synced. */
struct file_calls {
	int (*open)(const char *path, int flags, ...);
	ssize_t (*pread)(int fd, void *bytes, size_t size, off_t offset);
	ssize_t (*pwrite)(int fd, const void *bytes, size_t size, off_t offset);
	int (*fsync)(int fd);
	int (*unlink)(const char *path);
};

extern struct file_calls file_calls;

/* Starts as all zeros, which is closed. Reads and writes may overlap. */
struct file {
	char *path;
	int fd;
};

/* Makes a file that only its owner may use. Fails if it exists. */
WEIR_MUST_CHECK int file_create(struct file *file, const char *path, struct error *err);
/* Makes one for reading and writing that has no name, and is gone once it is closed. */
WEIR_MUST_CHECK int file_create_unnamed(struct file *file, const char *folder, struct error *err);
WEIR_MUST_CHECK int file_open(struct file *file, const char *path, uint64_t *size,
			      struct error *err);
void file_close(struct file *file);

/* Fails with -EBADMSG if the file ends too soon. */
WEIR_MUST_CHECK int file_read(const struct file *file, uint64_t offset, void *bytes, size_t size,
			      struct error *err);
WEIR_MUST_CHECK int file_write_lazily(const struct file *file, uint64_t offset, struct span bytes,
				      struct error *err);
/* The disk starts on the bytes at once, so that file_sync() has little left to wait for. */
WEIR_MUST_CHECK int file_write(const struct file *file, uint64_t offset, struct span bytes,
			       struct error *err);
/* A new file is durable once this and folder_sync() have both succeeded. */
WEIR_MUST_CHECK int file_sync(const struct file *file, struct error *err);
/* Gives a small file this text, durably and all at once. A new one is for its owner alone. */
WEIR_MUST_CHECK int file_replace(const char *path, const char *text, struct error *err);
/* A file that is already gone is no error. */
WEIR_MUST_CHECK int file_remove(const char *path, struct error *err);

/* Makes a folder and its missing parents, durably and for their owner alone. */
WEIR_MUST_CHECK int folder_make(const char *path, struct error *err);
WEIR_MUST_CHECK int folder_sync(const char *path, struct error *err);
