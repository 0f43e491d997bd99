/* Lists a client's folder, page after page. */
#pragma once

#include "storage/s3/client.h"

/* `upload` is the id of a multipart upload that is still open, or NULL for an object. */
typedef void s3_visit(void *context, const char *name, const char *upload);

WEIR_MUST_CHECK int s3_list_objects(struct s3 *s3, s3_visit *visit, void *context,
				    struct error *err);
WEIR_MUST_CHECK int s3_list_uploads(struct s3 *s3, s3_visit *visit, void *context,
				    struct error *err);
