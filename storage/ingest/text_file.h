/* Reads delimited text or JSON Lines as people save them: it finds the encoding's mark, the
 * delimiter, the header and any flow format, and matches fields to columns by name. Every error
 * names the file. One thread uses a text_file. */
#pragma once

#include "weir/storage/ingest/options.h"

struct text_file;

/* Reads the start of the file. The arguments outlive the text_file. */
WEIR_MUST_CHECK int text_file_open(struct job *job, struct byte_source *source, const char *name,
				   const struct file_options *options,
				   struct file_listener *listener, struct text_file **file,
				   struct error *err);
/* Takes NULL. */
void text_file_close(struct text_file *file);

/* Whether it is one of the logs that lie beside flow logs, as Zeek's dns.log does. */
bool text_file_is_side_log(const struct text_file *file);

/* Proposes a table for the file, from its first MiB. The columns live in `arena`. */
WEIR_MUST_CHECK int text_file_infer(struct text_file *file, struct arena *arena,
				    struct table_column **columns, size_t *count,
				    struct error *err);
/* Makes text_file_read() leave out the rows in the file's first `size` bytes. Returns false if it
 * cannot, since the file is not in UTF-8. */
WEIR_MUST_CHECK bool text_file_pass_over(struct text_file *file, uint64_t size);
/* Reads all of the rows, once. */
WEIR_MUST_CHECK int text_file_read(struct text_file *file, const struct ingest_target *target,
				   struct error *err);
