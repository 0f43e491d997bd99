/* A control connection: messages over TLS 1.3, whose handshake proves to each end that the other
 * holds the cluster's secret. One thread receives, and any may send meanwhile. A failure of either
 * ends the connection. The process must ignore SIGPIPE. */
#pragma once

#include <netinet/in.h>

#include "control/rpc/rpc.pb-c.h"
#include "weir/storage/base/clock.h"
#include "weir/storage/base/memory.h"

#define RPC_VERSION 2
#define RPC_MESSAGE_SIZE_MAX (64 * MIB)
#define RPC_PAYLOAD_SIZE_MAX (128 * MIB)
/* A node sends something at least this often. */
#define RPC_HEARTBEAT_NS (500 * NS_PER_MS)
/* A peer that neither sends nor takes bytes for this long is gone. */
#define RPC_SILENCE_NS (8 * NS_PER_S)

struct channel;

/* A message, and the bulk bytes that came after it. */
struct delivery {
	Rpc__Message *message;
	struct buffer payload;
};

void delivery_free(struct delivery *delivery);

/* "10.0.0.1:7400", valid to the end of the expression's block. */
struct address_text {
	char text[INET_ADDRSTRLEN + sizeof(":65535")];
};
struct address_text address_to_text(const struct sockaddr_in *address);

/* Returns a listening socket that does not block. */
WEIR_MUST_CHECK int channel_listen(const struct sockaddr_in *address, struct error *err);
/* Takes a waiting connection, or gives NULL. It needs channel_handshake() next, as does one that
 * has been dialled. */
struct channel *channel_accept(int listener, struct span secret);
WEIR_MUST_CHECK int channel_dial(const struct sockaddr_in *address, struct span secret,
				 struct channel **channel, struct error *err);
/* Fails with -EACCES if the peer has another secret, and with -ECONNRESET or -ETIMEDOUT, like every
 * call here, if it cannot be reached. */
WEIR_MUST_CHECK int channel_handshake(struct channel *channel, struct error *err);
void channel_free(struct channel *channel);
/* The other end's address. */
const char *channel_peer(const struct channel *channel);

/* Makes every call fail at once, those that are waiting too. */
void channel_shutdown(struct channel *channel);

WEIR_MUST_CHECK int channel_send(struct channel *channel, const Rpc__Message *message,
				 struct span payload, struct error *err);
/* Whether a message, or the end of the connection, has begun to arrive within the time. The wait
 * also ends when the descriptor `interrupt` becomes readable. */
bool channel_readable(struct channel *channel, int interrupt, uint64_t timeout_ns);
/* The payload is charged to `budget`. */
WEIR_MUST_CHECK int channel_receive(struct channel *channel, struct budget *budget,
				    struct delivery *delivery, struct error *err);

/* A message for `call` whose body is the member `name`, of the kind RPC__MESSAGE__BODY_`KIND`. */
#define RPC_MESSAGE(call_id, KIND, name, body)                                                     \
	(&(Rpc__Message){PROTOBUF_C_MESSAGE_INIT(&rpc__message__descriptor), .call = (call_id),    \
			 .body_case = RPC__MESSAGE__BODY_##KIND, .name = (body)})
#define NO_PAYLOAD ((struct span){0})
