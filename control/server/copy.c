#include "control/server/copy.h"

#include "weir/storage/base/clock.h"

#define RECHECK_NS (250 * NS_PER_MS)
/* This much data earns a client the whole of its patience back; a trickle earns next to none. */
#define READ_SIZE_MAX (64 * KIB)
#define FAILURE_SIZE_MAX (64 * KIB)

struct copy {
	struct copy_channel channel;
	const struct service *service;
	struct wire *wire;
	const struct statement_shape *shape;
	uint64_t patience_ns; /* what is left of it */
	bool announced;
	bool ended;
};

/* Left until data is due, so that a COPY that is refused never has the client send any. */
static void announce(struct copy *copy)
{
	const struct statement_shape *shape = copy->shape;

	if (copy->announced)
		return;
	copy->announced = true;
	wire_begin(copy->wire, shape->result == RESULT_COPY_IN ? 'G' : 'H');
	buffer_append(&copy->wire->out, &(uint8_t){shape->copies_binary}, 1);
	wire_put_int16(copy->wire, (uint16_t)shape->column_count);
	for (size_t i = 0; i < shape->column_count; i++)
		wire_put_int16(copy->wire, shape->copies_binary);
	wire_end(copy->wire);
	if (shape->result == RESULT_COPY_IN)
		wire_flush(copy->wire);
}

static int read_message(struct copy *copy, struct error *err)
{
	struct message message;
	char type;

	TRY(wire_read_header(copy->wire, &type, err));
	switch (type) {
	case 'd':
		return 0;
	case 'c':
		copy->ended = true;
		return 0;
	case 'f':
		TRY(wire_read_body(copy->wire, FAILURE_SIZE_MAX, &message, err));
		return error_set(err, -ECANCELED, "COPY from stdin failed: %s",
				 message_string(&message));
	case 'H':
	case 'S':
		/* A driver sends these without knowing that its statement was a COPY. */
		return wire_read(copy->wire, NULL, copy->wire->unread, err);
	default:
		return wire_refuse_type(copy->wire, type, err);
	}
}

static ssize_t receive(struct copy *copy, void *bytes, size_t capacity, struct error *err)
{
	announce(copy);
	while (!copy->ended && copy->wire->unread == 0)
		TRY(read_message(copy, err));

	size_t size = copy->ended ? 0 : MIN(MIN(capacity, READ_SIZE_MAX), copy->wire->unread);

	TRY(wire_read(copy->wire, bytes, size, err));
	return (ssize_t)size;
}

/* A COPY holds memory, so its client may be slow only while no one waits for that. */
static uint64_t extend_deadline(void *context)
{
	const struct service *service = ((struct copy *)context)->service;

	return database_has_waiters(service->database) ? 0 : clock_now_ns() + RECHECK_NS;
}

static ssize_t read_data(struct copy_channel *channel, void *bytes, size_t capacity,
			 struct error *err)
{
	struct copy *copy = CONTAINER_OF(channel, struct copy, channel);
	struct wire *wire = copy->wire;
	uint64_t whole_ns = copy->service->listener.patience_ns;
	uint64_t deadline_ns = clock_now_ns() + copy->patience_ns;

	wire->deadline_ns = deadline_ns;
	wire->extend = extend_deadline;
	wire->context = copy;

	ssize_t size = receive(copy, bytes, capacity, err);
	uint64_t now_ns = clock_now_ns();
	uint64_t earned_ns = whole_ns / READ_SIZE_MAX * (uint64_t)MAX(size, 0);

	copy->patience_ns = MIN(MAX(deadline_ns, now_ns) - now_ns + earned_ns, whole_ns);
	wire->deadline_ns = 0;
	wire->extend = NULL;
	return size;
}

static int write_row(struct copy_channel *channel, struct span row, struct error *err)
{
	struct copy *copy = CONTAINER_OF(channel, struct copy, channel);

	announce(copy);
	wire_begin(copy->wire, 'd');
	buffer_append(&copy->wire->out, row.data, row.size);
	wire_end(copy->wire);
	return wire_check(copy->wire, err);
}

int copy_run(struct connection *connection, struct statement *statement,
	     const struct scalar *parameters, struct cursor **cursor, struct error *err)
{
	struct wire *wire = &connection->wire;
	struct copy copy = {{read_data, write_row},
			    connection->service,
			    wire,
			    statement_shape(statement),
			    connection->service->listener.patience_ns};

	TRY(statement_run(statement, parameters, &copy.channel, cursor, err));
	if (copy.shape->result == RESULT_COPY_OUT) {
		announce(&copy);
		wire_put_empty(wire, 'c');
	}
	return 0;
}
