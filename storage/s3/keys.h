/* The keys that sign requests. They come from the AWS_* variables, or else from the shared
 * credentials file, and never from the network. */
#pragma once

#include <glib.h>

#include "weir/storage/base/error.h"

struct s3_keys {
	char *id;
	char *secret;
	char *token; /* may be absent */
};

/* The file is read each time, so that temporary keys can be renewed in it. Clear the keys even
 * after a failure. */
WEIR_MUST_CHECK int s3_keys_find(struct s3_keys *keys, struct error *err);
void s3_keys_clear(struct s3_keys *keys);

/* Takes the keys out of what a server has said. */
void s3_keys_hide(const struct s3_keys *keys, GString *text);
