#include "control/server/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

static int file_error(const char *what, const char *file, struct error *err)
{
	unsigned long code = ERR_peek_error();
	const char *reason = ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code))
						    : ERR_reason_error_string(code);

	ERR_clear_error();
	return error_set(err, -EINVAL, "cannot use %s as the TLS %s: %s", file, what,
			 reason ?: "it is not valid");
}

static int load_files(SSL_CTX *context, const char *certificate_file, const char *key_file,
		      struct error *err)
{
	/* An empty pass phrase keeps OpenSSL from asking a daemon's terminal for one. */
	SSL_CTX_set_default_passwd_cb_userdata(context, "");
	if (!SSL_CTX_use_certificate_chain_file(context, certificate_file))
		return file_error("certificate", certificate_file, err);
	if (!SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM) ||
	    !SSL_CTX_check_private_key(context))
		return file_error("key", key_file, err);
	return 0;
}

int tls_load(const char *certificate_file, const char *key_file, SSL_CTX **context,
	     struct error *err)
{
	SSL_CTX *loaded = SSL_CTX_new(TLS_server_method());

	if (!loaded)
		return error_set(err, -EIO, "OpenSSL cannot start");
	SSL_CTX_set_min_proto_version(loaded, TLS1_2_VERSION);
	/* Messages have lengths, so an early end deceives no one. */
	SSL_CTX_set_options(loaded, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET |
					    SSL_OP_IGNORE_UNEXPECTED_EOF);
	SSL_CTX_set_session_cache_mode(loaded, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_num_tickets(loaded, 0);

	int rc = load_files(loaded, certificate_file, key_file, err);

	if (rc < 0)
		SSL_CTX_free(loaded);
	else
		*context = loaded;
	return rc;
}

void tls_end_point(const SSL *tls, struct buffer *hash)
{
	X509 *certificate = SSL_get_certificate(tls);
	int digest = NID_undef;
	unsigned size;

	X509_get_signature_info(certificate, &digest, NULL, NULL, NULL);
	if (digest == NID_md5 || digest == NID_sha1)
		digest = NID_sha256;

	const EVP_MD *method = EVP_get_digestbynid(digest);

	if (method &&
	    X509_digest(certificate, method, buffer_reserve(hash, EVP_MAX_MD_SIZE), &size))
		hash->size += size;
}
