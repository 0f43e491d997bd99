/* An object that is being written. One thread at a time uses an upload. */
#pragma once

#include "storage/s3/client.h"

/* S3 wants at least 5 MiB in every part but the last. */
#define UPLOAD_PART_SIZE (8 * MIB)

struct upload;

/* Up to three parts wait in files in `folder`, which have no names. It and the client and job
 * outlive the upload. */
struct upload *upload_create(struct s3 *s3, struct job *job, const char *name, const char *folder);
/* What the bucket has of an unfinished one is left to collection. */
void upload_destroy(struct upload *upload);

/* The failure of a part is reported by a later call. */
WEIR_MUST_CHECK int upload_append(struct upload *upload, struct span bytes, struct error *err);
/* The object exists, whole, once this has succeeded. */
WEIR_MUST_CHECK int upload_finish(struct upload *upload, struct error *err);
