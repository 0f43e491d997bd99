#include "tools/cli/archive.h"

#include <glib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tools/cli/interrupt.h"

#define ARCHIVE_FORMAT 1
#define MANIFEST "manifest"
#define HEADING "backup"
#define CHECKSUM_FORMAT "%016" PRIx64
/* The manifest's first line, which covers the rest. */
#define SEAL_FORMAT "# " CHECKSUM_FORMAT "\n"
#define SEAL_SIZE 19
#define TRANSFER_SIZE MIB

bool view_is_at_fault(int rc, const struct error *err)
{
	return rc < 0 &&
	       (g_str_has_prefix(err->sqlstate, "22") || g_str_has_prefix(err->sqlstate, "42") ||
		g_str_has_prefix(err->sqlstate, "0A"));
}

static char *rows_path(const struct archive *archive, size_t entry)
{
	return g_strdup_printf("%s/%zu.rows", archive->folder, entry + 1);
}

static int flush_rows(struct row_file *rows, struct error *err)
{
	TRY(file_write(&rows->file, rows->offset, (struct span){rows->bytes.data, rows->bytes.size},
		       err));
	XXH3_64bits_update(rows->hash, rows->bytes.data, rows->bytes.size);
	rows->offset += rows->bytes.size;
	rows->bytes.size = 0;
	return 0;
}

static int write_rows(struct console *console, struct span data, struct error *err)
{
	struct row_file *rows = CONTAINER_OF(console, struct row_file, console);

	buffer_append(&rows->bytes, data.data, data.size);
	return rows->bytes.size < TRANSFER_SIZE ? 0 : flush_rows(rows, err);
}

static int read_rows(struct console *console, struct span *data, struct error *err)
{
	struct row_file *rows = CONTAINER_OF(console, struct row_file, console);

	if (interrupt_pending())
		return error_set(err, -ECANCELED, "interrupted");
	*data = (struct span){rows->bytes.data, MIN(rows->size - rows->offset, TRANSFER_SIZE)};
	TRY(file_read(&rows->file, rows->offset, rows->bytes.data, data->size, err));
	XXH3_64bits_update(rows->hash, data->data, data->size);
	rows->offset += data->size;
	return 0;
}

static void row_file_init(struct row_file *rows)
{
	*rows = (struct row_file){{.read_copy = read_rows, .write_copy = write_rows},
				  .hash = memory_zalloc(NULL, sizeof(XXH3_state_t))};
	XXH3_64bits_reset(rows->hash);
	buffer_grow(&rows->bytes, TRANSFER_SIZE);
}

static const char *checksum_of(const struct row_file *rows, struct arena *arena)
{
	return arena_printf(arena, CHECKSUM_FORMAT, XXH3_64bits_digest(rows->hash));
}

int row_file_create(struct row_file *rows, const struct archive *archive, size_t entry,
		    struct error *err)
{
	g_autofree char *path = rows_path(archive, entry);

	row_file_init(rows);
	return file_create(&rows->file, path, err);
}

int row_file_finish(struct row_file *rows, struct arena *arena, const char **checksum,
		    struct error *err)
{
	TRY(flush_rows(rows, err));
	*checksum = checksum_of(rows, arena);
	return file_sync(&rows->file, err);
}

int row_file_open(struct row_file *rows, const struct archive *archive, size_t entry,
		  struct error *err)
{
	g_autofree char *path = rows_path(archive, entry);

	row_file_init(rows);
	return file_open(&rows->file, path, &rows->size, err);
}

void row_file_close(struct row_file *rows)
{
	file_close(&rows->file);
	buffer_free(&rows->bytes);
	memory_free(NULL, rows->hash);
}

int archive_prepare(const char *folder, struct error *err)
{
	g_autoptr(GError) failure = NULL;

	TRY(folder_make(folder, err));

	g_autoptr(GDir) listing = g_dir_open(folder, 0, &failure);

	if (!listing)
		return error_set(err, -EIO, "%s", failure->message);
	return g_dir_read_name(listing)
		       ? error_set(err, -EEXIST,
				   "%s is not empty; a backup needs a folder of its own", folder)
		       : 0;
}

static char *format_manifest(const struct archive *archive)
{
	g_autoptr(GKeyFile) keys = g_key_file_new();
	size_t size;

	g_key_file_set_integer(keys, HEADING, "format", ARCHIVE_FORMAT);
	for (size_t i = 0; i < archive->count; i++) {
		const struct archive_entry *entry = &archive->entries[i];
		g_autofree char *group = g_strdup_printf("%zu", i + 1);

		g_key_file_set_string(keys, group, "kind", entry->kind);
		g_key_file_set_string(keys, group, "name", entry->name);
		g_key_file_set_string(keys, group, "statement", entry->statement);
		if (entry->checksum)
			g_key_file_set_string(keys, group, "checksum", entry->checksum);
		if (entry->columns)
			g_key_file_set_string(keys, group, "columns", entry->columns);
	}

	g_autofree char *text = g_key_file_to_data(keys, &size, NULL);

	return g_strdup_printf(SEAL_FORMAT "%s", XXH3_64bits(text, size), text);
}

int archive_seal(const struct archive *archive, struct error *err)
{
	g_autofree char *path = g_build_filename(archive->folder, MANIFEST, NULL);
	g_autofree char *text = format_manifest(archive);

	return file_replace(path, text, err) ?: folder_sync(archive->folder, err);
}

void archive_discard(struct archive *archive)
{
	struct error ignored;

	for (size_t i = 0; i < archive->count; i++) {
		if (!archive->entries[i].checksum)
			continue;
		g_autofree char *path = rows_path(archive, i);

		(void)!file_remove(path, &ignored);
		archive->entries[i].checksum = NULL;
	}
}

static const char *read_key(GKeyFile *keys, const char *group, const char *key, struct arena *arena)
{
	g_autofree char *value = g_key_file_get_string(keys, group, key, NULL);

	return value ? arena_printf(arena, "%s", value) : NULL;
}

static bool read_entries(GKeyFile *keys, struct arena *arena, struct archive *archive)
{
	g_strfreev(g_key_file_get_groups(keys, &archive->count));
	archive->entries = ARENA_NEW(arena, struct archive_entry, --archive->count);
	for (size_t i = 0; i < archive->count; i++) {
		const char *group = arena_printf(arena, "%zu", i + 1);
		struct archive_entry *entry = &archive->entries[i];

		*entry = (struct archive_entry){read_key(keys, group, "kind", arena),
						read_key(keys, group, "name", arena),
						read_key(keys, group, "statement", arena),
						read_key(keys, group, "checksum", arena),
						read_key(keys, group, "columns", arena)};
		if (!entry->kind || !entry->name || !entry->statement ||
		    (entry_is(entry, "view") && !entry->columns))
			return false;
	}
	return true;
}

static int read_manifest(struct archive *archive, struct arena *arena, struct error *err)
{
	const char *path = arena_printf(arena, "%s/" MANIFEST, archive->folder);
	g_autoptr(GKeyFile) keys = g_key_file_new();
	g_autoptr(GError) failure = NULL;
	g_autofree char *text = NULL;
	size_t size;

	if (!g_file_get_contents(path, &text, &size, &failure))
		return error_set(err, -EIO, "%s is not a finished backup: %s", archive->folder,
				 failure->message);

	bool is_sound =
		size > SEAL_SIZE &&
		g_str_has_prefix(text,
				 arena_printf(arena, SEAL_FORMAT,
					      XXH3_64bits(text + SEAL_SIZE, size - SEAL_SIZE))) &&
		g_key_file_load_from_data(keys, text, size, 0, NULL);
	int format = g_key_file_get_integer(keys, HEADING, "format", NULL);

	if (is_sound && format > ARCHIVE_FORMAT)
		return error_set(err, -ENOTSUP,
				 "the backup %s has format %d, and this Weir reads format %d: use "
				 "a newer Weir",
				 archive->folder, format, ARCHIVE_FORMAT);
	if (!is_sound || format < 1 || !read_entries(keys, arena, archive))
		return error_set(err, -EBADMSG, "%s is damaged", path);
	return 0;
}

static int verify_rows(const struct archive *archive, size_t entry, struct arena *arena,
		       struct error *err)
{
	struct row_file rows;
	struct span data;
	int rc = row_file_open(&rows, archive, entry, err);

	while (rc == 0 && rows.offset < rows.size)
		rc = read_rows(&rows.console, &data, err);
	if (rc == 0 && strcmp(checksum_of(&rows, arena), archive->entries[entry].checksum) != 0)
		rc = error_set(err, -EBADMSG, "%s, which has the rows of \"%s\", is damaged",
			       rows.file.path, archive->entries[entry].name);
	row_file_close(&rows);
	return rc;
}

int archive_open(const char *folder, struct arena *arena, struct archive *archive,
		 struct error *err)
{
	*archive = (struct archive){folder};
	TRY(read_manifest(archive, arena, err));
	for (size_t i = 0; i < archive->count; i++)
		if (archive->entries[i].checksum)
			TRY(verify_rows(archive, i, arena, err));
	return 0;
}
