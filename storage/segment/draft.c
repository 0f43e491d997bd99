#include "storage/segment/draft.h"

#include <stdlib.h>

#include "storage/io/checksum.h"
#include "storage/segment/indexer.h"

/* A segment ends at whichever comes first of these and SEGMENT_BLOCKS_MAX. The last two bound the
 * index, which readers hold. */
#define SEGMENT_BYTES_MAX (256 * MIB)
#define SEGMENT_CHUNKS_MAX ((size_t)32768)
#define SEGMENT_SLICES_SIZE_MAX (256 * KIB)

struct draft {
	struct budget *budget;
	struct store_file file;
	struct segment_info info;
	struct buffer sections[SECTION_KIND_COUNT];
	struct buffer portions; /* by number, so some may be empty */
	struct indexer *indexer;
	struct bounds bounds[];
};

struct stored_extent block_extent_from(const struct buffer *bytes, size_t start)
{
	size_t size = bytes->size - start;

	return (struct stored_extent){start, (uint32_t)size,
				      checksum(0, bytes->data + start, size)};
}

/* Several nodes share a write, and their files may later share a store. */
struct segment_id draft_id(uint64_t write)
{
	struct segment_id id = {write};

	arc4random_buf(&id.serial, sizeof(id.serial));
	return id;
}

int draft_create(struct job *job, struct store *store, struct segment_id id,
		 const struct stored_column *columns, size_t column_count, struct draft **draft,
		 struct error *err)
{
	struct budget *budget = &job->budget;
	struct store_file file;

	TRY(store_create(store, job, segment_name(id).text, &file, err));

	struct draft *fresh =
		memory_zalloc(budget, sizeof(*fresh) + column_count * sizeof(fresh->bounds[0]));

	fresh->budget = budget;
	fresh->portions.budget = budget;
	fresh->file = file;
	fresh->info = (struct segment_info){id, .bounds_count = column_count, fresh->bounds};
	for (size_t kind = 0; kind < SECTION_KIND_COUNT; kind++)
		fresh->sections[kind].budget = budget;
	for (size_t i = 0; i < column_count; i++)
		fresh->bounds[i] = BOUNDS_EMPTY;
	buffer_append(&fresh->sections[SECTION_COLUMNS], columns, column_count * sizeof(*columns));
	fresh->indexer = indexer_create(budget, columns, column_count, &fresh->file);
	*draft = fresh;
	return 0;
}

void draft_destroy(struct draft *draft)
{
	if (!draft)
		return;
	store_file_close(&draft->file);
	for (size_t kind = 0; kind < SECTION_KIND_COUNT; kind++)
		buffer_free(&draft->sections[kind]);
	buffer_free(&draft->portions);
	indexer_destroy(draft->indexer);
	memory_free(draft->budget, draft);
}

static void add_to_portion(struct draft *draft, uint32_t number, uint32_t rows,
			   const struct block *block)
{
	struct buffer *portions = &draft->portions;

	while (portions->size <= number * sizeof(struct portion))
		buffer_append(
			portions,
			&(struct portion){(uint32_t)(portions->size / sizeof(struct portion))},
			sizeof(struct portion));

	struct portion *portion = (struct portion *)portions->data + number;

	portion->rows += rows;
	portion->bytes += (uint32_t)(block->bytes.size * rows / block->rows);
}

static void add_slices(struct draft *draft, const struct block *block)
{
	struct buffer *stored = &draft->sections[SECTION_SLICES];
	size_t start = stored->size;

	buffer_append(stored, block->slices.items,
		      block->slices.count * sizeof(struct stored_slice));
	if (!block->slices.count)
		slices_imply(draft->info.block_count, block->rows, stored);
	for (size_t at = start; at < stored->size; at += sizeof(struct stored_slice)) {
		const struct stored_slice *slice = (const void *)(stored->data + at);

		add_to_portion(draft, slice->bucket, slice->rows, block);
	}
	if (!block->slices.count)
		stored->size = start;
}

int draft_add(struct draft *draft, const struct block *block, struct error *err)
{
	uint64_t start = draft->file.size;

	TRY(store_append(&draft->file, (struct span){block->bytes.data, block->bytes.size}, err));
	TRY(indexer_add(draft->indexer, block->digests, err));
	for (size_t i = 0; i < draft->info.bounds_count; i++) {
		struct stored_extent chunk = block->chunks[i];

		chunk.offset += start;
		buffer_append(&draft->sections[SECTION_CHUNKS], &chunk, sizeof(chunk));
		bounds_add_bounds(&draft->bounds[i], &block->bounds[i]);
	}
	buffer_append(&draft->sections[SECTION_BLOCKS], &block->rows, sizeof(block->rows));
	add_slices(draft, block);
	draft->info.block_count++;
	draft->info.rows += block->rows;
	return 0;
}

bool draft_is_full(const struct draft *draft)
{
	return draft->file.size >= SEGMENT_BYTES_MAX ||
	       draft->info.block_count >= SEGMENT_BLOCKS_MAX ||
	       draft->info.block_count * draft->info.bounds_count >= SEGMENT_CHUNKS_MAX ||
	       draft->sections[SECTION_SLICES].size >= SEGMENT_SLICES_SIZE_MAX;
}

double segment_fullness(const struct segment_info *segment)
{
	size_t blocks = segment->block_count;
	uint64_t slices = MIN(segment->rows + segment->rows_moved, segment->portion_count * blocks);
	double shares[] = {
		(double)segment->bytes / SEGMENT_BYTES_MAX,
		(double)blocks / SEGMENT_BLOCKS_MAX,
		(double)(blocks * segment->bounds_count) / SEGMENT_CHUNKS_MAX,
		(double)(slices * sizeof(struct stored_slice)) / SEGMENT_SLICES_SIZE_MAX,
	};

	return MAX(MAX(shares[0], shares[1]), MAX(shares[2], shares[3]));
}

/* Adds a part to the bytes that will end the file. */
static struct stored_extent add_part(const struct draft *draft, struct buffer *ending,
				     const void *bytes, size_t size)
{
	uint64_t offset = draft->file.size + ending->size;

	buffer_append(ending, bytes, size);
	return (struct stored_extent){offset, (uint32_t)size, checksum(0, bytes, size)};
}

static struct segment_info describe(const struct draft *draft, struct arena *arena)
{
	struct segment_info info = draft->info;
	struct portion *portions = (struct portion *)draft->portions.data;

	for (size_t i = 0; i < draft->portions.size / sizeof(*portions); i++)
		if (portions[i].rows)
			portions[info.portion_count++] = portions[i];
	info.bytes = draft->file.size;
	info.portions = arena_copy(arena, portions, info.portion_count * sizeof(*portions));
	info.bounds = arena_copy(arena, info.bounds, info.bounds_count * sizeof(*info.bounds));
	return info;
}

static void add_section(const struct draft *draft, uint64_t kind, struct span bytes,
			struct buffer *ending, struct buffer *directory)
{
	struct stored_section section = {kind, add_part(draft, ending, bytes.data, bytes.size)};

	buffer_append(directory, &section, sizeof(section));
}

/* What every reader needs comes last, where one read finds it. Returns the directory's extent. */
static struct stored_extent add_sections(const struct draft *draft, struct buffer *ending)
{
	struct buffer directory = {.budget = draft->budget};

	for (size_t column = 0; column < draft->info.bounds_count; column++) {
		for (size_t kind = 0; kind < INDEX_KIND_COUNT; kind++) {
			struct span bytes = indexer_section(draft->indexer, kind, column);

			if (bytes.size)
				add_section(draft, index_section_kind(kind, column), bytes, ending,
					    &directory);
		}
	}
	for (size_t kind = 0; kind < SECTION_KIND_COUNT; kind++)
		add_section(draft, kind,
			    (struct span){draft->sections[kind].data, draft->sections[kind].size},
			    ending, &directory);

	struct stored_extent extent = add_part(draft, ending, directory.data, directory.size);

	buffer_free(&directory);
	return extent;
}

int draft_finish(struct draft *draft, struct arena *arena, struct segment_info *info,
		 struct error *err)
{
	struct stored_trailer trailer = {draft->info.id, .version = SEGMENT_VERSION, SEGMENT_MAGIC};
	struct buffer ending = {.budget = draft->budget};

	TRY(indexer_finish(draft->indexer, err));
	trailer.directory = add_sections(draft, &ending);
	trailer.checksum = checksum(0, &trailer, offsetof(struct stored_trailer, checksum));
	buffer_append(&ending, &trailer, sizeof(trailer));

	int rc = store_append(&draft->file, (struct span){ending.data, ending.size}, err);

	buffer_free(&ending);
	*info = describe(draft, arena);
	return rc < 0 ? rc : store_finish(&draft->file, err);
}
