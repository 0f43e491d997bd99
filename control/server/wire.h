/* A client's socket, plain or under TLS, and the messages that cross it. One thread owns a wire.
 *
 * Output gathers in a buffer, and is sent when that is full or flushed. Once a wire has failed,
 * every later read and flush fails too, so a caller need not check each write. */
#pragma once

#include <endian.h>
#include <openssl/types.h>

#include "weir/storage/base/memory.h"

/* A message this small is never refused for want of memory, so a client can always go on. */
#define SMALL_MESSAGE_SIZE (64 * KIB)

struct wire {
	int socket; /* does not block; borrowed */
	SSL *tls;
	uint64_t deadline_ns; /* for every wait; 0 for none */
	/* If set, it is asked at the deadline for a later one, and gives 0 to refuse. */
	uint64_t (*extend)(void *context);
	void *context;
	int failure;	  /* 0, or the negative errno that ended the wire */
	bool out_of_step; /* what comes in can no longer be understood */
	bool is_torn;	  /* what went out ends within a message */
	struct buffer out;
	size_t message_start; /* in `out` */
	size_t unread;	      /* of the body of the message that is coming in */
	struct buffer body;
	size_t in_start;
	size_t in_end;
	uint8_t in[16 * KIB];
};

/* The unread part of a message. Reading past its end gives zeros and "", and spoils it. */
struct message {
	const uint8_t *next;
	size_t left;
	bool spoiled;
};

void wire_init(struct wire *wire, int socket, struct budget *budget);
void wire_finish(struct wire *wire);
/* Flushes, then shakes hands. Fails if the client has sent anything in the clear ahead of it. */
WEIR_MUST_CHECK int wire_start_tls(struct wire *wire, SSL_CTX *context, struct error *err);

/* Skips what is unread of the last message, then reads the next one's length, and its type unless
 * `type` is NULL. */
WEIR_MUST_CHECK int wire_read_header(struct wire *wire, char *type, struct error *err);
/* Reads exactly `size` bytes of the body, at most `unread`. */
WEIR_MUST_CHECK int wire_read(struct wire *wire, void *bytes, size_t size, struct error *err);
/* Reads the whole body, which lasts until the next header. One past `size_max`, or too large
 * for the budget, is left unread. */
WEIR_MUST_CHECK int wire_read_body(struct wire *wire, size_t size_max, struct message *message,
				   struct error *err);
/* Hands the body that was just read to the caller, who frees it. */
struct buffer wire_take_body(struct wire *wire);
/* Words the error for a message that has no place here, which puts the wire out of step. */
WEIR_MUST_CHECK int wire_refuse_type(struct wire *wire, char type, struct error *err);
/* Fails the wire if the client has hung up. Does not wait. */
void wire_probe(struct wire *wire);

struct span message_bytes(struct message *message, size_t size);
uint8_t message_byte(struct message *message);
uint16_t message_int16(struct message *message);
uint32_t message_int32(struct message *message);
const char *message_string(struct message *message);
/* Fails if the message was spoiled or has bytes left over. */
WEIR_MUST_CHECK int message_end(const struct message *message, struct error *err);

static inline void wire_put_int16(struct wire *wire, uint16_t number)
{
	number = htobe16(number);
	buffer_append(&wire->out, &number, sizeof(number));
}

static inline void wire_put_int32(struct wire *wire, uint32_t number)
{
	number = htobe32(number);
	buffer_append(&wire->out, &number, sizeof(number));
}

static inline void wire_put_string(struct wire *wire, const char *text)
{
	buffer_append(&wire->out, text, strlen(text) + 1);
}

/* Fills in a number that was put at `offset` before its value was known. */
static inline void wire_patch_int32(struct wire *wire, size_t offset, uint32_t number)
{
	number = htobe32(number);
	memcpy(wire->out.data + offset, &number, sizeof(number));
}

static inline void wire_begin(struct wire *wire, char type)
{
	wire->message_start = wire->out.size + 1;
	*(char *)buffer_extend(&wire->out, 1 + sizeof(uint32_t)) = type;
}

void wire_end(struct wire *wire);
/* A whole message with no body. */
void wire_put_empty(struct wire *wire, char type);
void wire_flush(struct wire *wire);
/* Lets a wire whose input has failed send again, unless a message of its own was cut short. */
void wire_resume_output(struct wire *wire);
/* Fails if the wire has. */
WEIR_MUST_CHECK int wire_check(const struct wire *wire, struct error *err);
