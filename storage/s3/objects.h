/* Calls on single objects, besides those of s3.h. */
#pragma once

#include "storage/s3/client.h"

struct s3_object {
	const char *name;
	uint64_t size;
};

/* Replaces the buffer's bytes with a range, which is not empty. Fails with -EBADMSG if the object
 * has another size. With no job, it is tried only once. */
WEIR_MUST_CHECK int s3_read(struct s3 *s3, struct job *job, struct s3_object object,
			    struct store_range range, struct buffer *bytes, struct error *err);
/* Stores a whole object, as s3_put() does. */
WEIR_MUST_CHECK int s3_put_body(struct s3 *s3, struct job *job, const char *name,
				const struct http_body *body, struct error *err);
/* Deletes the object, or if `upload` is given, aborts that. One that is gone is no error. */
WEIR_MUST_CHECK int s3_delete(struct s3 *s3, struct job *job, const char *name, const char *upload,
			      struct error *err);
