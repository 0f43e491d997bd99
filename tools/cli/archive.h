/* A backup's folder: a file of rows for each table and view, and a manifest, which is written last.
 * docs/backup.md has the format. */
#pragma once

#include "tools/cli/runner.h"
#include "weir/storage/io/file.h"

/* A row of weir.definitions. */
struct archive_entry {
	const char *kind;
	const char *name;
	const char *statement;
	const char *checksum; /* of its rows; NULL if it has no file */
	const char *columns;  /* a view's, as CREATE TABLE lists them; else NULL */
};

struct archive {
	const char *folder;
	size_t count;
	struct archive_entry *entries;
};

static inline bool entry_is(const struct archive_entry *entry, const char *kind)
{
	return strcmp(entry->kind, kind) == 0;
}

/* Whether a view's own query has failed, so that the rest can do without it: on some row, or since
 * columns that were added to its tables have made it ambiguous, or changed what it gives. */
bool view_is_at_fault(int rc, const struct error *err);

/* Makes the folder, and refuses one that holds anything. */
WEIR_MUST_CHECK int archive_prepare(const char *folder, struct error *err);
/* Writes the manifest. The backup is then durable. */
WEIR_MUST_CHECK int archive_seal(const struct archive *archive, struct error *err);
/* Removes the files of rows that have been written so far. */
void archive_discard(struct archive *archive);
/* Reads the manifest, and checks it and every file of rows. */
WEIR_MUST_CHECK int archive_open(const char *folder, struct arena *arena, struct archive *archive,
				 struct error *err);

/* An entry's rows, as the client's end of a COPY. It must be closed even if it failed to open. */
struct row_file {
	struct console console;
	struct file file;
	uint64_t offset;
	uint64_t size;
	struct buffer bytes;
	void *hash;
};

WEIR_MUST_CHECK int row_file_create(struct row_file *rows, const struct archive *archive,
				    size_t entry, struct error *err);
/* Makes a created file durable, and gives its checksum. */
WEIR_MUST_CHECK int row_file_finish(struct row_file *rows, struct arena *arena,
				    const char **checksum, struct error *err);
WEIR_MUST_CHECK int row_file_open(struct row_file *rows, const struct archive *archive,
				  size_t entry, struct error *err);
void row_file_close(struct row_file *rows);
