#include "dataplane/group/encoder.h"

#include "weir/storage/types/builder.h"
#include "weir/storage/types/slice.h"

/* Blobs are copied several times on their way, so a batch of long ones is taken in slices. */
#define SLICE_BLOB_BYTES (128 * KIB)

/* What a row gives to a lane. */
enum form {
	FORM_CODED,
	FORM_RECORD,
	FORM_NONE = 3,
};

/* One key part of each row of a batch. */
struct packed {
	uint64_t heads[BATCH_ROWS];
	uint64_t rests[BATCH_ROWS];
	uint8_t wide[BATCH_ROWS]; /* whether the part needs a tail */
	bool any_wide;
};

struct encoder {
	const struct layout *layout;
	struct budget *budget;
	struct packed group;
	struct packed value; /* it holds the group too */
	struct tail group_tails[BATCH_ROWS];
	struct buffer group_bytes;

	uint64_t heads[BATCH_ROWS];
	uint64_t rests[BATCH_ROWS];
	struct tail tails[BATCH_ROWS];
	struct buffer bytes;
	uint8_t forms[BATCH_ROWS];
	uint16_t chosen[BATCH_ROWS];
	struct buffer slice_columns;
	struct vector arguments[];
};

static const uint8_t no_marks[BATCH_ROWS];

struct encoder *encoder_create(const struct layout *layout, struct budget *budget)
{
	struct encoder *encoder = memory_zalloc(
		budget, sizeof(*encoder) + layout->argument_count * sizeof(*encoder->arguments));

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

/* Adds the part's codes to the heads and rests. A part that does not fit is packed all the same, to
 * check its bounds; its heads are then garbage. */
static int pack_part(const struct layout *layout, const struct key_part *part,
		     const struct batch *batch, struct packed *packed, struct error *err)
{
	unsigned flags = 0;

	memset(packed->wide, !part->fits, batch->rows);
	for (const struct field *field = part->fields; field < part->fields + part->field_count;
	     field++)
		flags |= field_pack(field, &batch->columns[field->column], batch->rows,
				    packed->heads, packed->rests, packed->wide);
	if (part->rest_mask && part->head_mask)
		fields_mix(packed->rests, part->rest_mask, batch->rows, layout->fingerprint,
			   packed->heads, part->head_mask);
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

/* A hash of a part's bytes, in the part's bits of the head. Bytes that were only just written in
 * pieces are slow to read, so a whole batch is written first. */
WEIR_INLINE uint64_t hash_part(const struct key_part *part, uint64_t seed, const uint8_t *bytes,
			       uint32_t size)
{
	return hash_stir(tail_hash(&(struct tail){bytes, size}, seed + size)) >>
		       __builtin_clzll(part->head_mask | 1) &
	       part->head_mask;
}

WEIR_VECTORISED
static void write_group_tails(struct encoder *encoder, const struct batch *batch)
{
	const struct key_part part = encoder->layout->group;
	uint64_t seed = encoder->layout->fingerprint;
	struct tail *tails = memset(encoder->group_tails, 0, batch->rows * sizeof(*tails));
	size_t count = marks_select(encoder->group.wide, 1, batch->rows, encoder->chosen);

	encoder->group_bytes.size = 0;

	uint8_t *first = buffer_reserve(&encoder->group_bytes, part_size(&part, batch));
	uint8_t *end = first;

	for (size_t i = 0; i < count; i++) {
		uint8_t *start = end;
		size_t row = encoder->chosen[i];

		end = write_part(&part, batch, row, start);
		tails[row] = (struct tail){start, end - start, end - start};
	}
	encoder->group_bytes.size = end - first;
	for (size_t i = 0; i < count; i++) {
		size_t row = encoder->chosen[i];

		encoder->group.heads[row] =
			hash_part(&part, seed, tails[row].bytes, tails[row].size);
		encoder->group.rests[row] = 0;
	}
}

WEIR_VECTORISED
static void find_forms(const uint8_t *group_wide, const uint8_t *value_wide, const uint8_t *nulls,
		       uint8_t unwanted, size_t rows, uint8_t *restrict forms)
{
	for (size_t row = 0; row < rows; row++)
		forms[row] = group_wide[row] | value_wide[row] |
			     (nulls[row] == unwanted ? FORM_NONE : 0);
}

static struct tuples all_rows(const struct track *track, const struct packed *packed, size_t rows)
{
	return (struct tuples){rows, packed->heads,
			       .rests = track->has_rests ? packed->rests : NULL};
}

/* Lists the rows that have the track's form in `chosen`, and gives their heads and rests. */
static struct tuples choose_rows(struct encoder *encoder, unsigned number,
				 const struct packed *packed, size_t rows)
{
	const struct track *track = &encoder->layout->tracks[number];
	struct tuples tuples = {.heads = encoder->heads};

	if (!track->used)
		return tuples;
	tuples.count = marks_select(encoder->forms, track->coded ? FORM_CODED : FORM_RECORD, rows,
				    encoder->chosen);
	words_gather(packed->heads, encoder->chosen, tuples.count, encoder->heads);
	if (track->has_rests) {
		words_gather(packed->rests, encoder->chosen, tuples.count, encoder->rests);
		tuples.rests = encoder->rests;
	}
	return tuples;
}

static int send(struct tuple_sink *sink, unsigned track, struct tuples tuples, struct error *err)
{
	return tuples.count ? sink->add(sink, track, &tuples, err) : 0;
}

/* Completes the records of the chosen rows, which have their groups' heads. */
WEIR_VECTORISED
static void write_value_tails(struct encoder *encoder, unsigned lane, const struct batch *batch,
			      size_t count)
{
	const struct key_part part = encoder->layout->lanes[lane];
	uint64_t seed = encoder->layout->fingerprint;
	bool group_has_tails = encoder->group.any_wide;
	uint8_t *end = buffer_reserve(&encoder->bytes,
				      encoder->group_bytes.size + part_size(&part, batch));

	for (size_t i = 0; i < count; i++) {
		size_t row = encoder->chosen[i];
		struct tail group = group_has_tails ? encoder->group_tails[row] : (struct tail){0};
		uint8_t *start = end;

		tail_copy(&group, start);
		end = write_part(&part, batch, row, start + group.size);
		encoder->tails[i] = (struct tail){start, end - start, group.size};
	}
	for (size_t i = 0; i < count; i++) {
		struct tail tail = encoder->tails[i];

		encoder->heads[i] |= hash_part(&part, seed, tail.bytes + tail.group_size,
					       tail.size - tail.group_size);
	}
}

static const uint8_t *skipped_rows(const struct key_part *lane, const struct batch *batch)
{
	return batch->columns[lane->fields[0].column].nulls;
}

static int encode_lane(struct encoder *encoder, unsigned lane, const struct batch *batch,
		       struct tuple_sink *sink, struct error *err)
{
	const struct layout *layout = encoder->layout;
	const struct track *coded = &layout->tracks[coded_track(lane)];
	const uint8_t *nulls = skipped_rows(&layout->lanes[lane], batch);
	const struct packed *group = &encoder->group;
	struct packed *value = &encoder->value;
	size_t rows = batch->rows;

	memcpy(value->heads, group->heads, rows * sizeof(*value->heads));
	if (coded->has_rests)
		memcpy(value->rests, group->rests, rows * sizeof(*value->rests));
	TRY(pack_part(layout, &layout->lanes[lane], batch, value, err));
	if (!nulls && !value->any_wide && !group->any_wide)
		return send(sink, coded_track(lane), all_rows(coded, value, rows), err);
	find_forms(group->wide, value->wide, nulls ? nulls : no_marks, 1, rows, encoder->forms);
	TRY(send(sink, coded_track(lane), choose_rows(encoder, coded_track(lane), value, rows),
		 err));

	struct tuples records = choose_rows(encoder, record_track(lane), group, rows);

	if (records.count)
		write_value_tails(encoder, lane, batch, records.count);
	records.tails = encoder->tails;
	return send(sink, record_track(lane), records, err);
}

/* Sends the groups, with no states, of the rows that are NULL in `nulls`, or else of all. */
static int encode_groups(struct encoder *encoder, const uint8_t *nulls, size_t rows,
			 struct tuple_sink *sink, struct error *err)
{
	const struct packed *group = &encoder->group;
	unsigned lane = encoder->layout->lane_count;

	if (!nulls && !group->any_wide)
		return send(sink, coded_track(lane),
			    all_rows(&encoder->layout->tracks[coded_track(lane)], group, rows),
			    err);
	find_forms(group->wide, no_marks, nulls ? nulls : no_marks, !nulls, rows, encoder->forms);
	TRY(send(sink, coded_track(lane), choose_rows(encoder, coded_track(lane), group, rows),
		 err));

	struct tuples records = choose_rows(encoder, record_track(lane), group, rows);

	for (size_t i = 0; i < records.count; i++)
		encoder->tails[i] = encoder->group_tails[encoder->chosen[i]];
	records.tails = encoder->tails;
	return send(sink, record_track(lane), records, err);
}

static int encode_arguments(struct encoder *encoder, const struct batch *batch,
			    struct tuple_sink *sink, struct error *err)
{
	const struct layout *layout = encoder->layout;
	unsigned track = coded_track(layout->lane_count);
	struct tuples tuples = all_rows(&layout->tracks[track], &encoder->group, batch->rows);
	bool is_coded = layout->tracks[track].used && !encoder->group.any_wide;

	for (size_t i = 0; i < layout->argument_count; i++) {
		encoder->arguments[i] = batch->columns[layout->arguments[i]];
		is_coded &= !encoder->arguments[i].nulls;
	}
	tuples.arguments = encoder->arguments;
	tuples.tails = encoder->group.any_wide ? encoder->group_tails : NULL;
	return send(sink, is_coded ? track : record_track(layout->lane_count), tuples, err);
}

static int encode_slice(struct encoder *encoder, const struct batch *batch, struct tuple_sink *sink,
			struct error *err)
{
	const struct layout *layout = encoder->layout;
	struct packed *group = &encoder->group;
	bool every_group_sent = false;

	memset(group->heads, 0, batch->rows * sizeof(*group->heads));
	if (layout->group.rest_mask)
		memset(group->rests, 0, batch->rows * sizeof(*group->rests));
	TRY(pack_part(layout, &layout->group, batch, group, err));
	if (group->any_wide)
		write_group_tails(encoder, batch);
	for (unsigned lane = 0; lane < layout->lane_count; lane++) {
		TRY(encode_lane(encoder, lane, batch, sink, err));
		every_group_sent |= !skipped_rows(&layout->lanes[lane], batch);
	}
	if (layout->partial_words)
		return encode_arguments(encoder, batch, sink, err);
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
