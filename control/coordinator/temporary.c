#include "control/coordinator/temporary.h"

#include <fcntl.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "weir/storage/base/log.h"

#define PREFIX "weir-temporary-"
/* Made once the folder is locked, so one that has it and is not locked has lost its process. */
#define MARK "temporary"

struct temporary_folder {
	char *path;
	int holder;
};

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static void remove_tree(const char *path)
{
	if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0)
		log_warning("cannot remove %s: %m", path);
}

static int open_folder(const char *path)
{
	return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void remove_if_abandoned(const char *name)
{
	g_autofree char *path = g_build_filename(g_get_tmp_dir(), name, NULL);
	int holder = open_folder(path);
	struct stat status;

	if (holder < 0)
		return;
	if (fstat(holder, &status) == 0 && status.st_uid == geteuid() &&
	    flock(holder, LOCK_EX | LOCK_NB) == 0 && faccessat(holder, MARK, F_OK, 0) == 0)
		remove_tree(path);
	close(holder);
}

static void remove_abandoned(void)
{
	g_autoptr(GDir) parent = g_dir_open(g_get_tmp_dir(), 0, NULL);

	for (const char *name; parent && (name = g_dir_read_name(parent));)
		if (g_str_has_prefix(name, PREFIX))
			remove_if_abandoned(name);
}

static bool hold(struct temporary_folder *folder)
{
	folder->holder = open_folder(folder->path);
	return folder->holder >= 0 && TEMP_FAILURE_RETRY(flock(folder->holder, LOCK_EX)) == 0 &&
	       mknodat(folder->holder, MARK, S_IFREG | 0600, 0) == 0;
}

int temporary_folder_make(struct temporary_folder **folder, struct error *err)
{
	g_autoptr(GError) failure = NULL;

	remove_abandoned();

	char *path = g_dir_make_tmp(PREFIX "XXXXXX", &failure);

	if (!path)
		return error_set(err, -EIO, "cannot make a temporary database: %s",
				 failure->message);
	*folder = g_new(struct temporary_folder, 1);
	(*folder)->path = path;
	if (hold(*folder))
		return 0;

	int rc = error_set(err, -EIO, "cannot make a temporary database in %s: %m", path);

	g_clear_pointer(folder, temporary_folder_remove);
	return rc;
}

const char *temporary_folder_path(const struct temporary_folder *folder)
{
	return folder->path;
}

void temporary_folder_remove(struct temporary_folder *folder)
{
	remove_tree(folder->path);
	if (folder->holder >= 0)
		close(folder->holder);
	g_free(folder->path);
	g_free(folder);
}
