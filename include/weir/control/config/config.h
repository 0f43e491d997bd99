/* The daemons' config file. */
#pragma once

#include "weir/control/coordinator/database.h"
#include "weir/dataplane/link/link.h"
#include "weir/storage/base/arena.h"
#include "weir/storage/s3/s3.h"

#define NODE_NAME_MAX 63
#define NODE_SEEN_FILE "catalog.seen" /* in a node's folder */
#define SECRET_SIZE_MIN 32
#define MEMBER_MEMORY_MIN (128 * MIB)

enum role {
	ROLE_APPLIANCE = 1,
	ROLE_NODE = 2,
};

struct host_and_port {
	const char *host;
	uint16_t port;
};

struct address_list {
	unsigned count;
	const struct sockaddr_in *addresses;
};

struct core_list {
	unsigned count;
	const unsigned *cores;
};

/* Zero stands for a setting that was left out, unless a default is given here. */
struct config {
	struct arena arena;

	/* Where they listen for nodes. An appliance has only its own. */
	struct address_list appliances;
	struct span secret;
	struct span catalog_url; /* of one in PostgreSQL; it may hold a password */

	const char *name; /* a node's */
	const char *folder;
	struct resource_options resources;
	struct core_list cores; /* the appliance's; if given, there is a thread for each */

	struct link_settings link;

	struct s3_settings store; /* complete, if it has a URL */
	size_t cache_size;	  /* a node's, with a store; 10G */

	unsigned rebalance_threshold; /* in percent over the mean; 3 */
	unsigned rebalance_delay_s;   /* 10 */
	size_t rebalance_rate;	      /* in bytes a second; 256M */
	struct compaction_options compaction;

	struct host_and_port clients;
	const char *tls_certificate_file;
	const char *tls_key_file;
	const char *user; /* "weir" */
	struct span password;
	unsigned connections_max;

	struct host_and_port status;
	unsigned slow_ms; /* 1000 */
};

/* Reads the file and the secrets that it names. An error gives the line and the mend. Relative
 * paths start at the file's folder. Free the config even after a failure. */
WEIR_MUST_CHECK int config_read(const char *path, enum role role, struct config *config,
				struct error *err);
void config_free(struct config *config);

/* Appends a line to `report` for each thing that the host lacks, and returns their number. */
unsigned config_check_host(const struct config *config, struct buffer *report);

/* Reads a file that only its owner may read, less the white space at its end. A NUL follows. */
WEIR_MUST_CHECK int secret_read(const char *path, struct arena *arena, struct span *secret,
				struct error *err);

bool node_name_is_valid(const char *name);
