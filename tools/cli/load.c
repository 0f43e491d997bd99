/* weir load: reads files into a table, in one transaction. */
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/cli/command.h"
#include "tools/cli/destination.h"
#include "tools/cli/load_options.h"
#include "tools/cli/progress.h"
#include "weir/storage/base/clock.h"

struct loader {
	struct load_options options;
	struct destination *destination;
	struct arena arena;

	struct byte_source source;
	const char *name; /* of the file that is being read */
	int fd;

	struct progress_bar *bar;
	_Atomic uint64_t bytes_read;
	uint64_t bytes_total; /* 0 if some input has no size */

	struct csv_listener listener;
	uint64_t bad_rows;
	FILE *rejects;
	struct buffer rejects_header; /* the last one that was written */
};

static bool is_standard_input(const char *path)
{
	return strcmp(path, "-") == 0;
}

static int cannot(const char *action, const char *name, struct error *err)
{
	return error_set(err, -EIO, "cannot %s %s: %s", action, name, strerror(errno));
}

static void poll_progress(void *context, uint64_t *done, uint64_t *total)
{
	const struct loader *loader = context;

	*done = loader->bytes_read;
	*total = loader->bytes_total;
}

static void show_bar(struct loader *loader)
{
	loader->bar = progress_start("bytes", poll_progress, loader);
}

/* The bar gives way to the line. */
static void notice(struct csv_listener *listener, const char *message)
{
	struct loader *loader = CONTAINER_OF(listener, struct loader, listener);

	progress_stop(loader->bar);
	command_note("%s", message);
	show_bar(loader);
}

static int reject(struct csv_listener *listener, struct span header, struct span row,
		  struct error *err)
{
	struct loader *loader = CONTAINER_OF(listener, struct loader, listener);
	struct buffer *last = &loader->rejects_header;

	if (loader->bad_rows++ == loader->options.max_errors) {
		if (loader->options.max_errors > 0)
			error_prefix(err, "more bad rows than --max-errors allows");
		return -EINVAL;
	}
	error_prefix(err, "skipped");
	notice(listener, err->message);
	if (!loader->rejects)
		return 0;
	if (last->size != header.size || memcmp(last->data, header.data, header.size) != 0) {
		last->size = 0;
		buffer_append(last, header.data, header.size);
		fwrite(header.data, 1, header.size, loader->rejects);
	}
	fwrite(row.data, 1, row.size, loader->rejects);
	return ferror(loader->rejects) ? cannot("write", loader->options.rejects, err) : 0;
}

static int read_bytes(struct byte_source *source, void *bytes, size_t capacity, struct error *err)
{
	struct loader *loader = CONTAINER_OF(source, struct loader, source);
	ssize_t got = TEMP_FAILURE_RETRY(read(loader->fd, bytes, capacity));

	if (got < 0)
		return cannot("read", loader->name, err);
	loader->bytes_read += (uint64_t)got;
	return (int)got;
}

/* Finds a missing file before any work is done, and before --rejects could overwrite an input. */
static int survey(struct loader *loader, struct error *err)
{
	const struct load_options *options = &loader->options;
	struct stat rejects;
	bool has_rejects = options->rejects && stat(options->rejects, &rejects) == 0;
	bool sizes_known = true;

	for (size_t i = 0; i < options->path_count; i++) {
		const char *path = options->paths[i];
		struct stat input;

		if (is_standard_input(path) ? fstat(STDIN_FILENO, &input) : stat(path, &input))
			return cannot("read", path, err);
		if (S_ISDIR(input.st_mode))
			return error_set(err, -EINVAL, "%s is a folder: name its files", path);
		if (has_rejects && S_ISREG(input.st_mode) && rejects.st_dev == input.st_dev &&
		    rejects.st_ino == input.st_ino)
			return error_set(err, -EINVAL, "--rejects would overwrite the input %s",
					 options->rejects);
		sizes_known &= S_ISREG(input.st_mode);
		loader->bytes_total = sizes_known ? loader->bytes_total + input.st_size : 0;
	}
	return 0;
}

static int read_rows(struct loader *loader, struct csv_file *file, struct error *err)
{
	struct destination *destination = loader->destination;
	struct table_column *columns;
	size_t count;

	if (!destination->table.sink) {
		TRY(csv_file_infer(file, &loader->arena, &columns, &count, err));
		TRY(destination->create(destination, columns, count, err));

		g_autofree char *definition = destination_describe(columns, count, false);

		notice(&loader->listener, arena_printf(&loader->arena, "new table %s (%s)",
						       destination->table.name, definition));
	}
	return csv_file_read(file, &destination->table, err);
}

static int load_file(struct loader *loader, const char *path, struct error *err)
{
	struct csv_file *file = NULL;

	loader->name = is_standard_input(path) ? "standard input" : path;
	loader->fd = is_standard_input(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (loader->fd < 0)
		return cannot("read", loader->name, err);

	int rc = csv_file_open(loader->destination->job, &loader->source, loader->name,
			       &loader->options.csv, &loader->listener, &file, err);

	if (rc == 0)
		rc = read_rows(loader, file, err);
	csv_file_close(file);
	close(loader->fd);
	return rc;
}

static int load(struct loader *loader, uint64_t *rows, struct error *err)
{
	const struct load_options *options = &loader->options;

	TRY(survey(loader, err));
	if (options->target.url)
		TRY(destination_open_remote(options->target.url, options->table,
					    &options->resources, &loader->destination, err));
	else
		TRY(destination_open_embedded(options->target.folder, options->table,
					      &options->resources, &loader->destination, err));
	loader->rejects = options->rejects ? fopen(options->rejects, "we") : NULL;
	if (options->rejects && !loader->rejects)
		return cannot("write", options->rejects, err);
	show_bar(loader);
	for (size_t i = 0; i < options->path_count; i++)
		TRY(load_file(loader, options->paths[i], err));
	/* A skipped row is safe in its file before the rest are committed. */
	if (loader->rejects && fclose(g_steal_pointer(&loader->rejects)) != 0)
		return cannot("write", options->rejects, err);
	return loader->destination->commit(loader->destination, rows, err);
}

static void report(const struct loader *loader, uint64_t rows, uint64_t elapsed_ns)
{
	g_autofree char *skipped =
		g_strdup_printf(", and skipped %" PRIu64 " bad row%s", loader->bad_rows,
				loader->bad_rows == 1 ? "" : "s");

	command_note("loaded %" PRIu64 " row%s into %s in %.2f s%s", rows, rows == 1 ? "" : "s",
		     loader->options.table, (double)elapsed_ns / NS_PER_S,
		     loader->bad_rows ? skipped : "");
}

int command_load(int argc, char **argv)
{
	struct loader loader = {.source = {read_bytes}, .listener = {notice, reject}};
	uint64_t started_ns = clock_now_ns();
	uint64_t rows = 0;
	struct error err;

	load_options_parse(argc, argv, &loader.options);

	int rc = load(&loader, &rows, &err);

	progress_stop(loader.bar);
	if (rc >= 0)
		report(&loader, rows, clock_now_ns() - started_ns);
	if (loader.destination)
		loader.destination->close(loader.destination);
	if (loader.rejects)
		fclose(loader.rejects);
	buffer_free(&loader.rejects_header);
	arena_free(&loader.arena);
	return command_exit_code(rc, &err);
}
