/* Cuts a stream of text into portions of whole records, which can then be parsed in any order. One
 * thread at a time uses a feed. */
#pragma once

#include "storage/ingest/record.h"
#include "weir/storage/ingest/ingest.h"

/* Set the source, the dialect, the job and the buffer's budget, and free the buffer afterwards. */
struct feed {
	struct byte_source *source;
	struct dialect dialect;
	const struct job *job;
	struct buffer ahead; /* read but not handed out; TEXT_SLACK follows it */
	bool ended;	     /* the source has no more */
	uint64_t lines_done;
	/* If this is set, the records stop before a line that holds it and is not `header`, and
	 * `has_new_header` is set. feed_start() then goes on from that line. */
	const char *header_mark;
	struct span header;
	bool has_new_header;
	uint64_t old_size; /* of the text that is next, for feed_pass_over() */
};

/* Reads the start of the text into `ahead`, for a caller that must look at it, and finds the
 * dialect's newline. If that is all of the text, it ends with a newline. */
WEIR_MUST_CHECK int feed_start(struct feed *feed, struct error *err);
/* Drops what is ahead, up to `next`. */
void feed_skip(struct feed *feed, const char *next);

/* Drops the records within the old text, up to any new header. Fails if it ends within one. */
WEIR_MUST_CHECK int feed_pass_over(struct feed *feed, struct error *err);

/* Replaces `portion` with the next records; it is left empty at the end. It ends with a newline,
 * and TEXT_SLACK follows it. Fails with -E2BIG if the next record is too long. */
WEIR_MUST_CHECK int feed_next(struct feed *feed, struct buffer *portion, struct error *err);
