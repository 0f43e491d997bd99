/* The parts of a view's form as bytes that a later release can read. */
#pragma once

#include "control/sharing/form.h"
#include "weir/storage/base/fields.h"

void aggregation_encode(const struct aggregation *aggregation, struct buffer *bytes);
/* Checks the bytes, and keeps no pointer into them. */
WEIR_MUST_CHECK int aggregation_decode(struct span bytes, struct arena *arena,
				       struct aggregation *aggregation, struct error *err);
/* The types of its groups' columns. */
const enum type *aggregation_types(const struct aggregation *aggregation, struct arena *arena);

/* The rest write and read fields of larger records. A reader that meets damage is marked as failed,
 * and what it returns from then on is not to be used. */

struct record_reader {
	struct field_reader fields;
	bool lacks_memory; /* it failed for that, and not for damage */
};

/* The expression may be NULL. */
void field_put_expr(struct buffer *bytes, const struct expr *expr);
/* A filter: NULL, or a boolean. */
const struct expr *field_get_condition(struct record_reader *reader,
				       const struct expr_inputs *inputs, struct arena *arena);

void field_put_exprs(struct buffer *bytes, const struct expr *const *exprs, size_t count);
const struct expr **field_get_exprs(struct record_reader *reader, const struct expr_inputs *inputs,
				    struct arena *arena, size_t *count);

void field_put_span(struct buffer *bytes, struct span span);
/* Points into the reader's bytes. */
struct span field_get_span(struct record_reader *reader);

void field_put_types(struct buffer *bytes, const enum type *types, size_t count);
struct expr_inputs field_get_types(struct record_reader *reader, struct arena *arena);

/* What a node with one input does to it. These bytes can be compared, but not read. */
void field_put_operator(struct buffer *bytes, const struct query *node);

/* Words the error of a reader that has failed. */
WEIR_MUST_CHECK int record_reader_check(const struct record_reader *reader, struct error *err);
/* Fails the reader if a decoder that it was handed to returned an error. */
void record_reader_note(struct record_reader *reader, int rc);
