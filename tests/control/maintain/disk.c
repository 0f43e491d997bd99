#include "tests/control/maintain/disk.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sqlite3.h>
#include <unistd.h>

#include "tests/support/test.h"
#include "weir/storage/io/file.h"

#define SEGMENTS "segments"

static struct {
	GMutex lock;
	struct disk_plan plan;
	unsigned operations;
	GTree *synced;	/* each file's bytes as of its last sync */
	GTree *entries; /* the files as of the last sync of the segments' folder */
} disk;

static GTree *image_new(void)
{
	return g_tree_new_full((GCompareDataFunc)(void (*)(void))strcmp, NULL, g_free,
			       (GDestroyNotify)g_bytes_unref);
}

static void add_file(GTree *image, const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	char *bytes;
	size_t size;

	if (g_file_get_contents(path, &bytes, &size, NULL))
		g_tree_replace(image, g_strdup(name), g_bytes_new_take(bytes, size));
}

static GTree *read_folder(const char *folder)
{
	g_autofree char *path = g_build_filename(folder, SEGMENTS, NULL);
	g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
	GTree *image = image_new();

	add_file(image, folder, "catalog.db");
	add_file(image, folder, "catalog.db-wal");
	for (const char *file; listing && (file = g_dir_read_name(listing));) {
		g_autofree char *name = g_build_filename(SEGMENTS, file, NULL);

		add_file(image, folder, name);
	}
	return image;
}

GTree *disk_take_image(enum loss loss)
{
	g_autoptr(GTree) now = read_folder(disk.plan.folder);
	GTree *image = image_new();

	for (GTreeNode *node = g_tree_node_first(now); node; node = g_tree_node_next(node)) {
		const char *name = g_tree_node_key(node);
		bool is_segment = g_str_has_prefix(name, SEGMENTS);
		GBytes *bytes = g_tree_node_value(node);

		if (loss & (is_segment ? LOSES_SEGMENTS : LOSES_CATALOG))
			bytes = !is_segment || g_tree_lookup(disk.entries, name)
					? g_tree_lookup(disk.synced, name)
					: NULL;
		if (bytes)
			g_tree_insert(image, g_strdup(name), g_bytes_ref(bytes));
	}
	return image;
}

void disk_lay_image(GTree *image, const char *folder)
{
	g_autofree char *segments = g_build_filename(folder, SEGMENTS, NULL);

	g_mkdir(folder, 0700);
	test_remove_folder(g_strdup(folder));
	assert_int_equal(g_mkdir_with_parents(segments, 0700), 0);
	for (GTreeNode *node = g_tree_node_first(image); node; node = g_tree_node_next(node)) {
		g_autofree char *path = g_build_filename(folder, g_tree_node_key(node), NULL);
		size_t size;
		const char *bytes = g_bytes_get_data(g_tree_node_value(node), &size);

		assert_true(g_file_set_contents_full(path, bytes, (gssize)size,
						     G_FILE_SET_CONTENTS_NONE, 0600, NULL));
	}
}

char *disk_digest_image(GTree *image)
{
	GString *digest = g_string_new("");

	for (GTreeNode *node = g_tree_node_first(image); node; node = g_tree_node_next(node))
		g_string_append_printf(digest, "%s %zu %x;", (char *)g_tree_node_key(node),
				       g_bytes_get_size(g_tree_node_value(node)),
				       g_bytes_hash(g_tree_node_value(node)));
	return g_string_free(digest, false);
}

void disk_watch(struct disk_plan plan)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&disk.lock);

	disk.plan = plan;
	disk.operations = 0;
	disk.synced = read_folder(plan.folder);
	disk.entries = read_folder(plan.folder);
}

unsigned disk_unwatch(void)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&disk.lock);

	disk.plan = (struct disk_plan){0};
	g_clear_pointer(&disk.synced, g_tree_unref);
	g_clear_pointer(&disk.entries, g_tree_unref);
	return disk.operations;
}

static bool fails(bool changes)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&disk.lock);

	if (!disk.plan.folder)
		return false;
	if (changes && disk.plan.before_change)
		disk.plan.before_change();
	disk.operations++;
	errno = EIO;
	return disk.operations >= disk.plan.first_failure &&
	       disk.operations <= disk.plan.last_failure;
}

static int sync_path(const char *path)
{
	if (fails(true))
		return -1;

	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&disk.lock);

	if (!disk.plan.folder || !g_str_has_prefix(path, disk.plan.folder))
		return 0;
	if (g_str_has_suffix(path, SEGMENTS)) {
		g_tree_unref(disk.entries);
		disk.entries = read_folder(disk.plan.folder);
	} else if (strlen(path) > strlen(disk.plan.folder)) {
		add_file(disk.synced, disk.plan.folder, path + strlen(disk.plan.folder) + 1);
	}
	return 0;
}

static int watched_open(const char *path, int flags, ...)
{
	return fails(flags & O_CREAT) ? -1 : open(path, flags, 0600);
}

static ssize_t watched_pread(int fd, void *bytes, size_t size, off_t offset)
{
	return fails(false) ? -1 : pread(fd, bytes, size, offset);
}

static ssize_t watched_pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
	return fails(true) ? -1 : pwrite(fd, bytes, size, offset);
}

static int watched_fsync(int fd)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autofree char *path = g_file_read_link(link, NULL);

	return sync_path(path);
}

static int watched_unlink(const char *path)
{
	return fails(true) ? -1 : unlink(path);
}

/* SQLite's own file keeps its state, and gets these methods. */
struct watched_methods {
	sqlite3_io_methods methods;
	const sqlite3_io_methods *real;
	const char *path;
};

static sqlite3_vfs *real_vfs;

static struct watched_methods *methods_of(sqlite3_file *file)
{
	return (struct watched_methods *)file->pMethods;
}

static int read_page(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
	return fails(false) ? SQLITE_IOERR_READ
			    : methods_of(file)->real->xRead(file, bytes, size, offset);
}

static int write_page(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
	return fails(true) ? SQLITE_IOERR_WRITE
			   : methods_of(file)->real->xWrite(file, bytes, size, offset);
}

static int truncate_pages(sqlite3_file *file, sqlite3_int64 size)
{
	return fails(true) ? SQLITE_IOERR_TRUNCATE : methods_of(file)->real->xTruncate(file, size);
}

static int sync_pages(sqlite3_file *file, int flags)
{
	(void)flags;
	return sync_path(methods_of(file)->path) < 0 ? SQLITE_IOERR_FSYNC : SQLITE_OK;
}

static int open_pages(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags,
		      int *opened)
{
	struct watched_methods *own = (void *)((char *)file + real_vfs->szOsFile);

	(void)vfs;
	file->pMethods = NULL;

	int code = fails(false) ? SQLITE_CANTOPEN
				: real_vfs->xOpen(real_vfs, path, file, flags, opened);

	if (code != SQLITE_OK)
		return code;
	*own = (struct watched_methods){*file->pMethods, file->pMethods, path ?: ""};
	own->methods.xRead = read_page;
	own->methods.xWrite = write_page;
	own->methods.xTruncate = truncate_pages;
	own->methods.xSync = sync_pages;
	file->pMethods = &own->methods;
	return SQLITE_OK;
}

static int delete_pages(sqlite3_vfs *vfs, const char *path, int syncs)
{
	(void)vfs, (void)syncs;
	return fails(true) ? SQLITE_IOERR_DELETE : real_vfs->xDelete(real_vfs, path, false);
}

void disk_install(void)
{
	static sqlite3_vfs vfs;

	real_vfs = sqlite3_vfs_find(NULL);
	vfs = *real_vfs;
	vfs.zName = "watched";
	vfs.szOsFile += (int)sizeof(struct watched_methods);
	vfs.xOpen = open_pages;
	vfs.xDelete = delete_pages;
	assert_int_equal(sqlite3_vfs_register(&vfs, true), SQLITE_OK);
	file_calls = (struct file_calls){watched_open, watched_pread, watched_pwrite, watched_fsync,
					 watched_unlink};
}
