/* A client for one folder of an S3 bucket. Any thread may use it. A request that fails in passing
 * is repeated, with growing pauses, until the timeout or the failure of its job. No message holds a
 * key. */
#pragma once

#include "weir/storage/base/arena.h"
#include "weir/storage/io/store.h"

#define S3_TIMEOUT_DEFAULT_S 20

struct s3_settings {
	const char *url;      /* s3://BUCKET or s3://BUCKET/PREFIX */
	const char *endpoint; /* absent for Amazon's */
	const char *region;
	unsigned timeout_s;
	const char *place; /* once complete: the URL and endpoint, which tell stores apart */
};

/* The endpoint and the region that the AWS_* variables give, if they do. */
struct s3_settings s3_settings_of_environment(void);
/* Checks the settings, spells each in one way, and fills those that are absent from the AWS_*
 * variables or with defaults. */
WEIR_MUST_CHECK int s3_settings_complete(struct s3_settings *settings, struct arena *arena,
					 struct error *err);
/* Fails unless there are keys in the AWS_* variables or in the shared credentials file. */
WEIR_MUST_CHECK int s3_check_keys(struct error *err);

struct s3;

/* Sends nothing. The settings are complete, and outlive the client. */
WEIR_MUST_CHECK int s3_open(const struct s3_settings *settings, const char *folder, struct s3 **s3,
			    struct error *err);
/* Makes every request fail, now and from now on. */
void s3_stop(struct s3 *s3);
/* Takes NULL. */
void s3_close(struct s3 *s3);

/* For small objects. One that is missing fails with -ENOENT. A NUL follows the bytes. */
WEIR_MUST_CHECK int s3_get(struct s3 *s3, struct job *job, const char *name, struct buffer *bytes,
			   struct error *err);
WEIR_MUST_CHECK int s3_put(struct s3 *s3, struct job *job, const char *name, struct span bytes,
			   struct error *err);

/* What a store that reads and writes files needs on its own host. */
struct s3_cache_settings {
	const char *folder;  /* exists; takes only files that have no name */
	uint64_t size;	     /* of the disk */
	size_t memory_limit; /* of the process, which sizes the index and the fetching */
};

/* The resident memory that such a store takes outside any budget, at most. */
size_t s3_store_resident_bytes(const struct s3_cache_settings *cache);
/* The client's folder as a store. With no cache it can only list and remove, and cannot fail. The
 * client outlives it. */
WEIR_MUST_CHECK int s3_store_open(struct s3 *s3, const struct s3_cache_settings *cache,
				  struct store **store, struct error *err);
