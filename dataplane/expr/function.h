/* The function table. Each operator, function and cast is an entry, in a file for its family. */
#pragma once

#include "weir/dataplane/expr/expr.h"
#include "weir/storage/types/builder.h"
#include "weir/storage/types/family.h"

#define CALL_ARGUMENTS_MAX 100
#define SIGNATURE_MAX 3
/* The most work for one row, where that grows as the product of two texts' lengths. */
#define TEXT_STEPS_MAX (1 << 24)

/* In a signature, any type. */
#define TYPE_ANY TYPE_COUNT
/* In a signature, a type whose datums mean what the first argument's do. */
#define TYPE_SAME (TYPE_COUNT + 1)

/* An argument's values over a batch. A constant has one value, and `nulls` for every row. */
struct operand {
	const datum *values;
	const uint8_t *nulls;
	bool is_constant;
};

/* One function's run over one batch. */
struct call {
	const struct expr *expr;
	int variant; /* the entry's */
	const struct expr_context *context;
	struct arena *arena;	/* for results */
	struct buffer *scratch; /* empty at the start of each row */
	struct error *err;
	bool *is_null; /* for each argument of the row, if the entry takes NULLs */

	/* What the last row's unit and zone were found to be, since they seldom change. */
	struct {
		bool is_set;
		datum name;
		int unit;
	} last_unit;
	struct {
		bool is_set;
		datum name;
		const struct zone *zone;
	} last_zone;

	/* For batch kernels. */
	size_t rows;
	const struct operand *operands;
	struct vector_store *spare;
};

/* Defines a function by its result for one row. Returns 0, RESULT_NULL or a negative errno. */
typedef int row_kernel(struct call *call, const datum *in, datum *out);
#define RESULT_NULL 1
#define ROW_KERNEL(name)                                                                           \
	static int name(struct call *call __attribute__((unused)),                                 \
			const datum *in __attribute__((unused)), datum *out)

/* A short cut for ordinary values. It works out every row, NULL or not, and returns false if it met
 * anything unusual, such as an overflow; the row kernel then does the batch. The row kernel also
 * redoes each row in which an operand that is not constant is boxed, unless the entry's
 * covers_boxed() says that there is no need. */
typedef bool batch_kernel(const struct call *call, datum *restrict out);
#define BATCH_KERNEL(name)                                                                         \
	WEIR_VECTORISED static bool name(const struct call *call, datum *restrict out)

/* Narrows `out`, which starts as the bounds of the result's type, with `has_null` already right.
 * Unless the entry takes NULLs, each argument has some value besides NULL. */
typedef void bounds_rule(struct call *call, const struct bounds *in, struct bounds *out);
#define BOUNDS_RULE(name)                                                                          \
	static void name(struct call *call __attribute__((unused)),                                \
			 const struct bounds *in __attribute__((unused)), struct bounds *out)

struct function {
	const char *name;
	row_kernel *row; /* absent if PostgreSQL has this overload and Weir does not */
	batch_kernel *batch;
	bool (*covers_boxed)(const struct call *call); /* may be absent */
	bounds_rule *bounds;
	int variant; /* tells apart the entries that share kernels */
	uint8_t result;
	uint8_t argument_count;
	uint8_t arguments[SIGNATURE_MAX];
	bool is_variadic; /* the last argument may repeat */
	bool takes_nulls; /* otherwise a NULL argument gives NULL */
	bool gives_nulls; /* for arguments that are not NULL */
	bool is_relabel;  /* a cast that changes no datum */
};

/* The usual fields of an entry. The types of the arguments come last. */
#define FUNCTION(function_name, kernel, result_type, ...)                                          \
	.name = (function_name), .row = (kernel), .result = (result_type),                         \
	.argument_count = sizeof((uint8_t[]){0, ##__VA_ARGS__}) - 1, .arguments = {__VA_ARGS__}

/* Each list ends with an entry that has no name. */
extern const struct function comparison_functions[], integer_functions[], float_functions[],
	numeric_functions[], cast_functions[], text_functions[], pattern_functions[],
	inet_functions[], containment_functions[], time_arithmetic_functions[],
	time_field_functions[], time_bucket_functions[], display_functions[];

const struct function *function_at(uint32_t index);
/* Finds the entries of a name, which are adjacent. Returns how many there are. */
uint32_t function_find(const char *name, uint32_t *first);
/* Finds the entry that makes a `type` from these arguments, with no casts. */
bool function_find_exact(const char *name, enum type type, const struct expr *const *arguments,
			 size_t count, uint32_t *index);
bool function_takes_count(const struct function *function, size_t count);
/* A type, TYPE_ANY or TYPE_SAME. */
unsigned function_argument(const struct function *function, size_t position);

static inline enum type call_argument_type(const struct call *call, size_t position)
{
	return call->expr->arguments[position]->type;
}

/* An operand with a value for each row. One constant at a time can be spread out like this. */
static inline const datum *call_vector(const struct call *call, size_t position)
{
	const struct operand *operand = &call->operands[position];

	if (!operand->is_constant)
		return operand->values;
	return vector_repeat(TYPE_INT8, *operand->values, false, call->rows, call->spare).values;
}

/* Runs a statement for each `row` of a batch kernel, with its operands in `left` and `right`. */
#define FOR_EACH_PAIR(...)                                                                         \
	do {                                                                                       \
		const datum *lefts = call_vector(call, 0);                                         \
		const datum *rights = call->operands[1].values;                                    \
		size_t rows = call->rows;                                                          \
                                                                                                   \
		if (call->operands[1].is_constant) {                                               \
			datum right = *rights;                                                     \
			for (size_t row = 0; row < rows; row++) {                                  \
				datum left = lefts[row];                                           \
				__VA_ARGS__;                                                       \
			}                                                                          \
		} else {                                                                           \
			for (size_t row = 0; row < rows; row++) {                                  \
				datum left = lefts[row];                                           \
				datum right = rights[row];                                         \
				__VA_ARGS__;                                                       \
			}                                                                          \
		}                                                                                  \
	} while (0)

/* The same for one operand, in `value`. */
#define FOR_EACH_VALUE(...)                                                                        \
	do {                                                                                       \
		const datum *values = call_vector(call, 0);                                        \
		size_t rows = call->rows;                                                          \
                                                                                                   \
		for (size_t row = 0; row < rows; row++) {                                          \
			datum value = values[row];                                                 \
			__VA_ARGS__;                                                               \
		}                                                                                  \
	} while (0)

/* Row kernels end with these. */
static inline int give(datum *out, datum value)
{
	*out = value;
	return 0;
}

/* Fails if the number does not fit the result's integer type. */
WEIR_MUST_CHECK int give_integer(const struct call *call, __int128 number, datum *out);
/* Rounds to the result's float type, and fails if that overflows or underflows. */
WEIR_MUST_CHECK int give_float(const struct call *call, double number, bool may_be_infinite,
			       bool may_be_zero, datum *out);
/* The text in call->scratch. */
WEIR_MUST_CHECK int give_scratch(const struct call *call, datum *out);

/* Appends text between quotes, and doubles those within it. */
void put_quoted(struct buffer *quoted, struct span text, char quote);
#define PLAIN_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz_0123456789"

bool covers_always(const struct call *call);

/* Gives the first argument. */
row_kernel give_first;

/* The rule for a function that never turns round as any one argument rises. */
bounds_rule bounds_at_corners;
/* The rule for a function that gives its first argument. */
bounds_rule bounds_of_first;
/* Sets the range, cut to what it was. `step` is kept if the lower end is not cut. */
void bounds_narrow(struct bounds *bounds, __int128 min, __int128 max, unsigned __int128 step);

static inline bool bounds_is_constant(const struct bounds *bounds)
{
	return bounds->min == bounds->max && !bounds->has_boxed;
}

/* Rounds each value down to `origin` plus a multiple of `stride`, with no division. Returns false
 * if the values are too far apart, or too large, for that. `out` may be `values`. */
bool floor_to_stride(const datum *values, size_t rows, int64_t origin, int64_t stride, datum *out);
/* Divides exact multiples of `divisor`, in place. */
void divide_multiples(datum *values, size_t rows, int64_t divisor);
