/* How the user wants files read, and who hears what is passed over in them. */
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
struct file_options {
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
struct file_listener {
	/* Something that was passed over, or filled in. */
	void (*notice)(struct file_listener *listener, const char *message);
	/* A bad row, whose cause is in `err`, with the file's header. Both have their line ends.
	 * Rows come in the file's order. Returns 0 to go on without the row, or a negative errno.
	 */
	int (*reject)(struct file_listener *listener, struct span header, struct span row,
		      struct error *err);
};
