/* The [store] section of a local cluster's config files. Keys are never written there. */
#pragma once

#include <glib.h>

#include "weir/storage/s3/s3.h"

#define STORE_NONE "none"

/* What `--store URL` and the AWS_* variables ask for. The endpoint and the region stay as they are
 * in `present` unless a variable is set. For STORE_NONE, the settings are empty. */
WEIR_MUST_CHECK int cluster_store_choose(const char *url, const struct s3_settings *present,
					 struct arena *arena, struct s3_settings *chosen,
					 struct error *err);
bool cluster_store_is_same(const struct s3_settings *left, const struct s3_settings *right);
/* Keeps the section's other lines, unless there is to be no store. */
void cluster_store_set(GKeyFile *file, const struct s3_settings *store);
