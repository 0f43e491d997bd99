#include "control/server/scram.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdlib.h>

#include "control/server/tls.h"
#include "weir/storage/base/arena.h"

#define MECHANISM "SCRAM-SHA-256"
#define BOUND_MECHANISM MECHANISM "-PLUS"
#define NONCE_SIZE 18

enum authentication_code {
	AUTHENTICATION_OK = 0,
	AUTHENTICATION_SASL = 10,
	AUTHENTICATION_SASL_CONTINUE = 11,
	AUTHENTICATION_SASL_FINAL = 12,
};

struct exchange {
	struct wire *wire;
	struct arena arena;
	struct scram_verifier verifier;
	bool user_exists;
	struct buffer end_point;  /* empty if the channel cannot be bound */
	const char *final_prefix; /* what the client's last message must start with */
	struct buffer transcript; /* the RFC's AuthMessage */
};

static int malformed(const char *cause, struct error *err)
{
	return error_set(err, -EPROTO, "malformed SCRAM message: %s", cause);
}

static const char *base64(struct exchange *exchange, const void *bytes, size_t size)
{
	g_autofree char *text = g_base64_encode(bytes, size);

	return arena_printf(&exchange->arena, "%s", text);
}

static void sign(const uint8_t *key, const void *bytes, size_t size, uint8_t *signature)
{
	HMAC(EVP_sha256(), key, SCRAM_KEY_SIZE, bytes, size, signature, NULL);
}

static void send_step(struct wire *wire, enum authentication_code code, const void *bytes,
		      size_t size)
{
	wire_begin(wire, 'R');
	wire_put_int32(wire, code);
	buffer_append(&wire->out, bytes, size);
	wire_end(wire);
}

static int read_step(struct wire *wire, struct message *message, struct error *err)
{
	char type;

	wire_flush(wire);
	TRY(wire_read_header(wire, &type, err));
	if (type != 'p')
		return wire_refuse_type(wire, type, err);
	return wire_read_body(wire, LOGIN_MESSAGE_SIZE_MAX, message, err);
}

static int take_text(struct exchange *exchange, struct message *message, size_t size, char **text,
		     struct error *err)
{
	struct span bytes = message_bytes(message, size);

	TRY(message_end(message, err));
	*text = arena_printf(&exchange->arena, "%.*s", (int)bytes.size, (const char *)bytes.data);
	return strlen(*text) == size ? 0 : malformed("it holds a NUL byte", err);
}

/* Finds the header that the client's first message must start with. */
static int expected_header(const struct exchange *exchange, const char *mechanism,
			   const char *first, const char **header, struct error *err)
{
	bool can_bind = exchange->end_point.size > 0;

	if (can_bind && strcmp(mechanism, BOUND_MECHANISM) == 0)
		*header = "p=tls-server-end-point,,";
	else if (strcmp(mechanism, MECHANISM) != 0)
		return error_set(err, -EPROTO, "the client chose a SASL mechanism not on offer");
	else if (can_bind && *first == 'y')
		return error_sql(err, "28000",
				 "the offer of channel binding did not reach the client");
	else
		*header = *first == 'y' ? "y,," : "n,,";
	return g_str_has_prefix(first, *header) ? 0 : malformed("its header is wrong", err);
}

/* Answers the client's first message, "n=USER,r=NONCE" after its header. The user that counts is
 * the startup message's. */
static int challenge(struct exchange *exchange, const char *header, const char *first,
		     struct error *err)
{
	const struct scram_verifier *verifier = &exchange->verifier;
	const char *attribute = strchr(first, ',');
	uint8_t random[NONCE_SIZE];

	if (!g_str_has_prefix(first, "n=") || !attribute || !g_str_has_prefix(attribute, ",r="))
		return malformed("it lacks a user or a nonce", err);
	arc4random_buf(random, sizeof(random));
	attribute++;

	const char *nonce = arena_printf(&exchange->arena, "%.*s%s", (int)strcspn(attribute, ","),
					 attribute, base64(exchange, random, sizeof(random)));
	const char *answer = arena_printf(&exchange->arena, "%s,s=%s,i=%u", nonce,
					  base64(exchange, verifier->salt, verifier->salt_size),
					  verifier->iterations);
	struct buffer binding = {0};

	buffer_append(&binding, header, strlen(header));
	if (*header == 'p')
		buffer_append(&binding, exchange->end_point.data, exchange->end_point.size);
	exchange->final_prefix = arena_printf(&exchange->arena, "c=%s,%s,",
					      base64(exchange, binding.data, binding.size), nonce);
	buffer_free(&binding);
	buffer_printf(&exchange->transcript, "%s,%s,", first, answer);
	send_step(exchange->wire, AUTHENTICATION_SASL_CONTINUE, answer, strlen(answer));
	return 0;
}

static int open_exchange(struct exchange *exchange, struct error *err)
{
	static const char offer[] = BOUND_MECHANISM "\0" MECHANISM "\0";
	size_t skipped = exchange->end_point.size ? 0 : sizeof(BOUND_MECHANISM);
	struct message message = {0};
	const char *header;
	char *first;

	send_step(exchange->wire, AUTHENTICATION_SASL, offer + skipped, sizeof(offer) - skipped);
	TRY(read_step(exchange->wire, &message, err));

	const char *mechanism = message_string(&message);

	TRY(take_text(exchange, &message, message_int32(&message), &first, err));
	TRY(expected_header(exchange, mechanism, first, &header, err));
	return challenge(exchange, header, first + strlen(header), err);
}

static bool proof_holds(const struct exchange *exchange, const uint8_t *proof)
{
	const uint8_t *stored_key = exchange->verifier.stored_key;
	uint8_t client_key[SCRAM_KEY_SIZE];
	uint8_t hash[SCRAM_KEY_SIZE];

	sign(stored_key, exchange->transcript.data, exchange->transcript.size, client_key);
	for (size_t i = 0; i < SCRAM_KEY_SIZE; i++)
		client_key[i] ^= proof[i];
	SHA256(client_key, sizeof(client_key), hash);
	return CRYPTO_memcmp(hash, stored_key, sizeof(hash)) == 0 && exchange->user_exists;
}

static int close_exchange(struct exchange *exchange, const char *user, struct error *err)
{
	uint8_t signature[SCRAM_KEY_SIZE];
	struct message message = {0};
	size_t proof_size = 0;
	char *final;

	TRY(read_step(exchange->wire, &message, err));
	TRY(take_text(exchange, &message, message.left, &final, err));
	if (!g_str_has_prefix(final, exchange->final_prefix))
		return malformed("its channel binding or nonce does not match", err);

	const char *last = strrchr(final, ',');
	g_autofree uint8_t *proof =
		g_str_has_prefix(last, ",p=") ? g_base64_decode(last + 3, &proof_size) : NULL;

	if (!proof || proof_size != SCRAM_KEY_SIZE)
		return malformed("it lacks a proof", err);
	buffer_append(&exchange->transcript, final, (size_t)(last - final));
	if (!proof_holds(exchange, proof))
		return error_sql(err, "28P01", "password authentication failed for user \"%s\"",
				 user);
	sign(exchange->verifier.server_key, exchange->transcript.data, exchange->transcript.size,
	     signature);

	const char *answer = arena_printf(&exchange->arena, "v=%s",
					  base64(exchange, signature, sizeof(signature)));

	send_step(exchange->wire, AUTHENTICATION_SASL_FINAL, answer, strlen(answer));
	send_step(exchange->wire, AUTHENTICATION_OK, NULL, 0);
	return 0;
}

static int run_exchange(struct exchange *exchange, const struct service *service, const char *user,
			struct error *err)
{
	int found = database_find_verifier(service->database, user, &exchange->verifier, err);

	TRY(found);
	exchange->user_exists = found;
	if (!found) {
		exchange->verifier = (struct scram_verifier){SCRAM_ITERATIONS, SCRAM_SALT_SIZE};
		sign(service->decoy_key, user, strlen(user), exchange->verifier.salt);
	}
	if (exchange->wire->tls)
		tls_end_point(exchange->wire->tls, &exchange->end_point);
	TRY(open_exchange(exchange, err));
	return close_exchange(exchange, user, err);
}

int scram_authenticate(struct connection *connection, const char *user, struct error *err)
{
	struct exchange exchange = {&connection->wire};
	int rc = run_exchange(&exchange, connection->service, user, err);

	arena_free(&exchange.arena);
	buffer_free(&exchange.end_point);
	buffer_free(&exchange.transcript);
	return rc;
}
