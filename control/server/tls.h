/* The server's TLS settings. */
#pragma once

#include <openssl/types.h>

#include "weir/storage/base/memory.h"

/* Loads PEM files into a context for TLS 1.2 and later, which SSL_CTX_free() frees. */
WEIR_MUST_CHECK int tls_load(const char *certificate_file, const char *key_file, SSL_CTX **context,
			     struct error *err);
/* Appends the certificate's hash for channel binding (RFC 5929, tls-server-end-point), or nothing
 * if its signature has no single hash. */
void tls_end_point(const SSL *tls, struct buffer *hash);
