/* The files in a local cluster's folder, and the ports that they name. `name` is a member's. */
#pragma once

#include <glib.h>

#include "weir/control/config/config.h"

#define LOOPBACK "127.0.0.1"

/* Writes `size` random bytes, at most 32, in hexadecimal, unless the file exists. */
WEIR_MUST_CHECK int cluster_make_secret(const char *folder, const char *name, size_t size,
					struct error *err);
/* One of the 6,000 from `first` on. */
uint16_t cluster_free_port(uint16_t first);

bool cluster_has_config(const char *folder, const char *name);
WEIR_MUST_CHECK int cluster_load_config(const char *folder, const char *name, GKeyFile *file,
					struct error *err);
WEIR_MUST_CHECK int cluster_save_config(const char *folder, const char *name, GKeyFile *file,
					struct error *err);
/* Frees what `config` held before. */
WEIR_MUST_CHECK int cluster_read_appliance(const char *folder, const char *name,
					   struct config *config, struct error *err);
/* Where the appliance and any standby listen, for clients or for nodes, parted by commas. */
WEIR_MUST_CHECK int cluster_list_addresses(const char *folder, bool for_clients, GString *list,
					   struct error *err);
