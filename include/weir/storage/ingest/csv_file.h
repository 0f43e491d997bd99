/* Reads delimited text or JSON Lines as people save them: it finds the encoding's mark, the
 * delimiter, the header and any flow format, and matches fields to columns by name. Every error
 * names the file. One thread uses a csv_file. */
#pragma once

#include "weir/storage/ingest/ingest.h"

/* Of dates that do not start with their year. */
enum date_order {
	DATE_ORDER_UNKNOWN,
	DATE_ORDER_DAY_FIRST,
	DATE_ORDER_MONTH_FIRST,
};

enum file_format {
	FILE_ANY,
	FILE_PLAIN, /* text whose fields keep their names, even if they are a flow format's */
	FILE_PACKETS,
	FILE_NETFLOW,
};

/* Zero is the default of each. Errors name these as `weir load` does. */
struct csv_options {
	char delimiter;
	const char *encoding; /* as iconv names it */
	const char *null;     /* stands for NULL, as an empty field does */
	enum date_order date_order;
	bool decimal_comma;
	bool skip_unknown_columns;
	bool keep_empty_rows;
	enum file_format format;
};

/* Calls never overlap, but may come from any of the job's workers. */
struct csv_listener {
	/* Something that was passed over, or filled in. */
	void (*notice)(struct csv_listener *listener, const char *message);
	/* A bad row, whose cause is in `err`, with the file's header. Both have their line ends.
	 * Rows come in the file's order. Returns 0 to go on without the row, or a negative errno.
	 */
	int (*reject)(struct csv_listener *listener, struct span header, struct span row,
		      struct error *err);
};

struct csv_file;

/* Reads the start of the file. The arguments outlive the csv_file. */
WEIR_MUST_CHECK int csv_file_open(struct job *job, struct byte_source *source, const char *name,
				  const struct csv_options *options, struct csv_listener *listener,
				  struct csv_file **file, struct error *err);
/* Takes NULL. */
void csv_file_close(struct csv_file *file);

/* Whether it is one of the logs that lie beside flow logs, as Zeek's dns.log does. */
bool csv_file_is_side_log(const struct csv_file *file);

/* Proposes a table for the file, from its first MiB. The columns live in `arena`. */
WEIR_MUST_CHECK int csv_file_infer(struct csv_file *file, struct arena *arena,
				   struct table_column **columns, size_t *count, struct error *err);
/* Makes csv_file_read() leave out the rows in the file's first `size` bytes. Returns false if it
 * cannot, since the file is not in UTF-8. */
WEIR_MUST_CHECK bool csv_file_pass_over(struct csv_file *file, uint64_t size);
/* Reads all of the rows, once. */
WEIR_MUST_CHECK int csv_file_read(struct csv_file *file, const struct ingest_target *target,
				  struct error *err);
