#include "storage/segment/indexer.h"

#include "storage/io/checksum.h"
#include "weir/storage/base/fields.h"

/* The filters that are held before they are written as stripes. */
#define FILTERS_SIZE_MAX (4 * MIB)
#define WRITE_SIZE (256 * KIB)

struct filter {
	const struct bloom_line *lines;
	size_t line_count;
};

struct column_index {
	enum type type;
	struct buffer sections[INDEX_KIND_COUNT];
	struct marks marks;    /* numbered as the postings are */
	struct buffer filters; /* of the blocks that are in no stripe yet */
};

struct indexer {
	struct store_file *file;
	struct arena arena;
	struct arena filters;
	size_t filters_size;
	size_t block_count;
	size_t column_count;
	struct column_index columns[];
};

struct indexer *indexer_create(struct budget *budget, const struct stored_column *columns,
			       size_t column_count, struct store_file *file)
{
	struct indexer *indexer =
		memory_zalloc(budget, sizeof(*indexer) + column_count * sizeof(*indexer->columns));

	indexer->file = file;
	indexer->arena.budget = indexer->filters.budget = budget;
	indexer->column_count = column_count;
	for (size_t i = 0; i < column_count; i++) {
		struct column_index *column = &indexer->columns[i];

		column->type = columns[i].type;
		column->filters.budget = budget;
		for (size_t kind = 0; kind < INDEX_KIND_COUNT; kind++)
			column->sections[kind].budget = budget;
		marks_init(&column->marks, column_count, &indexer->arena);
		buffer_append(&column->sections[INDEX_POSTINGS], &(struct block_mask){0},
			      sizeof(struct block_mask));
	}
	return indexer;
}

void indexer_destroy(struct indexer *indexer)
{
	for (size_t i = 0; i < indexer->column_count; i++) {
		for (size_t kind = 0; kind < INDEX_KIND_COUNT; kind++)
			buffer_free(&indexer->columns[i].sections[kind]);
		buffer_free(&indexer->columns[i].filters);
	}
	arena_free(&indexer->filters);
	arena_free(&indexer->arena);
	memory_free(indexer->arena.budget, indexer);
}

static void add_summary(struct column_index *column, const struct summary *summary)
{
	struct stored_summary stored;

	memset(&stored, 0, sizeof(stored));
	stored.min = summary->bounds.min;
	stored.max = summary->bounds.max;
	stored.has_null = summary->bounds.has_null;
	stored.has_boxed = summary->bounds.has_boxed;
	stored.rest = summary->rest;
	buffer_append(&column->sections[INDEX_SUMMARIES], &stored,
		      stored_summary_size(column->type));
}

static struct block_mask *unlisted_blocks(const struct column_index *column)
{
	return (struct block_mask *)column->sections[INDEX_POSTINGS].data;
}

/* Returns false if the segment has too many values. */
static bool post_marks(struct column_index *column, const struct marks *marks, size_t block)
{
	for (size_t i = 0; i < marks->count; i++) {
		size_t known = column->marks.count;
		size_t number;

		if (!marks_find(&column->marks, marks->items[i], &number))
			return false;
		if (number == known)
			buffer_append(&column->sections[INDEX_POSTINGS],
				      &(struct stored_posting){marks->items[i]},
				      sizeof(struct stored_posting));

		struct stored_posting *postings = (void *)(unlisted_blocks(column) + 1);

		block_mask_add(&postings[number].blocks, block);
	}
	return true;
}

static void hold_filter(struct indexer *indexer, struct column_index *column,
			const struct digest *digest)
{
	size_t size = digest->line_count * sizeof(*digest->lines);
	struct filter filter = {arena_copy(&indexer->filters, digest->lines, size),
				digest->line_count};

	buffer_append(&column->filters, &filter, sizeof(filter));
	indexer->filters_size += size;
}

/* A smaller filter is repeated to the size of the largest, which undoes its folding. */
static void put_page(const struct stored_stripe *stripe, const struct filter *filters, size_t line,
		     struct buffer *pages)
{
	size_t size = stripe->block_count * sizeof(struct bloom_line);
	uint8_t *page = buffer_extend(pages, size);

	for (size_t i = 0; i < stripe->block_count; i++)
		memcpy(page + i * sizeof(struct bloom_line),
		       &filters[i].lines[bloom_line_of(line, filters[i].line_count)],
		       sizeof(struct bloom_line));
	field_put(pages, checksum(stripe_page_seed(stripe, line), page, size), sizeof(uint32_t));
}

static int write_stripe(struct indexer *indexer, struct column_index *column, struct error *err)
{
	const struct filter *filters = (const void *)column->filters.data;
	size_t count = column->filters.size / sizeof(*filters);
	struct stored_stripe stripe = {indexer->file->size, 0,
				       (uint16_t)(indexer->block_count - count), (uint16_t)count};
	struct buffer pages = {.budget = indexer->arena.budget};
	int rc = 0;

	for (size_t i = 0; i < count; i++)
		stripe.line_count = MAX(stripe.line_count, (uint32_t)filters[i].line_count);
	for (size_t line = 0; rc == 0 && line < stripe.line_count; line++) {
		put_page(&stripe, filters, line, &pages);
		if (pages.size < WRITE_SIZE && line + 1 < stripe.line_count)
			continue;
		rc = store_append(indexer->file, (struct span){pages.data, pages.size}, err);
		pages.size = 0;
	}
	buffer_free(&pages);
	buffer_append(&column->sections[INDEX_STRIPES], &stripe, sizeof(stripe));
	column->filters.size = 0;
	return rc;
}

static int write_stripes(struct indexer *indexer, struct error *err)
{
	for (size_t i = 0; i < indexer->column_count; i++)
		if (indexer->columns[i].filters.size)
			TRY(write_stripe(indexer, &indexer->columns[i], err));
	arena_reset(&indexer->filters);
	indexer->filters_size = 0;
	return 0;
}

int indexer_add(struct indexer *indexer, const struct digest *digests, struct error *err)
{
	size_t block = indexer->block_count++;

	for (size_t i = 0; i < indexer->column_count; i++) {
		struct column_index *column = &indexer->columns[i];

		add_summary(column, &digests[i].summary);
		if (!digests[i].is_listed || !post_marks(column, &digests[i].marks, block))
			block_mask_add(unlisted_blocks(column), block);
		if (digests[i].lines)
			hold_filter(indexer, column, &digests[i]);
	}
	return indexer->filters_size >= FILTERS_SIZE_MAX ? write_stripes(indexer, err) : 0;
}

int indexer_finish(struct indexer *indexer, struct error *err)
{
	for (size_t i = 0; i < indexer->column_count; i++) {
		struct column_index *column = &indexer->columns[i];

		if (2 * block_mask_count(unlisted_blocks(column)) > indexer->block_count)
			column->sections[INDEX_POSTINGS].size = 0;
	}
	return write_stripes(indexer, err);
}

struct span indexer_section(const struct indexer *indexer, enum index_kind kind, size_t column)
{
	const struct buffer *section = &indexer->columns[column].sections[kind];

	return (struct span){section->data, section->size};
}
