/* Turns paths, folders and patterns into a list of files. */
#include <fts.h>
#include <glib.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "weir/storage/io/input.h"

static int look_at(const char *path, struct stat *status)
{
	return strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(path, status);
}

static void append(struct input_list *list, const char *path, const struct stat *status,
		   bool was_found)
{
	list->items = g_renew(struct input_path, list->items, (size_t)1 << bit_width(list->count));
	list->items[list->count++] =
		(struct input_path){arena_printf(&list->arena, "%s", path), was_found};
	list->bytes += (uint64_t)status->st_size;
	list->has_stream |= !S_ISREG(status->st_mode);
}

static int by_name(const FTSENT **left, const FTSENT **right)
{
	return strcmp((*left)->fts_name, (*right)->fts_name);
}

static int walk(struct input_list *list, FTS *tree, struct error *err)
{
	for (FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_level > 0 && entry->fts_name[0] == '.')
			fts_set(tree, entry, FTS_SKIP);
		else if (entry->fts_errno || entry->fts_info == FTS_SLNONE)
			return error_set(err, -EIO, "cannot read %s: %s", entry->fts_path,
					 strerror(entry->fts_errno ?: ENOENT));
		else if (entry->fts_info == FTS_F && entry->fts_statp->st_size > 0)
			append(list, entry->fts_path, entry->fts_statp, true);
	}
	return 0;
}

static int add_folder(struct input_list *list, const char *path, struct error *err)
{
	FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, by_name);

	if (!tree)
		return error_set(err, -EIO, "cannot read %s: %m", path);

	int rc = walk(list, tree, err);

	fts_close(tree);
	return rc;
}

int input_list_add(struct input_list *list, const char *path, struct error *err)
{
	size_t before = list->count;
	struct stat status;

	if (look_at(path, &status) < 0)
		return error_set(err, -EIO, "cannot read %s: %m", path);
	if (S_ISDIR(status.st_mode))
		TRY(add_folder(list, path, err));
	else
		append(list, path, &status, false);
	return list->count > before ? 0
				    : error_set(err, -EINVAL, "the folder %s holds no data", path);
}

/* A folder that cannot be searched may hold matches. */
static int is_fatal(const char *path, int cause)
{
	(void)path;
	return cause != ENOENT && cause != ENOTDIR;
}

int input_list_add_pattern(struct input_list *list, const char *pattern, struct error *err)
{
	glob_t found = {0};
	int rc = 0;

	if (access(pattern, F_OK) == 0)
		return input_list_add(list, pattern, err);

	int outcome = glob(pattern, GLOB_BRACE | GLOB_TILDE, is_fatal, &found);

	if (outcome == GLOB_NOMATCH)
		rc = error_sql(err, "58P01", "no file matches %s", pattern);
	else if (outcome != 0)
		rc = error_set(err, -EIO, "cannot search the folders of %s", pattern);
	for (size_t i = 0; rc == 0 && i < found.gl_pathc; i++)
		rc = input_list_add(list, found.gl_pathv[i], err);
	globfree(&found);
	return rc;
}

bool input_list_holds(const struct input_list *list, const char *path)
{
	struct stat wanted;
	struct stat held;

	if (stat(path, &wanted) < 0 || !S_ISREG(wanted.st_mode))
		return false;
	for (size_t i = 0; i < list->count; i++)
		if (look_at(list->items[i].path, &held) == 0 && held.st_dev == wanted.st_dev &&
		    held.st_ino == wanted.st_ino)
			return true;
	return false;
}

void input_list_free(struct input_list *list)
{
	arena_free(&list->arena);
	g_free(list->items);
}
