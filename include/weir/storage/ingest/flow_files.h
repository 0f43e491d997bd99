/* Reads files of any format, which it tells by their content, as one load. One thread uses it. */
#pragma once

#include "weir/storage/ingest/options.h"
#include "weir/storage/io/input.h"

struct flow_files;

/* The arguments outlive the reader. */
struct flow_files *flow_files_create(struct job *job, const struct file_options *options,
				     struct file_listener *listener);
/* Takes NULL. */
void flow_files_destroy(struct flow_files *files);

/* Goes on to the next file, which stays open until it is read or another takes its place. Returns
 * 1, or 0 after a notice if it only lay in a folder among flow logs, and is another kind of log. */
WEIR_MUST_CHECK int flow_files_open(struct flow_files *files, struct input_file *input,
				    bool was_found, struct error *err);
/* Proposes a table for the open file. The columns live in `arena`. */
WEIR_MUST_CHECK int flow_files_infer(struct flow_files *files, struct arena *arena,
				     struct table_column **columns, size_t *count,
				     struct error *err);
/* Leaves out the rows in the open file's first `size` bytes, which have been loaded before. Fails
 * if that cannot be done exactly. */
WEIR_MUST_CHECK int flow_files_pass_over(struct flow_files *files, uint64_t size,
					 struct error *err);
/* Reads the open file to its end. The target is the same for all files. */
WEIR_MUST_CHECK int flow_files_read(struct flow_files *files, const struct ingest_target *target,
				    struct error *err);
/* Call it after the last file: a template may come in a later capture than its data. */
WEIR_MUST_CHECK int flow_files_finish(struct flow_files *files, struct error *err);
