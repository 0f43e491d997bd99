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

/* The expression may be NULL. */
void field_put_expr(struct buffer *bytes, const struct expr *expr);
const struct expr *field_get_expr(struct field_reader *reader, const struct expr_inputs *inputs,
				  struct arena *arena);
/* A filter: NULL, or a boolean. */
const struct expr *field_get_condition(struct field_reader *reader,
				       const struct expr_inputs *inputs, struct arena *arena);

void field_put_exprs(struct buffer *bytes, const struct expr *const *exprs, size_t count);
const struct expr **field_get_exprs(struct field_reader *reader, const struct expr_inputs *inputs,
				    struct arena *arena, size_t *count);

void field_put_span(struct buffer *bytes, struct span span);
/* Points into the reader's bytes. */
struct span field_get_span(struct field_reader *reader);

void field_put_types(struct buffer *bytes, const enum type *types, size_t count);
struct expr_inputs field_get_types(struct field_reader *reader, struct arena *arena);

void field_put_aggregates(struct buffer *bytes, const struct query_aggregate *aggregates,
			  size_t count);

/* The error for a reader that has failed. Expressions also fail to decode for want of memory. */
WEIR_MUST_CHECK int field_reader_check(const struct field_reader *reader, const struct arena *arena,
				       struct error *err);
