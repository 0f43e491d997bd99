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
