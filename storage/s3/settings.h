/* Where complete settings say that a bucket is. */
#pragma once

#include "weir/storage/s3/s3.h"

/* NULL if the variable is unset or empty. */
const char *aws_variable(const char *name);

/* What follows the bucket in the URL; may be empty. */
const char *s3_settings_prefix(const struct s3_settings *settings);
/* The bucket over HTTP, with no slash at its end. Free it with g_free(). */
char *s3_settings_bucket_url(const struct s3_settings *settings);
