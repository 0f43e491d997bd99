#include "control/shard/partition.h"

#include "control/shard/deparse.h"
#include "control/sql/list.h"
#include "weir/dataplane/expr/evaluator.h"
#include "weir/storage/types/calendar.h"
#include "weir/storage/types/family.h"

static int check_columns(const struct definition *parent, const struct definition *partition,
			 struct error *err)
{
	bool same = parent->column_count == partition->column_count;

	for (size_t i = 0; same && i < parent->column_count; i++) {
		const struct table_column *column = &parent->columns[i];
		size_t own = definition_find_column(partition, column->name);

		same = own < partition->column_count &&
		       partition->columns[own].type == column->type &&
		       partition->columns[own].modifier == column->modifier;
	}
	return same ? 0
		    : error_sql(err, "42804", "table \"%s\" does not have the columns of \"%s\"",
				partition->name, parent->name);
}

static int check_bound(const struct partition_key *key, const struct partition_bound *bound,
		       struct error *err)
{
	if (bound->strategy == PARTITION_DEFAULT ? key->strategy == PARTITION_HASH
						 : bound->strategy != key->strategy)
		return error_sql(err, "42P16", "invalid bound specification for %s", key->sql);
	if (bound->strategy == PARTITION_HASH && bound->remainder >= bound->modulus)
		return error_sql(err, "42P16",
				 "remainder for hash partition must be less than modulus");
	if (bound->strategy == PARTITION_RANGE &&
	    (bound->values.count != key->width || bound->upper.count != key->width))
		return error_sql(
			err, "42P16",
			"FROM and TO must specify exactly one value per partitioning column");
	return 0;
}

/* Gives the first `count` values the key's type. */
static int cast_values(const struct expr_builder *builder, const struct table_column *key,
		       struct partition_values *values, size_t count)
{
	struct partition_value *items =
		arena_copy(builder->arena, values->items, values->count * sizeof(*items));

	values->items = items;
	for (size_t i = 0; i < MIN(count, values->count); i++) {
		const struct expr *cast;
		struct scalar scalar;

		if (!items[i].constant)
			continue;
		TRY(build_cast(builder, items[i].constant, key->type, key->modifier,
			       CAST_ASSIGNMENT, &cast));
		TRY(expr_evaluate(cast, &builder->context, builder->arena, &scalar, builder->err));
		items[i].constant =
			scalar.is_null ? expr_null(builder->arena, key->type)
				       : expr_constant(builder->arena, key->type, scalar.value);
	}
	return 0;
}

static const char *values_sql(struct partition_values values, struct arena *arena)
{
	struct buffer sql = {0};

	for (size_t i = 0; i < values.count; i++) {
		const struct expr *constant = values.items[i].constant;

		buffer_printf(&sql, "%s%s", i ? ", " : "",
			      constant ? deparse_literal(constant, arena) : values.items[i].word);
	}
	return keep_sql(arena, &sql);
}

static const char *bound_sql(const struct partition_bound *bound, struct arena *arena)
{
	switch (bound->strategy) {
	case PARTITION_HASH:
		return arena_printf(arena, "FOR VALUES WITH (MODULUS %d, REMAINDER %d)",
				    bound->modulus, bound->remainder);
	case PARTITION_LIST:
		return arena_printf(arena, "FOR VALUES IN (%s)", values_sql(bound->values, arena));
	case PARTITION_RANGE:
		return arena_printf(arena, "FOR VALUES FROM (%s) TO (%s)",
				    values_sql(bound->values, arena),
				    values_sql(bound->upper, arena));
	default:
		return "DEFAULT";
	}
}

static struct bounds bounds_of_list(struct partition_values values)
{
	struct bounds bounds = BOUNDS_EMPTY;

	for (size_t i = 0; i < values.count; i++) {
		const struct expr *constant = values.items[i].constant;
		uint8_t is_null = constant->is_null;

		bounds_add_vector(&bounds,
				  &(struct vector){constant->type, &constant->value, &is_null}, 1);
	}
	return bounds;
}

/* The upper end is left out, unless a later column of the key decides. */
static int bounds_of_range(const struct partition_bound *bound, enum type type,
			   struct bounds *bounds, struct error *err)
{
	const struct expr *lower = bound->values.items->constant;
	const struct expr *upper = bound->upper.items->constant;

	if ((lower && lower->is_null) || (upper && upper->is_null))
		return error_sql(err, "42P17", "cannot specify NULL in range bound");
	*bounds = bounds_of_type(type);
	bounds->has_null = false;
	if (lower)
		bounds->min = lower->value;
	if (upper)
		bounds->max = upper->value - (bound->upper.count == 1 && upper->value > INT64_MIN);
	return bounds->min > bounds->max ? error_sql(err, "42P17", "the partition's range is empty")
					 : 0;
}

static int find_key_bounds(const struct expr_builder *builder, const struct table_column *key,
			   struct partition_bound *bound, struct definition *partition)
{
	bool is_list = bound->strategy == PARTITION_LIST;

	TRY(cast_values(builder, key, &bound->values, is_list ? SIZE_MAX : 1));
	TRY(cast_values(builder, key, &bound->upper, 1));
	if (is_list && type_is_canonical(key->type)) {
		partition->has_key_bounds = true;
		partition->key_bounds = bounds_of_list(bound->values);
	} else if (bound->strategy == PARTITION_RANGE &&
		   (type_is_integer(key->type) || type_is_datetime(key->type))) {
		partition->has_key_bounds = true;
		return bounds_of_range(bound, key->type, &partition->key_bounds, builder->err);
	}
	return 0;
}

int partition_attach(const struct expr_builder *builder, const struct definition *parent,
		     const struct partition_bound *bound, struct definition *partition)
{
	struct partition_bound typed = *bound;

	if (!parent->key.strategy)
		return error_sql(builder->err, "42P17", "\"%s\" is not partitioned", parent->name);
	if (partition->parent)
		return error_sql(builder->err, "42809", "\"%s\" is already a partition",
				 partition->name);
	TRY(check_columns(parent, partition, builder->err));
	TRY(check_bound(&parent->key, bound, builder->err));
	if (parent->key.column)
		TRY(find_key_bounds(
			builder,
			&parent->columns[definition_find_column(parent, parent->key.column)],
			&typed, partition));
	partition->parent = parent->name;
	partition->bound_sql = bound_sql(&typed, builder->arena);
	return 0;
}

void partition_detach(struct definition *partition)
{
	partition->parent = partition->bound_sql = NULL;
	partition->has_key_bounds = false;
}

struct search {
	struct catalog_snapshot *snapshot;
	const struct expr_builder *builder;
	const struct definition *root;
	const struct expr *condition;
	struct bounds *bounds; /* of the root's columns, within the table that is being visited */
	struct definitions *found;
};

static int visit(const struct search *search, const struct definition *table)
{
	struct arena *arena = search->builder->arena;
	struct table_list partitions;

	if (expr_bounds(search->condition, search->bounds, &search->builder->context).max < 1)
		return 0;
	if (table->server) {
		LIST_PUSH(arena, search->found->items, search->found->count, *table);
		return 0;
	}
	TRY(list_partitions(search->snapshot, table->name, arena, &partitions,
			    search->builder->err));

	size_t key = definition_find_column(search->root, table->key.column ?: "");
	struct bounds whole = search->bounds[key];

	for (size_t i = 0; i < partitions.count; i++) {
		struct definition partition = definition_read(partitions.items[i], arena);

		search->bounds[key] = partition.has_key_bounds ? partition.key_bounds : whole;
		TRY(visit(search, &partition));
	}
	search->bounds[key] = whole;
	return 0;
}

int partitions_find(struct catalog_snapshot *snapshot, const struct expr_builder *builder,
		    const struct catalog_table *table, const struct expr *condition,
		    struct definitions *found)
{
	struct definition root = definition_read(table, builder->arena);
	/* The last is for a key that is no column. */
	struct bounds *bounds = ARENA_NEW(builder->arena, struct bounds, root.column_count + 1);

	for (size_t i = 0; i < root.column_count; i++)
		bounds[i] = bounds_of_type(root.columns[i].type);
	*found = (struct definitions){0};
	return visit(&(struct search){snapshot, builder, &root, condition, bounds, found}, &root);
}
