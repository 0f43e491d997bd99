#include "storage/segment/reader.h"

#include <glib.h>

#include "storage/io/checksum.h"
#include "storage/segment/block_mask.h"
#include "storage/segment/chunk.h"
#include "weir/storage/segment/bitpack.h"

/* Enough for the sections that every reader needs, and for all of a small segment. */
#define TAIL_SIZE (64 * KIB)
/* A remote store sends this much in little more time, and it has most indexes too. */
#define PREFETCHED_TAIL_SIZE (192 * KIB)

void segment_reader_init(struct segment_reader *reader, struct job *job)
{
	*reader = (struct segment_reader){job, .tail.budget = &job->budget,
					  .directory.budget = &job->budget,
					  .slice_starts.budget = &job->budget};
	for (size_t kind = 0; kind < SECTION_KIND_COUNT; kind++)
		reader->sections[kind].budget = &job->budget;
}

void segment_reader_free(struct segment_reader *reader)
{
	store_file_close(&reader->file);
	buffer_free(&reader->tail);
	buffer_free(&reader->directory);
	buffer_free(&reader->slice_starts);
	for (size_t kind = 0; kind < SECTION_KIND_COUNT; kind++)
		buffer_free(&reader->sections[kind]);
}

int segment_reader_damaged(const struct segment_reader *reader, const char *cause,
			   struct error *err)
{
	store_forget(reader->file.store, reader->name.text,
		     (struct store_range){0, reader->file.size});
	return error_set(err, -EBADMSG, "the segment %s is damaged: %s", reader->file.path, cause);
}

int segment_reader_fail_checksum(const struct segment_reader *reader, uint64_t offset,
				 struct error *err)
{
	g_autofree char *cause =
		g_strdup_printf("the bytes at offset %" PRIu64 " fail their checksum", offset);

	return segment_reader_damaged(reader, cause, err);
}

static int check_place(const struct segment_reader *reader, uint64_t offset, size_t size,
		       struct error *err)
{
	if (offset > reader->file.size || size > reader->file.size - offset || size > GIB)
		return segment_reader_damaged(reader, "its index points outside it", err);
	return 0;
}

int segment_reader_read(const struct segment_reader *reader, uint64_t offset, void *bytes,
			size_t size, struct error *err)
{
	uint64_t tail_offset = reader->file.size - reader->tail.size;

	TRY(check_place(reader, offset, size, err));
	if (reader->tail.size && offset >= tail_offset) {
		memcpy(bytes, reader->tail.data + (offset - tail_offset), size);
		return 0;
	}
	reader->job->counters.disk_bytes += size;
	return store_read(&reader->file, offset, bytes, size, err);
}

static int read_extent(const struct segment_reader *reader, struct stored_extent extent,
		       struct buffer *bytes, struct error *err)
{
	TRY(check_place(reader, extent.offset, extent.size, err));
	bytes->size = 0;
	buffer_reserve(bytes, extent.size + BITPACK_SLACK);
	TRY(segment_reader_read(reader, extent.offset, bytes->data, extent.size, err));
	if (checksum(0, bytes->data, extent.size) != extent.checksum)
		return segment_reader_fail_checksum(reader, extent.offset, err);
	bytes->size = extent.size;
	return 0;
}

/* Whether a read that failed may have had damaged bytes from a cache, which has now dropped them.
 */
static bool deserves_retry(const struct segment_reader *reader, int rc)
{
	return rc == -EBADMSG && store_is_remote(reader->file.store);
}

int segment_reader_read_extent(const struct segment_reader *reader, struct stored_extent extent,
			       struct buffer *bytes, struct error *err)
{
	int rc = read_extent(reader, extent, bytes, err);

	return deserves_retry(reader, rc) ? read_extent(reader, extent, bytes, err) : rc;
}

bool segment_reader_prefetch(const struct segment_reader *reader, const struct store_range *ranges,
			     size_t count)
{
	return store_prefetch(reader->file.store, reader->name.text, reader->file.size, ranges,
			      count);
}

void segment_reader_prefetch_blocks(const struct segment_reader *reader, size_t first, size_t count)
{
	size_t end = MIN(first + count, reader->block_count);

	if (first >= end || !reader->column_count)
		return;

	uint64_t start = segment_reader_chunk_extent(reader, first, 0).offset;
	struct stored_extent last =
		segment_reader_chunk_extent(reader, end - 1, reader->column_count - 1);

	segment_reader_prefetch(reader,
				&(struct store_range){start, last.offset + last.size - start}, 1);
}

void segment_prefetch_tail(struct store *store, const struct segment_info *segment)
{
	uint64_t size = MIN(segment->bytes, PREFETCHED_TAIL_SIZE);

	if (store_is_remote(store))
		store_prefetch(store, segment_name(segment->id).text, segment->bytes,
			       &(struct store_range){segment->bytes - size, size}, 1);
}

static const struct stored_section *find_section(const struct segment_reader *reader, uint64_t kind)
{
	const struct stored_section *sections = (const void *)reader->directory.data;

	for (size_t i = 0; i < reader->directory.size / sizeof(*sections); i++)
		if (sections[i].kind == kind)
			return &sections[i];
	return NULL;
}

bool segment_reader_has_section(const struct segment_reader *reader, uint64_t kind)
{
	return find_section(reader, kind) != NULL;
}

int segment_reader_read_section(const struct segment_reader *reader, uint64_t kind,
				struct buffer *bytes, struct error *err)
{
	const struct stored_section *section = find_section(reader, kind);

	bytes->size = 0;
	return section ? segment_reader_read_extent(reader, section->extent, bytes, err) : 0;
}

static int read_tail(struct segment_reader *reader, struct error *err)
{
	size_t size = MIN(reader->file.size, TAIL_SIZE);

	reader->tail.size = 0;
	TRY(segment_reader_read(reader, reader->file.size - size,
				buffer_reserve(&reader->tail, size), size, err));
	reader->tail.size = size;
	return 0;
}

static int read_trailer(const struct segment_reader *reader, const struct segment_info *segment,
			struct stored_trailer *trailer, struct error *err)
{
	if (reader->tail.size < sizeof(*trailer))
		return segment_reader_damaged(reader, "it is too short", err);
	memcpy(trailer, reader->tail.data + reader->tail.size - sizeof(*trailer), sizeof(*trailer));
	if (memcmp(trailer->magic, SEGMENT_MAGIC, sizeof(trailer->magic)) != 0)
		return segment_reader_damaged(reader, "it does not end as a segment does", err);
	if (trailer->version != SEGMENT_VERSION)
		return error_set(err, -EBADMSG,
				 "the segment %s has format %" PRIu32
				 ", and this Weir reads format %d: it is newer, or damaged",
				 reader->file.path, trailer->version, SEGMENT_VERSION);
	if (checksum(0, trailer, offsetof(struct stored_trailer, checksum)) != trailer->checksum)
		return segment_reader_damaged(reader, "its trailer fails its checksum", err);
	if (memcmp(&trailer->id, &segment->id, sizeof(segment->id)) != 0)
		return segment_reader_damaged(reader, "it holds another segment", err);
	return 0;
}

static int read_sections(struct segment_reader *reader, const struct stored_trailer *trailer,
			 struct error *err)
{
	TRY(segment_reader_read_extent(reader, trailer->directory, &reader->directory, err));
	for (size_t kind = 0; kind < SECTION_KIND_COUNT; kind++)
		TRY(segment_reader_read_section(reader, kind, &reader->sections[kind], err));
	return 0;
}

/* Finds where each block's slices start. They must cover the blocks exactly. */
static bool index_slices(struct segment_reader *reader, size_t blocks)
{
	const struct stored_slice *slices = (const void *)reader->sections[SECTION_SLICES].data;
	size_t count = reader->sections[SECTION_SLICES].size / sizeof(*slices);
	size_t at = 0;

	reader->slice_starts.size = 0;
	for (size_t block = 0; block < blocks; block++) {
		size_t left = segment_reader_block_rows(reader, block);

		buffer_append(&reader->slice_starts, &at, sizeof(at));
		for (; left > 0; left -= slices[at++].rows)
			if (at == count || !slices[at].rows || slices[at].rows > left)
				return false;
	}
	buffer_append(&reader->slice_starts, &at, sizeof(at));
	return at == count;
}

static bool index_matches(struct segment_reader *reader, const struct segment_info *segment)
{
	size_t blocks = segment->block_count;
	uint64_t rows = 0;

	if (blocks > SEGMENT_BLOCKS_MAX ||
	    reader->sections[SECTION_BLOCKS].size != blocks * sizeof(uint32_t) ||
	    reader->sections[SECTION_CHUNKS].size !=
		    blocks * reader->column_count * sizeof(struct stored_extent))
		return false;
	reader->has_buckets = reader->sections[SECTION_SLICES].size > 0;
	for (size_t block = 0; block < blocks; block++) {
		size_t block_rows = segment_reader_block_rows(reader, block);

		if (block_rows == 0 || block_rows > CHUNK_ROWS_MAX)
			return false;
		if (!reader->has_buckets)
			slices_imply(block, block_rows, &reader->sections[SECTION_SLICES]);
	}
	if (!index_slices(reader, blocks))
		return false;
	for (size_t block = 0; block < blocks; block++)
		rows += segment_reader_rows_held(reader, segment, block);
	return rows == segment->rows;
}

static int read_index(struct segment_reader *reader, const struct segment_info *segment,
		      struct error *err)
{
	struct stored_trailer trailer;

	TRY(read_tail(reader, err));
	TRY(read_trailer(reader, segment, &trailer, err));
	TRY(read_sections(reader, &trailer, err));
	reader->column_count =
		reader->sections[SECTION_COLUMNS].size / sizeof(struct stored_column);
	reader->block_count = segment->block_count;
	if (!index_matches(reader, segment))
		return segment_reader_damaged(reader, "its index disagrees with the catalog", err);
	return 0;
}

int segment_reader_open(struct segment_reader *reader, struct store *store,
			const struct segment_info *segment, struct error *err)
{
	store_file_close(&reader->file);
	reader->name = segment_name(segment->id);
	TRY(store_open(store, reader->job, reader->name.text, segment->bytes, &reader->file, err));

	int rc = read_index(reader, segment, err);

	return deserves_retry(reader, rc) ? read_index(reader, segment, err) : rc;
}

int segment_reader_find_column(const struct segment_reader *reader,
			       const struct table_column *column, size_t *at, struct error *err)
{
	const struct stored_column *columns = (const void *)reader->sections[SECTION_COLUMNS].data;

	for (*at = 0; *at < reader->column_count; ++*at)
		if (columns[*at].id == column->id)
			return columns[*at].type == column->type
				       ? 0
				       : segment_reader_damaged(
						 reader,
						 "a column's type disagrees with the catalog", err);
	return 0;
}

size_t segment_reader_block_rows(const struct segment_reader *reader, size_t block)
{
	return ((const uint32_t *)reader->sections[SECTION_BLOCKS].data)[block];
}

struct slices segment_reader_slices(const struct segment_reader *reader, size_t block)
{
	const struct stored_slice *slices = (const void *)reader->sections[SECTION_SLICES].data;
	const size_t *starts = (const void *)reader->slice_starts.data;

	return (struct slices){starts[block + 1] - starts[block], slices + starts[block]};
}

size_t segment_reader_rows_held(const struct segment_reader *reader,
				const struct segment_info *segment, size_t block)
{
	struct slices slices = segment_reader_slices(reader, block);
	size_t rows = 0;

	if (!segment->rows_moved)
		return segment_reader_block_rows(reader, block);
	for (size_t i = 0; i < slices.count; i++)
		rows += segment_holds(segment, slices.items[i].bucket) ? slices.items[i].rows : 0;
	return rows;
}

struct stored_extent segment_reader_chunk_extent(const struct segment_reader *reader, size_t block,
						 size_t column)
{
	const struct stored_extent *chunks = (const void *)reader->sections[SECTION_CHUNKS].data;

	return chunks[block * reader->column_count + column];
}

int segment_reader_read_chunk(const struct segment_reader *reader, size_t block, size_t column,
			      struct buffer *bytes, struct error *err)
{
	return segment_reader_read_extent(
		reader, segment_reader_chunk_extent(reader, block, column), bytes, err);
}
