#include "weir/storage/ingest/adapter.h"

#include <glib.h>

#include "weir/storage/types/family.h"
#include "weir/storage/types/flow.h"
#include "weir/storage/types/value.h"

#define NO_SOURCE SIZE_MAX

struct table_column *table_columns_of(const struct column *columns, size_t count,
				      struct arena *arena)
{
	struct table_column *own = ARENA_NEW(arena, struct table_column, count);

	for (size_t i = 0; i < count; i++)
		own[i] = (struct table_column){columns[i].name, columns[i].type, TYPE_NO_MODIFIER};
	return own;
}

static int check_range(const struct table_column *column, const struct vector *vector, size_t rows,
		       struct error *err)
{
	datum max = bounds_of_type(column->type).max;

	for (size_t row = 0; row < rows; row++)
		if (vector->values[row] > max)
			return error_sql(
				err, "22003", "column %s: %" PRId64 " is out of range for type %s",
				column->name, vector->values[row], type_name(column->type));
	return 0;
}

static int push(struct row_sink *sink, unsigned worker, const struct batch *batch,
		struct error *err)
{
	struct adapter *adapter = CONTAINER_OF(sink, struct adapter, sink);
	const struct ingest_target *target = adapter->target;

	for (size_t i = 0; i < target->column_count; i++) {
		struct vector *vector = &adapter->vectors[i];

		if (adapter->sources[i] == NO_SOURCE)
			continue;
		*vector = batch->columns[adapter->sources[i]];
		if (vector->type != target->columns[i].type)
			TRY(check_range(&target->columns[i], vector, batch->rows, err));
		vector->type = target->columns[i].type;
	}
	return target->sink->push(
		target->sink, worker,
		&(struct batch){batch->rows, target->column_count, adapter->vectors}, err);
}

/* Types whose datums mean the same have one family. */
static enum type family_of(enum type type)
{
	if (type_is_integer(type))
		return TYPE_INT8;
	if (type_is_text(type))
		return TYPE_TEXT;
	return type == TYPE_TIMESTAMP ? TYPE_TIMESTAMPTZ : type;
}

/* Returns 1, or 0 if the table has no such column. */
static int connect_column(struct adapter *adapter, const struct column *column, size_t source,
			  struct error *err)
{
	const struct ingest_target *target = adapter->target;

	for (size_t i = 0; i < target->column_count; i++) {
		const struct table_column *own = &target->columns[i];

		if (strcmp(own->name, column->name) != 0)
			continue;
		if (family_of(own->type) != family_of(column->type) ||
		    own->modifier != TYPE_NO_MODIFIER)
			return error_sql(err, "42804", "column %s of \"%s\" must be of type %s",
					 own->name, target->name, type_name(column->type));
		adapter->sources[i] = source;
		return 1;
	}
	return 0;
}

int adapter_init(struct adapter *adapter, const struct column *columns, size_t count,
		 const struct ingest_target *target, struct error *err)
{
	struct arena *arena = &adapter->arena;
	g_autoptr(GString) left_out = g_string_new("");
	bool has_address = false;

	*adapter = (struct adapter){{push}, .target = target};
	adapter->sources = ARENA_NEW(arena, size_t, target->column_count);
	adapter->vectors = ARENA_NEW(arena, struct vector, target->column_count);
	adapter->nulls = ARENA_NEW(arena, struct vector_store, 1);
	for (size_t i = 0; i < target->column_count; i++) {
		adapter->sources[i] = NO_SOURCE;
		adapter->vectors[i] =
			vector_repeat(target->columns[i].type, 0, true, BATCH_ROWS, adapter->nulls);
	}
	for (size_t i = 0; i < count; i++) {
		int found = connect_column(adapter, &columns[i], i, err);

		TRY(found);
		has_address |= found && (i == FLOW_SRC_IP || i == FLOW_DST_IP);
		if (!found)
			g_string_append_printf(left_out, "%s%s", left_out->len ? ", " : "",
					       columns[i].name);
	}
	adapter->left_out = left_out->len ? arena_printf(arena, "%s", left_out->str) : NULL;
	return has_address ? 0
			   : error_sql(err, "42703", "\"%s\" has no column src_ip or dst_ip",
				       target->name);
}

void adapter_free(struct adapter *adapter)
{
	arena_free(&adapter->arena);
}
