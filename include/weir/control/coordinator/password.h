/* Passwords are kept only as SCRAM-SHA-256 verifiers (RFC 5802), in PostgreSQL's text form:
 * SCRAM-SHA-256$iterations:salt$stored key:server key. Any thread may call these. */
#pragma once

#include "weir/storage/base/error.h"

#define SCRAM_KEY_SIZE 32
#define SCRAM_SALT_SIZE 16 /* of the verifiers that are made here */
#define SCRAM_ITERATIONS 4096

struct scram_verifier {
	unsigned iterations;
	size_t salt_size;
	uint8_t salt[64];
	uint8_t stored_key[SCRAM_KEY_SIZE];
	uint8_t server_key[SCRAM_KEY_SIZE];
};

bool scram_verifier_parse(const char *text, struct scram_verifier *verifier);
/* Takes milliseconds. */
bool scram_verifier_matches(const struct scram_verifier *verifier, const char *password);
/* Gives text for g_free(). A password that is already a verifier, as psql's \password sends,
 * is kept as it is. */
WEIR_MUST_CHECK int scram_verifier_make(const char *password, char **text, struct error *err);
