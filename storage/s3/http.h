/* Signed HTTP requests over connections that are kept open, through libcurl. Any thread may call
 * these. */
#pragma once

#include "storage/s3/keys.h"
#include "weir/storage/base/memory.h"
#include "weir/storage/io/file.h"

/* A SHA-256 in hexadecimal, with its NUL. */
#define SHA256_TEXT_SIZE 65

struct http_body {
	const void *bytes;
	const struct file *file; /* has them, if `bytes` is absent */
	size_t size;
	char sha256[SHA256_TEXT_SIZE];
};

struct http_request {
	const char *method;
	const char *url; /* percent-encoded, with its query in order of name */
	const char *region;
	const struct s3_keys *keys;
	const char *header; /* one more; may be absent */
	const struct http_body *body;
	size_t response_size_max;
	uint64_t silence_ns; /* the exchange fails if no byte moves for so long */
	/* Asked at least once a second. */
	bool (*is_unwanted)(const void *context);
	const void *context;
};

/* The headers are empty if the response lacks them. */
struct http_response {
	long status;
	char etag[256];
	char content_range[96];
	struct buffer *body; /* the caller's, which is emptied first */
};

struct http;

WEIR_MUST_CHECK int http_open(struct http **http, struct error *err);
void http_close(struct http *http);

/* Succeeds if a whole response came, whatever its status. Fails with -EAGAIN if another try may go
 * better. */
WEIR_MUST_CHECK int http_exchange(struct http *http, const struct http_request *request,
				  struct http_response *response, struct error *err);
