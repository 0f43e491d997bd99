/* Checks every byte of a segment's file. */
#include "storage/segment/probe.h"
#include "weir/storage/segment/transfer.h"

#define BLOCKS_AHEAD ((size_t)16)

static int verify_parts(const struct segment_reader *reader, struct buffer *bytes,
			struct error *err)
{
	const struct stored_section *sections = (const void *)reader->directory.data;

	for (size_t block = 0; block < reader->block_count; block++) {
		TRY(job_check(reader->job, err));
		if (block % BLOCKS_AHEAD == 0)
			segment_reader_prefetch_blocks(reader, block, 2 * BLOCKS_AHEAD);
		for (size_t column = 0; column < reader->column_count; column++)
			TRY(segment_reader_read_chunk(reader, block, column, bytes, err));
	}
	for (size_t i = 0; i < reader->directory.size / sizeof(*sections); i++)
		TRY(segment_reader_read_extent(reader, sections[i].extent, bytes, err));
	for (size_t column = 0; column < reader->column_count; column++)
		TRY(probe_verify(reader, column, err));
	return 0;
}

int segment_verify(struct job *job, struct store *store, const struct segment_info *segment,
		   struct error *err)
{
	struct buffer bytes = {.budget = &job->budget};
	struct segment_reader reader;

	segment_reader_init(&reader, job);
	/* It is the store's copy that must be sound. */
	store_forget(store, segment_name(segment->id).text,
		     (struct store_range){0, segment->bytes});

	int rc = segment_reader_open(&reader, store, segment, err);

	if (rc == 0)
		rc = verify_parts(&reader, &bytes, err);
	segment_reader_free(&reader);
	buffer_free(&bytes);
	return rc;
}
