#include "dataplane/group/encoder.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "weir/storage/types/slice.h"

/* Blobs are copied several times on their way, so a batch of long ones is taken in slices. */
#define SLICE_BLOB_BYTES (128 * KIB)

/* One key part of each row of a batch. */
struct packed {
	uint64_t heads[BATCH_ROWS];
	uint8_t wide[BATCH_ROWS]; /* whether the part needs a tail */
	bool any_wide;
};

struct encoder {
	const struct layout *layout;
	struct budget *budget;
	struct packed group;
	struct packed value; /* its heads hold the group too */
	struct tail group_tails[BATCH_ROWS];
	struct buffer group_bytes;

	uint64_t heads[BATCH_ROWS];
	struct tail tails[BATCH_ROWS];
	struct buffer bytes;
	uint16_t chosen[BATCH_ROWS];
	struct buffer slice_columns;
};

struct encoder *encoder_create(const struct layout *layout, struct budget *budget)
{
	struct encoder *encoder = memory_zalloc(budget, sizeof(*encoder));

	encoder->layout = layout;
	encoder->budget = encoder->group_bytes.budget = encoder->bytes.budget = budget;
	encoder->slice_columns.budget = budget;
	return encoder;
}

void encoder_destroy(struct encoder *encoder)
{
	if (!encoder)
		return;
	buffer_free(&encoder->group_bytes);
	buffer_free(&encoder->bytes);
	buffer_free(&encoder->slice_columns);
	memory_free(encoder->budget, encoder);
}

/* Adds the part's codes to the heads, below the top `taken` bits. A part that does not fit is
 * packed all the same, to check its bounds; its heads are then garbage. */
static int pack_part(const struct key_part *part, const struct batch *batch, unsigned taken,
		     struct packed *packed, struct error *err)
{
	unsigned flags = 0;

	memset(packed->wide, !part->fits, batch->rows);
	for (size_t i = 0; i < part->field_count; i++) {
		const struct field *field = &part->fields[i];

		taken += field->bits;
		flags |= field_pack(field, &batch->columns[field->column], batch->rows, 64 - taken,
				    packed->heads, packed->wide);
	}
	packed->any_wide = !part->fits || flags & FIELD_ESCAPED;
	if (flags & FIELD_OUT_OF_BOUNDS)
		return error_set(err, -ENOTRECOVERABLE, "a value lies outside its column's bounds");
	return 0;
}

/* An upper bound on what write_part() touches for all rows together. */
static size_t part_size(const struct key_part *part, const struct batch *batch)
{
	size_t size = batch->rows * part->field_count * FIELD_WRITE_MAX + TAIL_SLACK;

	for (size_t i = 0; i < part->field_count; i++)
		if (part->fields[i].allows_boxed)
			size += vector_blob_bytes(&batch->columns[part->fields[i].column], 0,
						  batch->rows);
	return size;
}

WEIR_INLINE uint8_t *write_part(const struct key_part *part, const struct batch *batch, size_t row,
				uint8_t *bytes)
{
	const struct field *end = part->fields + part->field_count;
	const struct vector *columns = batch->columns;

	for (const struct field *field = part->fields; field < end; field++)
		bytes = field_write(field, &columns[field->column], row, bytes);
	return bytes;
}

static void write_group_tails(struct encoder *encoder, const struct batch *batch)
{
	const struct layout *layout = encoder->layout;
	struct tail *tails = encoder->group_tails;

	encoder->group_bytes.size = 0;

	uint8_t *first = buffer_reserve(&encoder->group_bytes, part_size(&layout->group, batch));
	uint8_t *end = first;

	for (size_t row = 0; row < batch->rows; row++) {
		uint8_t *start = end;

		if (encoder->group.wide[row])
			end = write_part(&layout->group, batch, row, start);
		tails[row] = (struct tail){start, end - start, end - start};
	}
	encoder->group_bytes.size = end - first;
	/* Bytes that were only just written in pieces are slow to read, so hashing comes after. */
	for (size_t row = 0; row < batch->rows; row++)
		if (encoder->group.wide[row])
			encoder->group.heads[row] =
				XXH3_64bits(tails[row].bytes, tails[row].size) & layout->group_mask;
}

/* Sends the heads of the rows that `take` marks with 1. */
static int send_bare(struct encoder *encoder, unsigned lane, const uint64_t *heads,
		     const uint8_t *take, size_t rows, struct tuple_sink *sink, struct error *err)
{
	size_t count = 0;

	for (size_t row = 0; row < rows; row++) {
		encoder->heads[count] = heads[row];
		count += take[row];
	}
	if (count == 0)
		return 0;
	return sink->add(sink, bare_track(lane), &(struct tuples){count, encoder->heads}, err);
}

/* Marks in `bare` the rows that are wanted and need no tail, lists in `chosen` those that are
 * wanted and need one, and counts these. A row is wanted if its `nulls` equals `want_null`. */
static size_t sort_rows(struct encoder *encoder, const uint8_t *value_wide, const uint8_t *nulls,
			uint8_t want_null, size_t rows, uint8_t *bare)
{
	size_t count = 0;

	for (size_t row = 0; row < rows; row++) {
		uint8_t wanted = !nulls || nulls[row] == want_null;
		uint8_t wide = encoder->group.wide[row] | value_wide[row];

		bare[row] = wanted & !wide;
		encoder->chosen[count] = (uint16_t)row;
		count += wanted & wide;
	}
	return count;
}

static int send_value_records(struct encoder *encoder, unsigned lane, const struct batch *batch,
			      size_t count, struct tuple_sink *sink, struct error *err)
{
	const struct layout *layout = encoder->layout;
	const struct key_part *part = &layout->lanes[lane];
	uint8_t *end =
		buffer_reserve(&encoder->bytes, encoder->group_bytes.size + part_size(part, batch));

	for (size_t i = 0; i < count; i++) {
		size_t row = encoder->chosen[i];
		struct tail group =
			encoder->group.wide[row] ? encoder->group_tails[row] : (struct tail){0};
		uint8_t *start = end;

		tail_copy(&group, start);
		end = write_part(part, batch, row, start + group.size);
		encoder->tails[i] = (struct tail){start, end - start, group.size};
	}
	for (size_t i = 0; i < count; i++) {
		const struct tail *tail = &encoder->tails[i];
		uint64_t hash =
			XXH3_64bits(tail->bytes + tail->group_size, tail->size - tail->group_size);

		encoder->heads[i] =
			encoder->group.heads[encoder->chosen[i]] | (hash & ~layout->group_mask);
	}
	return sink->add(sink, record_track(lane),
			 &(struct tuples){count, encoder->heads, encoder->tails}, err);
}

static const uint8_t *skipped_rows(const struct key_part *lane, const struct batch *batch)
{
	return batch->columns[lane->fields[0].column].nulls;
}

static int encode_lane(struct encoder *encoder, unsigned lane, const struct batch *batch,
		       struct tuple_sink *sink, struct error *err)
{
	const struct layout *layout = encoder->layout;
	const uint8_t *nulls = skipped_rows(&layout->lanes[lane], batch);
	struct packed *value = &encoder->value;
	uint8_t bare[BATCH_ROWS];

	memcpy(value->heads, encoder->group.heads, batch->rows * sizeof(*value->heads));
	TRY(pack_part(&layout->lanes[lane], batch, layout->group_bits, value, err));
	if (!nulls && !value->any_wide && !encoder->group.any_wide)
		return sink->add(sink, bare_track(lane),
				 &(struct tuples){batch->rows, value->heads}, err);

	size_t count = sort_rows(encoder, value->wide, nulls, 0, batch->rows, bare);

	TRY(send_bare(encoder, lane, value->heads, bare, batch->rows, sink, err));
	return count ? send_value_records(encoder, lane, batch, count, sink, err) : 0;
}

/* Sends the groups, with no states, of the rows that are NULL in `nulls`, or else of all. */
static int encode_groups(struct encoder *encoder, const uint8_t *nulls, size_t rows,
			 struct tuple_sink *sink, struct error *err)
{
	const struct packed *group = &encoder->group;
	unsigned lane = encoder->layout->lane_count;
	uint8_t bare[BATCH_ROWS];

	if (!nulls && !group->any_wide)
		return sink->add(sink, bare_track(lane), &(struct tuples){rows, group->heads}, err);

	size_t count = sort_rows(encoder, group->wide, nulls, 1, rows, bare);

	TRY(send_bare(encoder, lane, group->heads, bare, rows, sink, err));
	if (count == 0)
		return 0;
	for (size_t i = 0; i < count; i++) {
		encoder->heads[i] = group->heads[encoder->chosen[i]];
		encoder->tails[i] = encoder->group_tails[encoder->chosen[i]];
	}
	return sink->add(sink, record_track(lane),
			 &(struct tuples){count, encoder->heads, encoder->tails}, err);
}

static int encode_slice(struct encoder *encoder, const struct batch *batch, struct tuple_sink *sink,
			struct error *err)
{
	const struct layout *layout = encoder->layout;
	struct packed *group = &encoder->group;
	bool every_group_sent = false;

	memset(group->heads, 0, batch->rows * sizeof(*group->heads));
	TRY(pack_part(&layout->group, batch, 0, group, err));
	if (group->any_wide)
		write_group_tails(encoder, batch);
	for (unsigned lane = 0; lane < layout->lane_count; lane++) {
		TRY(encode_lane(encoder, lane, batch, sink, err));
		every_group_sent |= !skipped_rows(&layout->lanes[lane], batch);
	}
	if (layout->partial_words) {
		struct tuples tuples = {.count = batch->rows,
					.heads = group->heads,
					.tails = group->any_wide ? encoder->group_tails : NULL,
					.rows = batch};

		return sink->add(sink, record_track(layout->lane_count), &tuples, err);
	}
	if (every_group_sent)
		return 0;
	/* A group whose values are all NULL must still appear. */
	return encode_groups(encoder,
			     layout->lane_count ? skipped_rows(layout->lanes, batch) : NULL,
			     batch->rows, sink, err);
}

int encoder_encode(struct encoder *encoder, const struct batch *batch, struct tuple_sink *sink,
		   struct error *err)
{
	struct vector *columns =
		buffer_reserve(&encoder->slice_columns, batch->column_count * sizeof(*columns));
	struct batch slice = {batch->rows, batch->column_count, columns};

	for (size_t first = 0; first < batch->rows; first += slice.rows) {
		if (encoder->layout->input_has_boxed)
			slice.rows = batch_rows_within(batch, first, SLICE_BLOB_BYTES);
		columns_slice(batch->columns, batch->column_count, first, columns);
		TRY(encode_slice(encoder, &slice, sink, err));
	}
	return 0;
}
