/* A reader takes one kind of file, for all of a load. flow_files.c lists the kinds, and
 * flow_files.h has the contracts of the calls. */
#pragma once

#include "weir/storage/ingest/options.h"

/* A kind is told by so many of a file's first bytes, or by all of a shorter one. */
#define READER_START_SIZE 16

struct reader_kind {
	const char *indivisible; /* what to call a file of which it can pass over no part */
	bool (*takes)(struct span start, enum file_format asked); /* absent in the last kind */

	/* The arguments outlive the reader, which the other calls are given. */
	void *(*create)(struct job *job, const struct file_options *options,
			struct file_listener *listener);
	void (*destroy)(void *reader);

	/* The file and its name last until it has been read, or another is opened. */
	int (*open)(void *reader, struct lookahead *file, const char *name, bool was_found,
		    struct error *err);
	int (*infer)(void *reader, struct arena *arena, struct table_column **columns,
		     size_t *count, struct error *err);
	int (*read)(void *reader, const struct ingest_target *target, struct error *err);

	/* These two may be absent. The first returns false if it cannot be exact. */
	bool (*pass_over)(void *reader, uint64_t size);
	int (*finish)(void *reader, struct error *err);
};
