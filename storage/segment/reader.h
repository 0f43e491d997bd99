/* One open segment file, with its index. Whatever is read is checked against its checksum, and
 * the file against what the catalog says of it. One thread at a time uses a reader. */
#pragma once

#include "storage/segment/layout.h"

struct segment_reader {
	struct job *job;
	struct store_file file;
	struct segment_name name;
	struct buffer tail; /* the file's last bytes, which are read at once */
	struct buffer directory;
	struct buffer sections[SECTION_KIND_COUNT];
	size_t column_count;
	size_t block_count;
	bool has_buckets;	    /* if not, its slices are implied */
	struct buffer slice_starts; /* a size_t for each block, and one more */
};

void segment_reader_init(struct segment_reader *reader, struct job *job);
void segment_reader_free(struct segment_reader *reader);

/* Closes the file that was open before. */
WEIR_MUST_CHECK int segment_reader_open(struct segment_reader *reader, struct store *store,
					const struct segment_info *segment, struct error *err);
/* Sets `at` to where the file has a column, or to `column_count` if it has not. */
WEIR_MUST_CHECK int segment_reader_find_column(const struct segment_reader *reader,
					       const struct table_column *column, size_t *at,
					       struct error *err);
size_t segment_reader_block_rows(const struct segment_reader *reader, size_t block);
struct slices segment_reader_slices(const struct segment_reader *reader, size_t block);
/* How many of a block's rows have not moved. */
size_t segment_reader_rows_held(const struct segment_reader *reader,
				const struct segment_info *segment, size_t block);
struct stored_extent segment_reader_chunk_extent(const struct segment_reader *reader, size_t block,
						 size_t column);

/* Reads bytes that the caller checks. */
WEIR_MUST_CHECK int segment_reader_read(const struct segment_reader *reader, uint64_t offset,
					void *bytes, size_t size, struct error *err);
/* These three replace the buffer's bytes, and leave BITPACK_SLACK after them. */
WEIR_MUST_CHECK int segment_reader_read_extent(const struct segment_reader *reader,
					       struct stored_extent extent, struct buffer *bytes,
					       struct error *err);
/* A section that the file lacks has no bytes. */
WEIR_MUST_CHECK int segment_reader_read_section(const struct segment_reader *reader, uint64_t kind,
						struct buffer *bytes, struct error *err);
WEIR_MUST_CHECK int segment_reader_read_chunk(const struct segment_reader *reader, size_t block,
					      size_t column, struct buffer *bytes,
					      struct error *err);
bool segment_reader_has_section(const struct segment_reader *reader, uint64_t kind);

/* As store_prefetch(): for ranges, for whole blocks, and for what opening a segment will read. */
bool segment_reader_prefetch(const struct segment_reader *reader, const struct store_range *ranges,
			     size_t count);
void segment_reader_prefetch_blocks(const struct segment_reader *reader, size_t first,
				    size_t count);
void segment_prefetch_tail(struct store *store, const struct segment_info *segment);
/* How many segments ahead that is worth doing. */
#define SEGMENT_TAILS_AHEAD 32

/* These word the error for a file that is not as it was written, and return -EBADMSG. The
 * fault may be a cache's, so they have the store forget the file. */
int segment_reader_fail_checksum(const struct segment_reader *reader, uint64_t offset,
				 struct error *err);
int segment_reader_damaged(const struct segment_reader *reader, const char *cause,
			   struct error *err);
