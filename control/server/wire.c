#include "control/server/wire.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include "weir/storage/base/clock.h"

#define FLUSH_SIZE (64 * KIB)
/* A buffer that one large message has grown past this is not kept. */
#define KEPT_CAPACITY_MAX (256 * KIB)

void wire_init(struct wire *wire, int socket, struct budget *budget)
{
	*wire = (struct wire){.socket = socket, .out.budget = budget, .body.budget = budget};
}

void wire_finish(struct wire *wire)
{
	if (wire->tls && !wire->failure && SSL_is_init_finished(wire->tls))
		SSL_shutdown(wire->tls);
	SSL_free(wire->tls);
	buffer_free(&wire->out);
	buffer_free(&wire->body);
}

int wire_check(const struct wire *wire, struct error *err)
{
	if (!wire->failure)
		return 0;
	return error_set(err, wire->failure, "%s",
			 wire->failure == -ETIMEDOUT ? "the client kept the server waiting too long"
						     : "the connection to the client was lost");
}

static void await(struct wire *wire, short events)
{
	struct pollfd socket = {wire->socket, events};
	uint64_t now_ns = clock_now_ns();
	int timeout_ms = -1;

	if (wire->deadline_ns)
		timeout_ms = (int)((MAX(wire->deadline_ns, now_ns) - now_ns) / NS_PER_MS);
	if (poll(&socket, 1, timeout_ms) != 0)
		return;
	wire->deadline_ns = wire->extend ? wire->extend(wire->context) : 0;
	if (!wire->deadline_ns)
		wire->failure = -ETIMEDOUT;
}

/* Takes the result of a socket or TLS call that moved nothing: waits for a retry, or fails. */
static void stall(struct wire *wire, ssize_t result, short events)
{
	if (wire->tls) {
		int cause = SSL_get_error(wire->tls, (int)result);

		ERR_clear_error();
		if (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE)
			await(wire, cause == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT);
		else
			wire->failure = -ECONNRESET;
	} else if (result < 0 && (errno == EAGAIN || errno == EINTR)) {
		await(wire, events);
	} else {
		wire->failure = -ECONNRESET;
	}
}

void wire_flush(struct wire *wire)
{
	for (size_t sent = 0; sent < wire->out.size && !wire->failure;) {
		const uint8_t *bytes = wire->out.data + sent;
		size_t size = MIN(wire->out.size - sent, GIB);
		ssize_t result = wire->tls ? SSL_write(wire->tls, bytes, (int)size)
					   : send(wire->socket, bytes, size, MSG_NOSIGNAL);

		if (result > 0)
			sent += (size_t)result;
		else
			stall(wire, result, POLLOUT);
		wire->is_torn = wire->failure != 0;
	}
	wire->out.size = 0;
	if (wire->out.capacity > KEPT_CAPACITY_MAX)
		buffer_free(&wire->out);
}

void wire_resume_output(struct wire *wire)
{
	if (!wire->is_torn)
		wire->failure = 0;
}

void wire_end(struct wire *wire)
{
	wire_patch_int32(wire, wire->message_start,
			 (uint32_t)(wire->out.size - wire->message_start));
	if (wire->out.size >= FLUSH_SIZE)
		wire_flush(wire);
}

void wire_put_empty(struct wire *wire, char type)
{
	wire_begin(wire, type);
	wire_end(wire);
}

int wire_start_tls(struct wire *wire, SSL_CTX *context, struct error *err)
{
	/* Anyone on the path could have added these, and they would pass for encrypted. */
	if (wire->in_start != wire->in_end) {
		wire->out.size = 0;
		return error_set(err, -EPROTO, "unencrypted data followed the request for TLS");
	}
	wire_flush(wire);
	wire->tls = SSL_new(context);
	if (!wire->tls || !SSL_set_fd(wire->tls, wire->socket))
		wire->failure = -ECONNRESET;
	for (int result; !wire->failure && (result = SSL_accept(wire->tls)) != 1;)
		stall(wire, result, POLLIN);
	return wire_check(wire, err);
}

static void fill(struct wire *wire)
{
	ssize_t result = wire->tls ? SSL_read(wire->tls, wire->in, sizeof(wire->in))
				   : recv(wire->socket, wire->in, sizeof(wire->in), 0);

	wire->in_start = 0;
	wire->in_end = (size_t)MAX(result, 0);
	if (result <= 0)
		stall(wire, result, POLLIN);
}

/* Skips the bytes if there is nowhere to put them. */
static int receive(struct wire *wire, void *bytes, size_t size, struct error *err)
{
	for (size_t done = 0; done < size && !wire->failure;) {
		size_t step = MIN(size - done, wire->in_end - wire->in_start);

		if (bytes)
			memcpy((uint8_t *)bytes + done, wire->in + wire->in_start, step);
		wire->in_start += step;
		done += step;
		if (done < size)
			fill(wire);
	}
	return wire_check(wire, err);
}

int wire_read(struct wire *wire, void *bytes, size_t size, struct error *err)
{
	wire->unread -= size;
	return receive(wire, bytes, size, err);
}

int wire_read_header(struct wire *wire, char *type, struct error *err)
{
	uint32_t length = 0;

	if (wire->body.capacity > KEPT_CAPACITY_MAX)
		buffer_free(&wire->body);
	TRY(wire_read(wire, NULL, wire->unread, err));
	if (type)
		TRY(receive(wire, type, 1, err));
	TRY(receive(wire, &length, sizeof(length), err));
	length = be32toh(length);
	wire->out_of_step = length < sizeof(length) || length > INT32_MAX;
	if (wire->out_of_step)
		return error_set(err, -EPROTO, "invalid message length %" PRId32, (int32_t)length);
	wire->unread = length - sizeof(length);
	return 0;
}

int wire_read_body(struct wire *wire, size_t size_max, struct message *message, struct error *err)
{
	struct buffer *body = &wire->body;

	if (wire->unread > size_max)
		return error_set(err, -E2BIG, "a message of %zu bytes is past the limit of %zu",
				 wire->unread, size_max);
	body->size = 0;
	buffer_reserve(body, wire->unread);
	if (wire->unread > SMALL_MESSAGE_SIZE && budget_check(body->budget, err) < 0) {
		buffer_free(body);
		return error_set(err, -ENOMEM,
				 "out of memory: there is no room for a message of %zu bytes",
				 wire->unread);
	}
	body->size = wire->unread;
	TRY(wire_read(wire, body->data, body->size, err));
	*message = (struct message){body->data, body->size};
	return 0;
}

struct buffer wire_take_body(struct wire *wire)
{
	struct buffer body = wire->body;

	wire->body = (struct buffer){.budget = body.budget};
	return body;
}

int wire_refuse_type(struct wire *wire, char type, struct error *err)
{
	wire->out_of_step = true;
	return error_set(err, -EPROTO, "unexpected message type 0x%02X", (uint8_t)type);
}

void wire_probe(struct wire *wire)
{
	if (poll(&(struct pollfd){wire->socket, POLLRDHUP}, 1, 0) > 0)
		wire->failure = -ECONNRESET;
}

struct span message_bytes(struct message *message, size_t size)
{
	if (size > message->left) {
		message->spoiled = true;
		size = message->left = 0;
	}
	message->next += size;
	message->left -= size;
	return (struct span){message->next - size, size};
}

static uint32_t read_number(struct message *message, size_t size)
{
	struct span bytes = message_bytes(message, size);
	uint32_t number = 0;

	for (size_t i = 0; i < bytes.size; i++)
		number = number << 8 | ((const uint8_t *)bytes.data)[i];
	return number;
}

uint8_t message_byte(struct message *message)
{
	return (uint8_t)read_number(message, 1);
}

uint16_t message_int16(struct message *message)
{
	return (uint16_t)read_number(message, 2);
}

uint32_t message_int32(struct message *message)
{
	return read_number(message, 4);
}

const char *message_string(struct message *message)
{
	size_t length = strnlen((const char *)message->next, message->left);
	struct span text = message_bytes(message, length + 1);

	return text.size ? text.data : "";
}

int message_end(const struct message *message, struct error *err)
{
	if (message->spoiled || message->left)
		return error_set(err, -EPROTO, "invalid message format: the message is too %s",
				 message->spoiled ? "short" : "long");
	return 0;
}
