/* Each message holds one row. The first also holds the header, and the last only the trailer. */
#include "control/shard/copy_rows.h"

#include "weir/storage/types/inet.h"
#include "weir/storage/types/value.h"

/* A batch of long values is pushed before it is full. */
#define BATCH_BLOB_BYTES (256 * KIB)

static const char copy_header[19] = "PGCOPY\n\377\r\n";

static int fail_damaged(struct error *err)
{
	return error_set(err, -EPROTO, "it sent a damaged row");
}

WEIR_INLINE int64_t load_integer(const uint8_t *bytes, size_t size)
{
	uint64_t number = 0;

	memcpy(&number, bytes, size);
	return (int64_t)be64toh(number) >> (64 - 8 * size);
}

/* Most values are integers or IPv4 hosts, which need no call. */
WEIR_INLINE bool read_common(enum type type, const uint8_t *bytes, size_t size, datum *value)
{
	static const uint8_t host_prefix[] = {2, IPV4_BITS, false, 4};

	if (type == TYPE_INT2 && size == 2)
		*value = load_integer(bytes, 2);
	else if (type == TYPE_INT4 && size == 4)
		*value = load_integer(bytes, 4);
	else if (type == TYPE_INT8 && size == 8)
		*value = load_integer(bytes, 8);
	else if (type == TYPE_INET && size == 8 && !memcmp(bytes, host_prefix, 4))
		*value = (uint32_t)load_integer(bytes + 4, 4);
	else
		return false;
	return true;
}

WEIR_INLINE int read_value(struct span *row, size_t column, struct batch_builder *builder,
			   struct error *err)
{
	enum type type = builder->columns[column].type;
	const uint8_t *prefix = span_take(row, 4);
	datum value;

	if (!prefix)
		return fail_damaged(err);

	size_t size = (size_t)load_integer(prefix, 4);

	if (size == SIZE_MAX) {
		batch_builder_set_null(builder, column);
		return 0;
	}

	const uint8_t *bytes = span_take(row, size);

	if (!bytes)
		return fail_damaged(err);
	if (!read_common(type, bytes, size, &value))
		TRY(value_receive(type, (struct span){bytes, size}, &builder->arena, &value, err));
	batch_builder_set(builder, column, value);
	return 0;
}

/* Adds the message's row, unless it is the trailer. */
static int read_row(struct span row, struct batch_builder *builder, struct error *err)
{
	const uint8_t *prefix = span_take(&row, 2);
	int64_t width = prefix ? load_integer(prefix, 2) : INT64_MIN;

	if (width == -1)
		return 0;
	if (width != (int64_t)builder->column_count)
		return fail_damaged(err);
	for (size_t column = 0; column < builder->column_count; column++)
		TRY(read_value(&row, column, builder, err));
	batch_builder_end_row(builder);
	return row.size ? fail_damaged(err) : 0;
}

static int read_first_row(struct span message, struct batch_builder *builder, struct error *err)
{
	const void *header = span_take(&message, sizeof(copy_header));

	if (!header || memcmp(header, copy_header, sizeof(copy_header)) != 0)
		return fail_damaged(err);
	return message.size ? read_row(message, builder, err) : 0;
}

int copy_rows_read(struct shard_connection *connection, struct batch_builder *builder,
		   struct row_sink *sink, unsigned worker, struct error *err)
{
	size_t bytes = 0;
	char *message;
	int size;

	for (bool is_first = true; (size = connection_next_message(connection, &message, err)) > 0;
	     is_first = false) {
		struct span row = {message, (size_t)size};
		int rc = is_first ? read_first_row(row, builder, err) : read_row(row, builder, err);

		PQfreemem(message);
		TRY(rc);
		bytes += row.size;
		if (builder->rows == BATCH_ROWS || bytes > BATCH_BLOB_BYTES) {
			TRY(batch_builder_flush(builder, sink, worker, err));
			bytes = 0;
		}
	}
	TRY(size);
	return batch_builder_flush(builder, sink, worker, err);
}
