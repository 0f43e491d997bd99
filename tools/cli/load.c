/* weir load: reads files into a table, in one transaction. */
#include <glib.h>
#include <stdio.h>

#include "tools/cli/command.h"
#include "tools/cli/destination.h"
#include "tools/cli/load_history.h"
#include "tools/cli/load_options.h"
#include "tools/cli/progress.h"
#include "tools/cli/remote.h"
#include "weir/storage/ingest/flow_files.h"

struct loader {
	struct load_options options;
	struct destination *destination;
	struct arena arena;
	bool has_read;
	bool has_sent_commit;

	struct input_list inputs;
	struct flow_files *files;
	struct ingest_target watched; /* the destination's table, but for its sink */
	struct row_sink sink;
	atomic_bool has_rows;	      /* from the file that is being read */
	struct load_history *history; /* what the table has, or is being given */

	struct progress_bar *bar;
	_Atomic uint64_t bytes_read;

	struct file_listener listener;
	uint64_t bad_rows;
	FILE *rejects;
	struct buffer rejects_header; /* the last one that was written */
};

static int cannot(const char *action, const char *name, struct error *err)
{
	return error_set(err, -EIO, "cannot %s %s: %s", action, name, strerror(errno));
}

static void poll_progress(void *context, uint64_t *done, uint64_t *total)
{
	const struct loader *loader = context;

	*done = loader->bytes_read;
	*total = loader->inputs.has_stream ? 0 : loader->inputs.bytes;
}

static void show_bar(struct loader *loader)
{
	loader->bar = progress_start("bytes", poll_progress, loader);
}

/* The bar gives way to the line. */
static void notice(struct file_listener *listener, const char *message)
{
	struct loader *loader = CONTAINER_OF(listener, struct loader, listener);

	progress_stop(loader->bar);
	command_note("%s", message);
	show_bar(loader);
}

static int reject(struct file_listener *listener, struct span header, struct span row,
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
	if (!span_equal((struct span){last->data, last->size}, header)) {
		last->size = 0;
		buffer_append(last, header.data, header.size);
		fwrite(header.data, 1, header.size, loader->rejects);
	}
	fwrite(row.data, 1, row.size, loader->rejects);
	return ferror(loader->rejects) ? cannot("write", loader->options.rejects, err) : 0;
}

/* Finds a missing file before any work is done, and before --rejects could overwrite an input. */
static int survey(struct loader *loader, struct error *err)
{
	const struct load_options *options = &loader->options;

	for (size_t i = 0; i < options->path_count; i++)
		TRY(input_list_add(&loader->inputs, options->paths[i], err));
	if (options->rejects && input_list_holds(&loader->inputs, options->rejects))
		return error_set(err, -EINVAL, "--rejects would overwrite the input %s",
				 options->rejects);
	return 0;
}

static int create_table(struct loader *loader, struct error *err)
{
	struct destination *destination = loader->destination;
	struct table_column *columns;
	size_t count;

	TRY(flow_files_infer(loader->files, &loader->arena, &columns, &count, err));
	TRY(destination->create(destination, columns, count, err));

	g_autofree char *definition = destination_describe(columns, count, false);

	notice(&loader->listener, arena_printf(&loader->arena, "new table %s (%s)",
					       destination->table.name, definition));
	return 0;
}

/* Returns 1 if the file is open, with rows to read. */
static int open_new_part(struct loader *loader, struct input_file *input, bool was_found,
			 struct finding *finding, struct error *err)
{
	const char *table = loader->options.table;

	if (!loader->options.forces)
		TRY(load_history_judge(loader->history, input, finding, err));
	if (finding->novelty == NOVELTY_SAME) {
		notice(&loader->listener, arena_printf(&loader->arena,
						       "%s: skipped, since its content is already "
						       "in %s, from %s (--force loads it again)",
						       input->name, table, finding->known->source));
		return 0;
	}

	int is_open = flow_files_open(loader->files, input, was_found, err);

	if (is_open <= 0 || finding->novelty == NOVELTY_NEW)
		return is_open;

	const char *news = arena_printf(
		&loader->arena, "%s: its first %" PRIu64 " bytes are already in %s, from %s",
		input->name, finding->known_size, table, finding->known->source);
	int rc = flow_files_pass_over(loader->files, finding->known_size, err);

	if (rc < 0)
		error_prefix(err, "%s", news);
	else
		notice(&loader->listener,
		       arena_printf(&loader->arena, "%s, so only the rest is loaded", news));
	return rc < 0 ? rc : 1;
}

static int push(struct row_sink *sink, unsigned worker, const struct batch *batch,
		struct error *err)
{
	struct loader *loader = CONTAINER_OF(sink, struct loader, sink);
	struct row_sink *table = loader->destination->table.sink;

	if (batch->rows && !loader->has_rows)
		loader->has_rows = true;
	return table->push(table, worker, batch, err);
}

static int read_rows(struct loader *loader, struct input_file *input, bool was_found,
		     struct error *err)
{
	struct ingest_target *table = &loader->destination->table;
	struct finding finding = {NOVELTY_NEW};
	int is_open = open_new_part(loader, input, was_found, &finding, err);

	if (is_open <= 0)
		return is_open;
	/* A load that skips everything leaves the last one's rejects alone. */
	if (loader->options.rejects && !loader->rejects) {
		loader->rejects = fopen(loader->options.rejects, "we");
		if (!loader->rejects)
			return cannot("write", loader->options.rejects, err);
	}
	if (!table->sink)
		TRY(create_table(loader, err));
	loader->watched = *table;
	loader->watched.sink = &loader->sink;
	loader->has_rows = false;
	TRY(flow_files_read(loader->files, &loader->watched, err));

	struct content *content = load_history_record(loader->history, input, &finding,
						      loader->has_rows, table->contents);

	content->is_forced = loader->options.forces;
	return 0;
}

static int load_file(struct loader *loader, const struct input_path *path, struct error *err)
{
	struct input_file *input;
	int rc = input_file_open(path->path, &loader->destination->job->budget, &loader->bytes_read,
				 &input, err);

	if (rc == 0)
		rc = read_rows(loader, input, path->was_found, err);
	input_file_close(input);
	return rc;
}

static int open_destination(struct loader *loader, struct error *err)
{
	const struct load_options *options = &loader->options;
	struct buffer loaded = {0};
	int rc = destination_open(&options->target, options->table, &options->resources, &loaded,
				  &loader->destination, err);

	for (size_t i = 0; i < contents_count(&loaded); i++)
		load_history_add(loader->history, contents_at(&loaded, i));
	buffer_free(&loaded);
	return rc;
}

/* If another load has won the race with this one's only file, all that was asked for is done. */
static int commit(struct loader *loader, uint64_t *rows, struct error *err)
{
	struct destination *destination = loader->destination;

	loader->has_sent_commit = true;

	int rc = destination->commit(destination, rows, err);

	if (rc == 0 || strcmp(err->sqlstate, SQLSTATE_ALREADY_LOADED) != 0 ||
	    contents_count(destination->table.contents) > 1)
		return rc;
	error_prefix(err, "skipped");
	notice(&loader->listener, err->message);
	return 0;
}

static int load(struct loader *loader, uint64_t *rows, struct error *err)
{
	const struct load_options *options = &loader->options;

	TRY(survey(loader, err));
	TRY(open_destination(loader, err));
	loader->has_read = true;
	show_bar(loader);
	loader->files =
		flow_files_create(loader->destination->job, &options->reading, &loader->listener);
	for (size_t i = 0; i < loader->inputs.count; i++)
		TRY(load_file(loader, &loader->inputs.items[i], err));
	TRY(flow_files_finish(loader->files, err));
	if (!loader->destination->table.sink)
		return error_set(err, -EINVAL, "none of the files holds flows");
	/* A skipped row is safe in its file before the rest are committed. */
	if (loader->rejects && fclose(g_steal_pointer(&loader->rejects)) != 0)
		return cannot("write", options->rejects, err);
	return commit(loader, rows, err);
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

/* The next attempt skips what this one may have committed, unless the load is forced. */
static bool can_be_repeated(const struct loader *loader, const struct error *err)
{
	const char *url = loader->options.target.url;

	return url && remote_has_standby(url) && remote_is_outage(err) &&
	       !(loader->has_read && loader->inputs.has_stream) &&
	       !(loader->has_sent_commit && loader->options.forces);
}

/* Fails with -EAGAIN if another appliance may do better. */
static int attempt(const struct load_options *options, uint64_t started_ns, struct error *err)
{
	struct loader loader = {*options, .sink = {push}, .history = load_history_create(),
				.listener = {notice, reject}};
	uint64_t rows = 0;
	int rc = load(&loader, &rows, err);

	progress_stop(loader.bar);
	if (rc >= 0)
		report(&loader, rows, clock_now_ns() - started_ns);
	else
		rc = can_be_repeated(&loader, err) ? -EAGAIN : -EINVAL;
	if (rc == -EAGAIN && loader.has_read)
		command_note("starting again, with whichever appliance leads: %s", err->message);
	flow_files_destroy(loader.files);
	load_history_destroy(loader.history);
	input_list_free(&loader.inputs);
	if (loader.destination)
		loader.destination->close(loader.destination);
	if (loader.rejects)
		fclose(loader.rejects);
	buffer_free(&loader.rejects_header);
	arena_free(&loader.arena);
	return rc;
}

int command_load(int argc, char **argv)
{
	struct load_options options = {0};
	uint64_t started_ns = clock_now_ns();
	struct error err;

	load_options_parse(argc, argv, &options);

	int rc = attempt(&options, started_ns, &err);

	for (uint64_t deadline_ns = clock_now_ns() + TAKEOVER_NS;
	     rc == -EAGAIN && clock_now_ns() < deadline_ns;) {
		g_usleep(TAKEOVER_LOOK_US);
		rc = attempt(&options, started_ns, &err);
	}
	return command_exit_code(rc, &err);
}
