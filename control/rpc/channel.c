/* Control connections. The socket never blocks: each TLS call runs under a lock, and waiting
 * happens outside it, which lets one thread read while another writes. */
#include "control/rpc/channel.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define KEY_LABEL "weir control"
#define HANDSHAKE_NS (5 * NS_PER_S)

/* Precedes each message and its payload. */
struct envelope {
	uint32_t version;
	uint32_t message_size;
	uint32_t payload_size;
};

struct channel {
	int socket;
	struct address_text peer;
	uint8_t key[SHA256_DIGEST_LENGTH];
	pthread_mutex_t send_lock; /* keeps a message in one piece */
	pthread_mutex_t tls_lock;
	SSL *tls;
};

enum operation {
	OPERATION_HANDSHAKE,
	OPERATION_READ,
	OPERATION_WRITE
};

void delivery_free(struct delivery *delivery)
{
	if (delivery->message)
		rpc__message__free_unpacked(delivery->message, NULL);
	buffer_free(&delivery->payload);
	delivery->message = NULL;
}

struct address_text address_to_text(const struct sockaddr_in *address)
{
	struct address_text result;
	char host[INET_ADDRSTRLEN];

	inet_ntop(AF_INET, &address->sin_addr, host, sizeof(host));
	snprintf(result.text, sizeof(result.text), "%s:%u", host, ntohs(address->sin_port));
	return result;
}

static void set_option(int socket, int level, int name, int value)
{
	setsockopt(socket, level, name, &value, sizeof(value));
}

static int open_socket(struct error *err)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	return fd < 0 ? error_set(err, -errno, "cannot open a socket: %m") : fd;
}

int channel_listen(const struct sockaddr_in *address, struct error *err)
{
	int fd = open_socket(err);

	TRY(fd);
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	if (bind(fd, address, sizeof(*address)) == 0 && listen(fd, SOMAXCONN) == 0)
		return fd;

	int rc = error_set(err, -errno, "cannot listen on %s: %m", address_to_text(address).text);

	close(fd);
	return rc;
}

static unsigned give_key(SSL *tls, const char *identity, unsigned char *key, unsigned capacity)
{
	const struct channel *channel = SSL_get_app_data(tls);

	(void)identity;
	if (capacity < sizeof(channel->key))
		return 0;
	memcpy(key, channel->key, sizeof(channel->key));
	return sizeof(channel->key);
}

static unsigned offer_key(SSL *tls, const char *hint, char *identity, unsigned identity_capacity,
			  unsigned char *key, unsigned capacity)
{
	snprintf(identity, identity_capacity, KEY_LABEL);
	return give_key(tls, hint, key, capacity);
}

static struct channel *channel_create(int socket, const struct sockaddr_in *peer,
				      struct span secret, bool dials)
{
	struct channel *channel = memory_zalloc(NULL, sizeof(*channel));
	SSL_CTX *context = SSL_CTX_new(TLS_method());

	channel->socket = socket;
	channel->peer = address_to_text(peer);
	set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
	/* A node's heartbeats go unacknowledged when the appliance's host is gone. */
	set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, RPC_SILENCE_NS / NS_PER_MS);
	pthread_mutex_init(&channel->send_lock, NULL);
	pthread_mutex_init(&channel->tls_lock, NULL);
	HMAC(EVP_sha256(), secret.data, (int)secret.size, (const uint8_t *)KEY_LABEL,
	     strlen(KEY_LABEL), channel->key, NULL);

	SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
	SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256");
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
	channel->tls = SSL_new(context);
	SSL_CTX_free(context);
	SSL_set_app_data(channel->tls, channel);
	SSL_set_fd(channel->tls, socket);
	if (dials) {
		/* No certificate is trusted, so only the shared key can end the handshake. */
		SSL_set_verify(channel->tls, SSL_VERIFY_PEER, NULL);
		SSL_set_psk_client_callback(channel->tls, offer_key);
		SSL_set_connect_state(channel->tls);
	} else {
		SSL_set_psk_server_callback(channel->tls, give_key);
		SSL_set_accept_state(channel->tls);
	}
	return channel;
}

struct channel *channel_accept(int listener, struct span secret)
{
	struct sockaddr_in peer = {0};
	int fd = accept4(listener, &peer, &(socklen_t){sizeof(peer)}, SOCK_NONBLOCK | SOCK_CLOEXEC);

	return fd < 0 ? NULL : channel_create(fd, &peer, secret, false);
}

int channel_dial(const struct sockaddr_in *address, struct span secret, struct channel **channel,
		 struct error *err)
{
	int fd = open_socket(err);

	TRY(fd);
	if (connect(fd, address, sizeof(*address)) < 0 && errno != EINPROGRESS) {
		int rc = error_set(err, -ECONNRESET, "%m");

		close(fd);
		return rc;
	}
	*channel = channel_create(fd, address, secret, true);
	return 0;
}

void channel_free(struct channel *channel)
{
	SSL_free(channel->tls);
	close(channel->socket);
	pthread_mutex_destroy(&channel->send_lock);
	pthread_mutex_destroy(&channel->tls_lock);
	explicit_bzero(channel->key, sizeof(channel->key));
	memory_free(NULL, channel);
}

const char *channel_peer(const struct channel *channel)
{
	return channel->peer.text;
}

void channel_shutdown(struct channel *channel)
{
	shutdown(channel->socket, SHUT_RDWR);
}

static bool wait_for(const struct channel *channel, short events, uint64_t timeout_ns)
{
	struct pollfd watched = {.fd = channel->socket, .events = events};

	return poll(&watched, 1, (int)(timeout_ns / NS_PER_MS)) != 0;
}

static int word_failure(int kind, struct error *err)
{
	unsigned long code = ERR_peek_error();
	int reason = ERR_GET_REASON(code);

	if (kind == SSL_ERROR_SYSCALL && errno)
		return error_set(err, -ECONNRESET, "%m");
	if (kind != SSL_ERROR_SSL)
		return error_set(err, -ECONNRESET, "the connection was closed");
	/* OpenSSL has answered a wrong key with either alert. */
	if (reason == SSL_R_BINDER_DOES_NOT_VERIFY || reason == SSL_R_TLSV1_ALERT_DECRYPT_ERROR ||
	    reason == SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER)
		return error_set(err, -EACCES, "the two ends do not have the same cluster secret");
	return error_set(err, -EPROTO, "TLS failed: %s",
			 ERR_reason_error_string(code) ?: "no reason given");
}

/* Returns what the TLS call did if that is positive; otherwise 0, with the events to wait for. */
static int attempt(struct channel *channel, enum operation operation, void *bytes, size_t size,
		   short *events, struct error *err)
{
	pthread_mutex_lock(&channel->tls_lock);
	ERR_clear_error();
	errno = 0;

	int rc = operation == OPERATION_READ	? SSL_read(channel->tls, bytes, (int)size)
		 : operation == OPERATION_WRITE ? SSL_write(channel->tls, bytes, (int)size)
						: SSL_do_handshake(channel->tls);
	int kind = SSL_get_error(channel->tls, rc);

	if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) {
		*events = kind == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
		rc = 0;
	} else if (kind != SSL_ERROR_NONE) {
		rc = word_failure(kind, err);
	}
	pthread_mutex_unlock(&channel->tls_lock);
	return rc;
}

int channel_handshake(struct channel *channel, struct error *err)
{
	uint64_t deadline_ns = clock_now_ns() + HANDSHAKE_NS;
	short events = 0;
	int rc;

	while ((rc = attempt(channel, OPERATION_HANDSHAKE, NULL, 0, &events, err)) == 0) {
		uint64_t now_ns = clock_now_ns();

		if (now_ns >= deadline_ns || !wait_for(channel, events, deadline_ns - now_ns))
			return error_set(err, -ETIMEDOUT, "the handshake got no answer");
	}
	return MIN(rc, 0);
}

static int transfer(struct channel *channel, enum operation operation, const void *bytes,
		    size_t size, struct error *err)
{
	for (size_t done = 0; done < size;) {
		short events = 0;
		/* In slices, so that a large write leaves the reader its turns. */
		int rc = attempt(channel, operation, (uint8_t *)bytes + done,
				 MIN(size - done, 256 * KIB), &events, err);

		if (rc == 0 && !wait_for(channel, events, RPC_SILENCE_NS))
			rc = error_set(err, -ETIMEDOUT, "it was silent for %" PRIu64 " seconds",
				       RPC_SILENCE_NS / NS_PER_S);
		TRY(rc);
		done += (size_t)rc;
	}
	return 0;
}

static int check_sizes(size_t message_size, size_t payload_size, struct error *err)
{
	if (message_size > RPC_MESSAGE_SIZE_MAX || payload_size > RPC_PAYLOAD_SIZE_MAX)
		return error_set(err, -E2BIG, "a control message of %zu bytes is too large",
				 message_size + payload_size);
	return 0;
}

int channel_send(struct channel *channel, const Rpc__Message *message, struct span payload,
		 struct error *err)
{
	size_t size = rpc__message__get_packed_size(message);
	struct envelope envelope = {RPC_VERSION, (uint32_t)size, (uint32_t)payload.size};
	struct buffer head = {0};

	TRY(check_sizes(size, payload.size, err));
	buffer_append(&head, &envelope, sizeof(envelope));
	rpc__message__pack(message, buffer_extend(&head, size));
	if (payload.size <= 16 * KIB) { /* one packet wakes the peer once */
		buffer_append(&head, payload.data, payload.size);
		payload.size = 0;
	}

	pthread_mutex_lock(&channel->send_lock);
	int rc = transfer(channel, OPERATION_WRITE, head.data, head.size, err);

	if (rc == 0)
		rc = transfer(channel, OPERATION_WRITE, payload.data, payload.size, err);
	if (rc < 0)
		channel_shutdown(channel);
	pthread_mutex_unlock(&channel->send_lock);
	buffer_free(&head);
	return rc;
}

bool channel_readable(struct channel *channel, int interrupt, uint64_t timeout_ns)
{
	struct pollfd watched[] = {{channel->socket, POLLIN}, {interrupt, POLLIN}};

	pthread_mutex_lock(&channel->tls_lock);
	bool buffered = SSL_has_pending(channel->tls);

	pthread_mutex_unlock(&channel->tls_lock);
	return buffered || (poll(watched, COUNT_OF(watched), (int)(timeout_ns / NS_PER_MS)) > 0 &&
			    watched[0].revents);
}

static int receive_bytes(struct channel *channel, struct buffer *buffer, size_t size,
			 struct error *err)
{
	return size ? transfer(channel, OPERATION_READ, buffer_extend(buffer, size), size, err) : 0;
}

static int receive_parts(struct channel *channel, struct buffer *packed, struct delivery *delivery,
			 struct error *err)
{
	struct envelope envelope = {0};

	TRY(transfer(channel, OPERATION_READ, &envelope, sizeof(envelope), err));
	if (envelope.version != RPC_VERSION)
		return error_set(err, -EPROTO,
				 "the peer speaks version %u of the control protocol, and this "
				 "program version %u",
				 envelope.version, RPC_VERSION);
	TRY(check_sizes(envelope.message_size, envelope.payload_size, err));
	TRY(receive_bytes(channel, packed, envelope.message_size, err));
	delivery->message = rpc__message__unpack(NULL, packed->size, packed->data);
	if (!delivery->message)
		return error_set(err, -EBADMSG, "a control message is malformed");
	return receive_bytes(channel, &delivery->payload, envelope.payload_size, err);
}

int channel_receive(struct channel *channel, struct budget *budget, struct delivery *delivery,
		    struct error *err)
{
	struct buffer packed = {0};

	*delivery = (struct delivery){.payload.budget = budget};

	int rc = receive_parts(channel, &packed, delivery, err);

	buffer_free(&packed);
	if (rc < 0) {
		delivery_free(delivery);
		channel_shutdown(channel);
	}
	return rc;
}
