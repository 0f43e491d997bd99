/* The folder of a local cluster. It holds a config file for each member, such as a real host has,
 * and those files are all that it remembers: edits to them last. */
#pragma once

#include "weir/storage/s3/s3.h"

/* Zero keeps what the folder has, or takes the default in a new one. */
struct cluster_wishes {
	unsigned nodes;
	const char *link; /* "memif" or "udp" */
	size_t memory_limit;
	uint16_t port;
	const char *catalog; /* a URL */
	bool standby;
	const char *store; /* a URL, or "none" */
	struct s3_settings
		chosen_store; /* what that comes to, for cluster_folder_prepare() alone */
};

bool cluster_folder_exists(const char *folder);
unsigned cluster_folder_node_count(const char *folder);
/* The members' names: the appliance, the nodes, and any standby. Free them with g_strfreev(). */
char **cluster_folder_members(const char *folder);

/* Writes what is missing. A setting can change only while no member runs. */
WEIR_MUST_CHECK int cluster_folder_prepare(const char *folder, const struct cluster_wishes *wishes,
					   struct error *err);
/* Where clients connect, with the password. Free it with g_free(). */
WEIR_MUST_CHECK int cluster_folder_url(const char *folder, char **url, struct error *err);
/* For g_free(); NULL unless the status page is on 127.0.0.1. */
char *cluster_folder_status_url(const char *folder);
