#include "tests/dataplane/expr/entries.h"

#include "dataplane/expr/node.h"
#include "tests/support/samples.h"
#include "weir/storage/base/random.h"

#define PICK(seed, list) ((list)[random_below(seed, COUNT_OF(list))])

uint32_t entry_count(void)
{
	uint32_t count;

	function_find("\x7f", &count);
	return count;
}

struct shape entry_shape(uint32_t index, uint64_t *seed)
{
	const struct function *function = function_at(index);
	struct shape shape = {index, function->result,
			      function->is_variadic ? SIGNATURE_MAX : function->argument_count};

	for (size_t i = 0; i < shape.count; i++) {
		unsigned wanted = function_argument(function, i);

		if (wanted == TYPE_SAME && i)
			wanted = shape.types[0];
		/* NULLIF and its like never meet varchar or cidr, which are cast first. */
		while (wanted >= TYPE_ANY || (function->result == TYPE_SAME &&
					      (wanted == TYPE_VARCHAR || wanted == TYPE_CIDR)))
			wanted = (unsigned)random_below(seed, TYPE_COUNT);
		shape.types[i] = wanted;
	}
	if (function->result == TYPE_SAME)
		shape.result = shape.types[0];
	return shape;
}

const char *entry_sample(const struct shape *shape, size_t position, uint64_t *seed,
			 struct arena *arena)
{
	static const char *const units[] = {"microseconds",
					    "ms",
					    "second",
					    "minute",
					    "HOUR",
					    "day",
					    "week",
					    "month",
					    "quarter",
					    "year",
					    "decade",
					    "century",
					    "millennium",
					    "epoch",
					    "dow",
					    "isodow",
					    "doy",
					    "isoyear",
					    "julian",
					    "timezone",
					    "timezone_hour",
					    "timezone_minute",
					    "eon"};
	static const char *const zones[] = {"UTC",
					    "America/New_York",
					    "europe/london",
					    "Asia/Kolkata",
					    "America/St_Johns",
					    "CET",
					    "PDT",
					    "+3",
					    "UTC-05:30",
					    "Nowhere"};
	static const char *const offsets[] = {"0", "-5:30", "14:00:01.5", "1 day 1 s"};
	static const char *const strides[] = {"3 us", "7 ms", "10 min", "1 day 1 s", "300 days"};
	const char *name = function_at(shape->index)->name;
	enum type type = shape->types[position];
	bool is_truncation = !strcmp(name, "date_trunc");

	if (!random_below(seed, 30))
		return NULL;
	if (type == TYPE_INTERVAL && !strcmp(name, "timezone"))
		return PICK(seed, offsets);
	if (type_is_text(type) && (!strcmp(name, "timezone") || (is_truncation && position)))
		return PICK(seed, zones);
	if (type_is_text(type) &&
	    (is_truncation || !strcmp(name, "extract") || !strcmp(name, "date_part")))
		return units[random_below(seed, is_truncation ? 13 : COUNT_OF(units))];
	if (type == TYPE_INTERVAL && !strcmp(name, "date_bin") && random_below(seed, 4))
		return PICK(seed, strides);
	/* Texts of a gigabyte would take PostgreSQL seconds each. */
	if (type == TYPE_INT4 && (!strcmp(name, "repeat") || strstr(name, "pad")))
		return arena_printf(arena, "%d", (int)random_below(seed, 40) - 5);
	return sample_text(type, seed, arena);
}

const struct expr *entry_call(const struct shape *shape, const struct expr *const *arguments,
			      struct arena *arena)
{
	return node_make(arena, EXPR_CALL, shape->result, shape->index, arguments, shape->count);
}
