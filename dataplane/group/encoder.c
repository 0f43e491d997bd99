#include "dataplane/group/encoder.h"

#include "dataplane/group/field_bytes.h"
#include "weir/storage/types/builder.h"
#include "weir/storage/types/slice.h"
#include "weir/storage/types/uniform.h"

/* Blobs are copied several times on their way, so a batch of long ones is taken in slices. */
#define SLICE_BLOB_BYTES (128 * KIB)

/* What a row gives to a lane. */
enum form {
	FORM_CODED,
	FORM_GROUP_IN_TAIL,
	FORM_VALUE_IN_TAIL = 3, /* whether or not the group is */
	FORM_NONE = 7,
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

/* An upper bound on what the tails of a part touch, for all rows together. */
static size_t part_size(const struct key_part *part, const struct batch *batch)
{
	size_t size = batch->rows * part->field_count * FIELD_WRITE_MAX + TAIL_SLACK;

	/* A slice of several rows has been measured already. */
	if (part->field_count == 1 && batch->rows > 1)
		return size + SLICE_BLOB_BYTES;
	for (size_t i = 0; i < part->field_count; i++)
		size += vector_blob_bytes(&batch->columns[part->fields[i].column], 0, batch->rows);
	return size;
}

WEIR_INLINE void write_bytes(struct encoder *encoder, const struct key_part *part,
			     size_t field_count, const struct vector *columns, size_t count,
			     const struct tail *groups, uint8_t *end)
{
	const struct field *fields = part->fields;
	const struct field first = fields[0];
	const struct vector first_column = columns[first.column];
	uint64_t seed = encoder->layout->fingerprint;
	uint64_t mask = part->head_mask;
	unsigned shift = (unsigned)__builtin_clzll(mask | 1);

	for (size_t i = 0; i < count; i++) {
		size_t row = encoder->chosen[i];
		struct tail group = groups ? groups[row] : (struct tail){0};
		struct written written = {end + group.size, seed};

		tail_copy(&group, end);
		written = field_write(&first, &first_column, row, written);
		for (size_t at = 1; at < field_count; at++)
			written =
				field_write(&fields[at], &columns[fields[at].column], row, written);
		encoder->tails[i] = (struct tail){end, written.end - end, group.size};
		encoder->heads[i] |= hash_stir(written.hash) >> shift & mask;
		end = written.end;
	}
}

/* Makes the encoder's `tails` for the first `count` chosen rows, at `bytes`: each one's group's
 * tail, if `groups` is given, and then the part. Puts a hash of the part in its bits of `heads`. */
WEIR_VECTORISED
static void write_tails(struct encoder *encoder, const struct key_part *part,
			const struct batch *batch, size_t count, const struct tail *groups,
			uint8_t *bytes)
{
	if (!groups && part->field_count == 1)
		write_bytes(encoder, part, 1, batch->columns, count, NULL, bytes);
	else
		write_bytes(encoder, part, part->field_count, batch->columns, count, groups, bytes);
}

static void write_group_tails(struct encoder *encoder, const struct batch *batch)
{
	struct packed *group = &encoder->group;
	size_t count = marks_select(group->wide, 1, batch->rows, encoder->chosen);

	memset(encoder->heads, 0, count * sizeof(*encoder->heads));
	write_tails(
		encoder, &encoder->layout->group, batch, count, NULL,
		buffer_reserve(&encoder->group_bytes, part_size(&encoder->layout->group, batch)));
	memset(encoder->group_tails, 0, batch->rows * sizeof(*encoder->group_tails));
	for (size_t i = 0; i < count; i++) {
		size_t row = encoder->chosen[i];
		struct tail tail = encoder->tails[i];

		encoder->group_tails[row] = (struct tail){tail.bytes, tail.size, tail.size};
		group->heads[row] = encoder->heads[i];
		group->rests[row] = 0;
	}
}

WEIR_VECTORISED
static void find_forms(const uint8_t *group_wide, const uint8_t *value_wide, const uint8_t *nulls,
		       uint8_t unwanted, size_t rows, uint8_t *restrict forms)
{
	for (size_t row = 0; row < rows; row++)
		forms[row] = group_wide[row] | (value_wide[row] ? FORM_VALUE_IN_TAIL : 0) |
			     (nulls[row] == unwanted ? FORM_NONE : 0);
}

static struct tuples all_rows(const struct track *track, const struct packed *packed, size_t rows)
{
	return (struct tuples){rows, packed->heads,
			       .rests = track->has_rests ? packed->rests : NULL};
}

/* Lists the rows that have a form in `chosen`, and gives their heads and rests. */
static struct tuples choose_rows(struct encoder *encoder, unsigned number, enum form form,
				 const struct packed *packed, size_t rows)
{
	const struct track *track = &encoder->layout->tracks[number];
	struct tuples tuples = {marks_select(encoder->forms, form, rows, encoder->chosen),
				encoder->heads, track->coded ? NULL : encoder->tails};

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

/* Sends the rows whose part in `packed` has codes. Their groups may have tails. */
static int send_coded(struct encoder *encoder, unsigned lane, const struct packed *packed,
		      size_t rows, struct tuple_sink *sink, struct error *err)
{
	TRY(send(sink, coded_track(lane),
		 choose_rows(encoder, coded_track(lane), FORM_CODED, packed, rows), err));
	if (!encoder->group.any_wide)
		return 0;

	struct tuples records =
		choose_rows(encoder, record_track(lane), FORM_GROUP_IN_TAIL, packed, rows);

	for (size_t i = 0; i < records.count; i++)
		encoder->tails[i] = encoder->group_tails[encoder->chosen[i]];
	return send(sink, record_track(lane), records, err);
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
	find_forms(group->wide, value->wide, nulls ?: no_nulls, 1, rows, encoder->forms);
	TRY(send_coded(encoder, lane, value, rows, sink, err));
	if (!value->any_wide)
		return 0;

	struct tuples records =
		choose_rows(encoder, record_track(lane), FORM_VALUE_IN_TAIL, group, rows);
	size_t size = part_size(&layout->lanes[lane], batch) +
		      (group->any_wide ? part_size(&layout->group, batch) : 0);

	write_tails(encoder, &layout->lanes[lane], batch, records.count,
		    group->any_wide ? encoder->group_tails : NULL,
		    buffer_reserve(&encoder->bytes, size));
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
	find_forms(group->wide, no_nulls, nulls ?: no_nulls, !nulls, rows, encoder->forms);
	return send_coded(encoder, lane, group, rows, sink, err);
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
