/* Columns that lead the encoder down each of its paths. */
#pragma once

#include "weir/storage/types/builder.h"

struct shape {
	const char *name;
	enum type type;
	/* `noise` is random, and fixed by the row. */
	datum (*value)(uint64_t row, uint64_t noise, struct arena *arena);
	unsigned null_percent;
	double bits_max; /* that a stored row may take */
};

#define SHAPE_COUNT 19
extern const struct shape shapes[SHAPE_COUNT];

/* Sets a column of the builder's next row to the shape's value for `row`. */
void shape_set(const struct shape *shape, uint64_t row, struct batch_builder *builder,
	       size_t column);
/* Whether entry `at` of the vector is the shape's value for `row`. */
bool shape_matches(const struct shape *shape, uint64_t row, const struct vector *vector, size_t at);
