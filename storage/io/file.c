#include "weir/storage/io/file.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PAGE_BYTES ((uint64_t)4096)

struct file_calls file_calls = {open, pread, pwrite, fsync, unlink};

/* Words the failure in errno. */
static int failed(const char *action, const char *path, struct error *err)
{
	int cause = errno;

	return error_set(err, -cause, "cannot %s %s: %s", action, path, strerror(cause));
}

static int open_as(struct file *file, const char *path, int flags, struct error *err)
{
	int fd = file_calls.open(path, flags | O_CLOEXEC, 0600);

	if (fd < 0)
		return failed(flags & O_CREAT ? "create" : "open", path, err);
	*file = (struct file){g_strdup(path), fd};
	return 0;
}

int file_create(struct file *file, const char *path, struct error *err)
{
	return open_as(file, path, O_WRONLY | O_CREAT | O_EXCL, err);
}

int file_create_unnamed(struct file *file, const char *folder, struct error *err)
{
	return open_as(file, folder, O_RDWR | O_TMPFILE | O_EXCL, err);
}

int file_open(struct file *file, const char *path, uint64_t *size, struct error *err)
{
	struct stat status;

	TRY(open_as(file, path, O_RDONLY, err));
	if (fstat(file->fd, &status) < 0) {
		int rc = failed("examine", path, err);

		file_close(file);
		return rc;
	}
	*size = (uint64_t)status.st_size;
	return 0;
}

void file_close(struct file *file)
{
	if (file->path)
		close(file->fd);
	g_free(file->path);
	*file = (struct file){0};
}

int file_read(const struct file *file, uint64_t offset, void *bytes, size_t size, struct error *err)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(file_calls.pread(
			file->fd, (char *)bytes + done, size - done, (off_t)(offset + done)));

		if (got < 0)
			return failed("read", file->path, err);
		if (got == 0)
			return error_set(err, -EBADMSG, "%s is cut short", file->path);
		done += (size_t)got;
	}
	return 0;
}

int file_write_lazily(const struct file *file, uint64_t offset, struct span bytes,
		      struct error *err)
{
	for (size_t done = 0; done < bytes.size;) {
		ssize_t put = TEMP_FAILURE_RETRY(
			file_calls.pwrite(file->fd, (const char *)bytes.data + done,
					  bytes.size - done, (off_t)(offset + done)));

		if (put < 0)
			return failed("write", file->path, err);
		done += (size_t)put;
	}
	return 0;
}

int file_write(const struct file *file, uint64_t offset, struct span bytes, struct error *err)
{
	TRY(file_write_lazily(file, offset, bytes, err));

	/* The last page is left out, since the next write may have to wait for it. */
	uint64_t start = offset / PAGE_BYTES * PAGE_BYTES;
	uint64_t end = (offset + bytes.size) / PAGE_BYTES * PAGE_BYTES;

	if (start < end &&
	    sync_file_range(file->fd, (off_t)start, (off_t)(end - start), SYNC_FILE_RANGE_WRITE) <
		    0 &&
	    errno != ENOSYS)
		return failed("write", file->path, err);
	return 0;
}

int file_sync(const struct file *file, struct error *err)
{
	return file_calls.fsync(file->fd) < 0 ? failed("sync", file->path, err) : 0;
}

int file_replace(const char *path, const char *text, struct error *err)
{
	g_autoptr(GError) failure = NULL;
	GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;

	if (!g_file_set_contents_full(path, text, -1, flags, 0600, &failure))
		return error_set(err, -EIO, "%s", failure->message);
	return 0;
}

int file_remove(const char *path, struct error *err)
{
	return file_calls.unlink(path) < 0 && errno != ENOENT ? failed("remove", path, err) : 0;
}

int folder_make(const char *path, struct error *err)
{
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return 0;

	g_autofree char *whole = g_canonicalize_filename(path, NULL);
	g_autofree char *parent = g_path_get_dirname(whole);

	TRY(folder_make(parent, err));
	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return failed("make the folder", path, err);
	if (!g_file_test(path, G_FILE_TEST_IS_DIR))
		return error_set(err, -ENOTDIR, "%s is not a folder", path);
	return folder_sync(parent, err);
}

int folder_sync(const char *path, struct error *err)
{
	struct file folder = {0};

	TRY(open_as(&folder, path, O_RDONLY | O_DIRECTORY, err));

	int rc = file_sync(&folder, err);

	file_close(&folder);
	return rc;
}
