/* The parts that several control messages share. */
#include "control/rpc/convert.h"

#define ERRNO_MAX 4095

Rpc__Failure failure_encode(int rc, const struct error *err)
{
	Rpc__Failure failure = RPC__FAILURE__INIT;

	failure.code = (uint32_t)-rc;
	failure.sqlstate = (char *)err->sqlstate;
	failure.text = (char *)err->message;
	return failure;
}

int failure_decode(const Rpc__Failure *failure, struct error *err)
{
	int rc = failure->code && failure->code <= ERRNO_MAX ? -(int)failure->code : -EIO;

	if (strlen(failure->sqlstate) != sizeof(err->sqlstate) - 1)
		return error_set(err, rc, "%s", failure->text);
	error_word_sql(err, failure->sqlstate, "%s", failure->text);
	return rc;
}

Rpc__Columns *columns_encode(const struct table_column *columns, size_t count, struct arena *arena)
{
	Rpc__Columns *message = ARENA_NEW(arena, Rpc__Columns, 1);

	rpc__columns__init(message);
	message->n_types = message->n_ids = count;
	message->types = ARENA_NEW(arena, uint32_t, count);
	message->ids = ARENA_NEW(arena, uint32_t, count);
	for (size_t i = 0; i < count; i++) {
		message->types[i] = columns[i].type;
		message->ids[i] = columns[i].id;
	}
	return message;
}

int columns_decode(const Rpc__Columns *message, struct arena *arena,
		   const struct table_column **result, struct error *err)
{
	if (message->n_types != message->n_ids || message->n_types > COLUMNS_MAX)
		return error_set(err, -EBADMSG, "a list of columns is malformed");

	struct table_column *columns = ARENA_NEW(arena, struct table_column, message->n_types);

	for (size_t i = 0; i < message->n_types; i++) {
		if (message->types[i] >= TYPE_COUNT)
			return error_set(err, -EBADMSG, "there is no type %u", message->types[i]);
		columns[i] = (struct table_column){"", message->types[i], .id = message->ids[i]};
	}
	*result = columns;
	return 0;
}

Rpc__Table *table_encode(const struct segment_set *set, struct arena *arena)
{
	Rpc__Table *message = ARENA_NEW(arena, Rpc__Table, 1);
	struct buffer bytes = {0};

	segment_infos_encode(set->segments, set->segment_count, &bytes);
	rpc__table__init(message);
	message->columns = columns_encode(set->columns, set->column_count, arena);
	message->segments =
		(ProtobufCBinaryData){bytes.size, arena_copy(arena, bytes.data, bytes.size)};
	buffer_free(&bytes);
	return message;
}

int table_decode(const Rpc__Table *message, struct arena *arena, struct segment_set *set,
		 struct error *err)
{
	struct segment_info *segments;

	set->column_count = message->columns->n_types;
	TRY(columns_decode(message->columns, arena, &set->columns, err));
	TRY(segment_infos_decode(bytes_to_span(message->segments), arena, &segments,
				 &set->segment_count, err));
	set->segments = segments;
	return 0;
}
