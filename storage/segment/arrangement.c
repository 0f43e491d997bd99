/* An arrangement as bytes. The message that carries them has the version. */
#include "weir/storage/segment/arrangement.h"

#include "weir/storage/base/fields.h"

static void put_list(struct column_positions list, struct buffer *bytes)
{
	field_put(bytes, list.count, 2);
	for (size_t i = 0; i < list.count; i++)
		field_put(bytes, list.positions[i], 2);
}

void arrangement_encode(const struct arrangement *arrangement, struct buffer *bytes)
{
	field_put(bytes, arrangement->distribution.bucket_count, 4);
	field_put(bytes, arrangement->distribution.column, 4);
	put_list(arrangement->order, bytes);
	field_put(bytes, arrangement->is_zorder, 1);
	put_list(arrangement->bloom, bytes);
}

static struct column_positions take_list(struct field_reader *fields, size_t column_count,
					 struct arena *arena)
{
	size_t count = field_get(fields, 2);
	uint32_t *positions = ARENA_NEW(arena, uint32_t, count);

	for (size_t i = 0; i < count; i++) {
		positions[i] = (uint32_t)field_get(fields, 2);
		fields->failed |= positions[i] >= column_count;
	}
	return (struct column_positions){count, positions};
}

int arrangement_decode(struct span bytes, size_t column_count, struct arena *arena,
		       struct arrangement *arrangement, struct error *err)
{
	struct field_reader fields = {bytes.data, bytes.size};
	struct distribution *distribution = &arrangement->distribution;

	distribution->bucket_count = (uint32_t)field_get(&fields, 4);
	distribution->column = (uint32_t)field_get(&fields, 4);
	arrangement->order = take_list(&fields, column_count, arena);
	arrangement->is_zorder = field_get(&fields, 1);
	arrangement->bloom = take_list(&fields, column_count, arena);
	if (fields.failed || fields.left > 0 || distribution->bucket_count > BUCKETS_MAX ||
	    (distribution->bucket_count && distribution->column >= column_count) ||
	    (arrangement->is_zorder && arrangement->order.count > ZORDER_COLUMNS_MAX))
		return error_set(err, -EBADMSG, "a table's arrangement is malformed");
	return 0;
}
