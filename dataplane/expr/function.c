/* Joins the families' lists into one table, in order of name. */
#include "dataplane/expr/function.h"

#include <glib.h>
#include <pthread.h>

#include "dataplane/expr/node.h"
#include "weir/storage/types/text.h"

static GPtrArray *table;
static pthread_once_t table_once = PTHREAD_ONCE_INIT;

static int compare_names(const void *left, const void *right)
{
	return strcmp((*(const struct function *const *)left)->name,
		      (*(const struct function *const *)right)->name);
}

static void make_table(void)
{
	static const struct function *const families[] = {
		comparison_functions,  integer_functions,     float_functions,
		numeric_functions,     cast_functions,	      text_functions,
		pattern_functions,     inet_functions,	      time_arithmetic_functions,
		time_field_functions,  time_bucket_functions, display_functions,
		containment_functions,
	};

	table = g_ptr_array_new();
	for (size_t i = 0; i < COUNT_OF(families); i++)
		for (const struct function *function = families[i]; function->name; function++)
			g_ptr_array_add(table, (void *)function);
	g_ptr_array_sort(table, compare_names);
}

/* An index can only have come from function_find(), so the table is there. */
const struct function *function_at(uint32_t index)
{
	return table->pdata[index];
}

uint32_t function_find(const char *name, uint32_t *first)
{
	uint32_t count = 0;

	pthread_once(&table_once, make_table);
	*first = 0;
	for (uint32_t end = table->len; *first < end;) {
		uint32_t middle = (*first + end) / 2;

		if (strcmp(function_at(middle)->name, name) < 0)
			*first = middle + 1;
		else
			end = middle;
	}
	while (*first + count < table->len && !strcmp(function_at(*first + count)->name, name))
		count++;
	return count;
}

bool function_takes_count(const struct function *function, size_t count)
{
	return count == function->argument_count ||
	       (function->is_variadic && count > function->argument_count &&
		count <= CALL_ARGUMENTS_MAX);
}

unsigned function_argument(const struct function *function, size_t position)
{
	return function->arguments[MIN(position, function->argument_count - 1U)];
}

static bool type_fits(const struct function *function, size_t position,
		      const struct expr *const *arguments)
{
	unsigned wanted = function_argument(function, position);
	enum type type = arguments[position]->type;
	enum type first = arguments[0]->type;

	if (wanted != TYPE_SAME)
		return wanted == TYPE_ANY || wanted == type;
	/* Any argument of GREATEST may be its result, so there the widths must agree too. */
	return type == first ||
	       (!function->is_variadic && ((type_is_integer(type) && type_is_integer(first)) ||
					   (type_is_float(type) && type_is_float(first))));
}

bool function_find_exact(const char *name, enum type type, const struct expr *const *arguments,
			 size_t count, uint32_t *index)
{
	for (uint32_t left = function_find(name, index); left; left--, ++*index) {
		const struct function *function = function_at(*index);
		bool fits = function->row && function_takes_count(function, count) &&
			    type == (function->result == TYPE_SAME ? arguments[0]->type
								   : function->result);

		for (size_t i = 0; fits && i < count; i++)
			fits = type_fits(function, i, arguments);
		if (fits)
			return true;
	}
	return false;
}

const struct expr *node_call(struct arena *arena, const char *name, enum type type,
			     const struct expr *const *arguments, size_t count)
{
	uint32_t index;

	return function_find_exact(name, type, arguments, count, &index)
		       ? node_make(arena, EXPR_CALL, type, index, arguments, count)
		       : NULL;
}

int give_integer(const struct call *call, __int128 number, datum *out)
{
	*out = (datum)number;
	if (*out == number && value_is_valid(call->expr->type, *out))
		return 0;
	return error_sql(call->err, "22003", "%s out of range", type_name(call->expr->type));
}

int give_scratch(const struct call *call, datum *out)
{
	TRY(text_check_size(call->scratch->size, call->err));
	return give(out, datum_from_text(call->arena, call->scratch->data, call->scratch->size));
}

bool covers_always(const struct call *call)
{
	(void)call;
	return true;
}

int give_first(struct call *call, const datum *in, datum *out)
{
	(void)call;
	return give(out, in[0]);
}
