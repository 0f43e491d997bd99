#include "weir/control/coordinator/password.h"

#include <glib.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#define PREFIX "SCRAM-SHA-256$"
/* Users can set verifiers of their own making, which could take hours to check. */
#define CHECKED_ITERATIONS_MAX (16 * SCRAM_ITERATIONS)

/* Returns the size, or 0 unless the text is canonical base64 that fits. */
static size_t decode(const char *text, uint8_t *bytes, size_t capacity)
{
	size_t size;
	g_autofree uint8_t *decoded = g_base64_decode(text, &size);
	g_autofree char *encoded = g_base64_encode(decoded, size);

	if (size == 0 || size > capacity || strcmp(encoded, text) != 0)
		return 0;
	memcpy(bytes, decoded, size);
	return size;
}

bool scram_verifier_parse(const char *text, struct scram_verifier *verifier)
{
	if (!g_str_has_prefix(text, PREFIX))
		return false;

	g_auto(GStrv) parts = g_strsplit_set(text + strlen(PREFIX), "$:", 0);
	guint64 iterations;

	if (g_strv_length(parts) != 4 ||
	    !g_ascii_string_to_unsigned(parts[0], 10, 1, INT_MAX, &iterations, NULL))
		return false;
	verifier->iterations = (unsigned)iterations;
	verifier->salt_size = decode(parts[1], verifier->salt, sizeof(verifier->salt));
	return verifier->salt_size > 0 &&
	       decode(parts[2], verifier->stored_key, SCRAM_KEY_SIZE) == SCRAM_KEY_SIZE &&
	       decode(parts[3], verifier->server_key, SCRAM_KEY_SIZE) == SCRAM_KEY_SIZE;
}

static bool derive_key(const uint8_t *salted, const char *purpose, uint8_t *key)
{
	return HMAC(EVP_sha256(), salted, SCRAM_KEY_SIZE, (const uint8_t *)purpose, strlen(purpose),
		    key, NULL);
}

/* Sets the keys from the salt and the iterations. */
static bool derive(const char *password, struct scram_verifier *verifier)
{
	uint8_t salted[SCRAM_KEY_SIZE];
	uint8_t client_key[SCRAM_KEY_SIZE];

	return PKCS5_PBKDF2_HMAC(password, -1, verifier->salt, (int)verifier->salt_size,
				 (int)verifier->iterations, EVP_sha256(), SCRAM_KEY_SIZE,
				 salted) == 1 &&
	       derive_key(salted, "Client Key", client_key) &&
	       derive_key(salted, "Server Key", verifier->server_key) &&
	       SHA256(client_key, SCRAM_KEY_SIZE, verifier->stored_key);
}

bool scram_verifier_matches(const struct scram_verifier *verifier, const char *password)
{
	struct scram_verifier tried = *verifier;

	return verifier->iterations <= CHECKED_ITERATIONS_MAX && derive(password, &tried) &&
	       CRYPTO_memcmp(tried.stored_key, verifier->stored_key, SCRAM_KEY_SIZE) == 0;
}

/* Clients pass a password through SASLprep, which leaves alone printable text in normal form. */
static bool survives_saslprep(const char *password)
{
	g_autofree char *normal = g_utf8_normalize(password, -1, G_NORMALIZE_NFKC);

	if (g_strcmp0(normal, password) != 0)
		return false;
	for (const char *at = password; *at; at = g_utf8_next_char(at))
		if (*at != ' ' && (!g_unichar_isgraph(g_utf8_get_char(at)) ||
				   g_unichar_iszerowidth(g_utf8_get_char(at))))
			return false;
	return true;
}

int scram_verifier_make(const char *password, char **text, struct error *err)
{
	struct scram_verifier verifier = {SCRAM_ITERATIONS, SCRAM_SALT_SIZE};

	if (scram_verifier_parse(password, &(struct scram_verifier){0})) {
		*text = g_strdup(password);
		return 0;
	}
	if (!*password)
		return error_set(err, -EINVAL, "a password cannot be empty");
	if (!survives_saslprep(password))
		return error_set(err, -ENOTSUP,
				 "this password has characters that clients rewrite; set it with "
				 "psql's \\password instead");
	if (RAND_bytes(verifier.salt, SCRAM_SALT_SIZE) != 1 || !derive(password, &verifier))
		return error_set(err, -ENOTRECOVERABLE, "OpenSSL could not hash the password");

	g_autofree char *salt = g_base64_encode(verifier.salt, SCRAM_SALT_SIZE);
	g_autofree char *stored_key = g_base64_encode(verifier.stored_key, SCRAM_KEY_SIZE);
	g_autofree char *server_key = g_base64_encode(verifier.server_key, SCRAM_KEY_SIZE);

	*text = g_strdup_printf(PREFIX "%d:%s$%s:%s", SCRAM_ITERATIONS, salt, stored_key,
				server_key);
	return 0;
}
