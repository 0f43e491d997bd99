/* One call of the S3 API, with its retries. */
#pragma once

#include "storage/s3/http.h"
#include "storage/s3/xml.h"
#include "weir/storage/s3/s3.h"

struct s3 {
	const struct s3_settings *settings;
	struct http *http;
	char *bucket_url;
	char *prefix; /* of every key, with its last slash */
	char *place;  /* s3://BUCKET/PREFIX/FOLDER */
	atomic_bool is_stopped;
	/* The first and the latest failure since a request last went well; 0 if there is none. */
	_Atomic uint64_t failing_since_ns;
	_Atomic uint64_t failed_ns;
	_Atomic uint64_t quiet_until_ns; /* when a failure may next be logged */
};

struct s3_call {
	const char *action; /* for "cannot ACTION the object" */
	const char *method;
	const char *name;  /* absent for a call on the bucket */
	const char *query; /* as s3_query() makes it; may be absent */
	const char *header;
	const struct http_body *body; /* may be absent */
	const char *root;	      /* the XML element that a success consists of, if any */
	bool is_optional;	      /* it is tried only once */
	/* The call ends when this job fails or this flag is set. Either may be absent. */
	struct job *job;
	const atomic_bool *is_abandoned;

	struct http_response response; /* the caller gives its body, or else it is dropped */
	struct xml document;	       /* if there is a root; for the caller to clear */
};

/* Fails with -ENOENT if the object or upload is missing, and with -EBADMSG if a range is. */
WEIR_MUST_CHECK int s3_call(struct s3 *s3, struct s3_call *call, struct error *err);

/* Joins names and values, which end with NULL and are in order of name. A name whose value is NULL
 * is left out. Free it with g_free(). */
char *s3_query(const char *name, ...) G_GNUC_NULL_TERMINATED;

/* Borrows the bytes. */
struct http_body s3_body(struct span bytes);
void sha256_to_text(const uint8_t *digest, char *text);
