/* Decides what the config files of a local cluster say. */
#include "tools/cli/cluster_folder.h"

#include <unistd.h>

#include "tools/cli/cluster_files.h"
#include "tools/cli/cluster_process.h"
#include "tools/cli/cluster_store.h"
#include "weir/control/catalog/leadership.h"
#include "weir/storage/io/file.h"

#define DEFAULT_NODES 4
#define CATALOG_URL_FILE "catalog_url"

bool cluster_folder_exists(const char *folder)
{
	return cluster_has_config(folder, APPLIANCE_NAME);
}

static char *member_name(unsigned number)
{
	return number ? g_strdup_printf("node%u", number) : g_strdup(APPLIANCE_NAME);
}

unsigned cluster_folder_node_count(const char *folder)
{
	for (unsigned count = 0;; count++) {
		g_autofree char *name = member_name(count + 1);

		if (!cluster_has_config(folder, name))
			return count;
	}
}

char **cluster_folder_members(const char *folder)
{
	unsigned nodes = cluster_folder_node_count(folder);
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();

	for (unsigned number = 0; number <= nodes; number++) {
		g_autofree char *name = member_name(number);

		g_strv_builder_add(names, name);
	}
	if (cluster_has_config(folder, STANDBY_NAME))
		g_strv_builder_add(names, STANDBY_NAME);
	return g_strv_builder_end(names);
}

static void set_address(GKeyFile *file, const char *section, const char *name, uint16_t port)
{
	g_autofree char *text = g_strdup_printf(LOOPBACK ":%u", port);

	g_key_file_set_value(file, section, name, text);
}

static void set_memory_limit(GKeyFile *file, size_t limit)
{
	g_autofree char *text =
		limit % MIB ? g_strdup_printf("%zu", limit) : g_strdup_printf("%zuM", limit / MIB);

	g_key_file_set_value(file, "resources", "memory_limit", text);
}

static void set_link(GKeyFile *file, const char *kind, unsigned number)
{
	g_key_file_remove_group(file, "link", NULL);
	g_key_file_set_value(file, "link", "kind", kind);
	if (strcmp(kind, link_kind_name(LINK_UDP)) == 0) {
		set_address(file, "link", "address", 0);
		g_key_file_set_integer(file, "link", "mtu", LINK_MTU_MAX);
		if (!number) /* loopback has no switch */
			g_key_file_set_value(file, "link", "switch_buffer", "8M");
		return;
	}
	g_key_file_set_value(file, "link", "folder", "link");
	if (number)
		g_key_file_set_uint64(file, "link", "port", number - 1);
}

static int set_catalog(const char *folder, GKeyFile *file, const char *url, struct error *err)
{
	g_autofree char *path = g_build_filename(folder, CATALOG_URL_FILE, NULL);

	g_key_file_set_value(file, "cluster", "catalog_url_file", CATALOG_URL_FILE);
	return file_replace(path, url, err);
}

static GKeyFile *new_config(const char *name, const char *control)
{
	GKeyFile *file = g_key_file_new();

	g_key_file_set_value(file, "cluster", "appliance", control);
	g_key_file_set_value(file, "cluster", "secret_file", "secret");
	g_key_file_set_value(file, "storage", "folder", name);
	return file;
}

/* The members share the machine, so between them they take three quarters of its memory. */
static size_t default_memory_limit(unsigned nodes)
{
	size_t total = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);

	return MAX(total / 4 * 3 / (nodes + 1) / MIB, 256) * MIB;
}

/* It differs from the appliance only in its folder and its ports. */
static int create_standby(const char *folder, struct error *err)
{
	g_autoptr(GKeyFile) file = g_key_file_new();

	TRY(cluster_load_config(folder, APPLIANCE_NAME, file, err));
	set_address(file, "cluster", "appliance", cluster_free_port(26000));
	g_key_file_set_value(file, "storage", "folder", STANDBY_NAME);
	set_address(file, "clients", "listen", cluster_free_port(20000));
	set_address(file, "status", "listen", cluster_free_port(14000));
	return cluster_save_config(folder, STANDBY_NAME, file, err);
}

static int create_appliance(const char *folder, const struct cluster_wishes *wishes,
			    struct error *err)
{
	g_autofree char *control = g_strdup_printf(LOOPBACK ":%u", cluster_free_port(26000));
	g_autoptr(GKeyFile) file = new_config(APPLIANCE_NAME, control);

	TRY(cluster_make_secret(folder, "secret", 32, err));
	TRY(cluster_make_secret(folder, "password", 16, err));
	set_memory_limit(file, wishes->memory_limit ?: default_memory_limit(wishes->nodes));
	set_link(file, wishes->link ?: link_kind_name(LINK_MEMIF), 0);
	set_address(file, "clients", "listen", wishes->port ?: cluster_free_port(20000));
	g_key_file_set_value(file, "clients", "password_file", "password");
	set_address(file, "status", "listen", cluster_free_port(14000));
	if (wishes->store)
		cluster_store_set(file, &wishes->chosen_store);
	if (wishes->catalog)
		TRY(set_catalog(folder, file, wishes->catalog, err));
	TRY(cluster_save_config(folder, APPLIANCE_NAME, file, err));
	return wishes->standby ? create_standby(folder, err) : 0;
}

static int create_node(const char *folder, unsigned number, const struct config *appliance,
		       struct error *err)
{
	g_autofree char *name = member_name(number);
	g_autoptr(GString) control = g_string_new(NULL);

	TRY(cluster_list_addresses(folder, false, control, err));

	g_autoptr(GKeyFile) file = new_config(name, control->str);

	g_key_file_set_value(file, "cluster", "name", name);
	if (appliance->resources.memory_limit)
		set_memory_limit(file, appliance->resources.memory_limit);
	set_link(file, link_kind_name(appliance->link.kind), number);
	cluster_store_set(file, &appliance->store);
	return cluster_save_config(folder, name, file, err);
}

static int change_member(const char *folder, const char *name, unsigned place,
			 const struct cluster_wishes *changes, struct error *err)
{
	g_autoptr(GKeyFile) file = g_key_file_new();
	g_autoptr(GString) control = g_string_new(NULL);
	bool is_node = member_is_node(name);

	TRY(cluster_load_config(folder, name, file, err));
	if (changes->link)
		set_link(file, changes->link, is_node ? place : 0);
	if (changes->memory_limit)
		set_memory_limit(file, changes->memory_limit);
	if (changes->port && place == 0)
		set_address(file, "clients", "listen", changes->port);
	if (changes->store)
		cluster_store_set(file, &changes->chosen_store);
	if (changes->catalog && !is_node)
		TRY(set_catalog(folder, file, changes->catalog, err));
	if (changes->standby && is_node) {
		TRY(cluster_list_addresses(folder, false, control, err));
		g_key_file_set_value(file, "cluster", "appliance", control->str);
	}
	return cluster_save_config(folder, name, file, err);
}

static int change_settings(const char *folder, const struct config *appliance,
			   struct cluster_wishes changes, struct error *err)
{
	g_auto(GStrv) names = cluster_folder_members(folder);

	if (g_strcmp0(changes.link, link_kind_name(appliance->link.kind)) == 0)
		changes.link = NULL;
	if (changes.memory_limit == appliance->resources.memory_limit)
		changes.memory_limit = 0;
	if (changes.port == appliance->clients.port)
		changes.port = 0;
	if (g_strcmp0(changes.catalog, appliance->catalog_url.data) == 0)
		changes.catalog = NULL;
	if (cluster_store_is_same(&changes.chosen_store, &appliance->store))
		changes.store = NULL;
	changes.standby &= !cluster_has_config(folder, STANDBY_NAME);
	if (!changes.link && !changes.memory_limit && !changes.port && !changes.catalog &&
	    !changes.store && !changes.standby)
		return 0;
	for (char **name = names; *name; name++)
		if (member_is_running(folder, *name))
			return error_set(err, -EBUSY,
					 "the cluster is running with other settings: run `weir "
					 "cluster down` first");
	if (changes.standby) {
		TRY(create_standby(folder, err));
		g_strfreev(names);
		names = cluster_folder_members(folder);
	}
	/* The appliance's comes last, so that a run that is cut short can be repeated. */
	for (unsigned place = g_strv_length(names); place--;)
		TRY(change_member(folder, names[place], place, &changes, err));
	return 0;
}

/* Comes before anything is written, so that a wrong URL is not remembered. */
static int check_catalog(const char *folder, const struct config *appliance,
			 const struct cluster_wishes *wishes, struct error *err)
{
	g_autofree char *new_folder = g_build_filename(folder, APPLIANCE_NAME, NULL);
	const char *url = wishes->catalog ?: appliance->catalog_url.data;
	struct leadership *leadership;

	if (!url)
		return wishes->standby ? error_set(err, -EINVAL, "a standby needs --catalog") : 0;
	TRY(leadership_open(url, appliance->folder ?: new_folder, "", &leadership, err));

	int is_used = leadership_inspect(leadership, err);

	leadership_close(leadership);
	if (is_used > 0 && !appliance->folder)
		return error_set(
			err, -EEXIST,
			"that database holds another cluster's catalog: give an empty one");
	return MIN(is_used, 0);
}

static int check_node_count(unsigned wished, unsigned present, const char *link, struct error *err)
{
	if (wished < present)
		return error_set(err, -EINVAL,
				 "the cluster has %u nodes, which may hold data, and cannot shrink",
				 present);
	if (wished > LINK_MEMIF_PORTS_MAX && strcmp(link, link_kind_name(LINK_MEMIF)) == 0)
		return error_set(err, -E2BIG, "memif joins at most %d nodes: use --link udp",
				 LINK_MEMIF_PORTS_MAX);
	return 0;
}

static int prepare(const char *folder, struct cluster_wishes wishes, struct config *appliance,
		   struct error *err)
{
	unsigned present = cluster_folder_node_count(folder);
	bool exists = cluster_folder_exists(folder);

	wishes.nodes = wishes.nodes ?: present ?: DEFAULT_NODES;
	if (exists)
		TRY(cluster_read_appliance(folder, APPLIANCE_NAME, appliance, err));
	TRY(check_node_count(wishes.nodes, present,
			     wishes.link ?: link_kind_name(appliance->link.kind), err));
	if (wishes.store)
		TRY(cluster_store_choose(wishes.store, &appliance->store, &appliance->arena,
					 &wishes.chosen_store, err));
	TRY(check_catalog(folder, appliance, &wishes, err));
	TRY(exists ? change_settings(folder, appliance, wishes, err)
		   : create_appliance(folder, &wishes, err));
	TRY(cluster_read_appliance(folder, APPLIANCE_NAME, appliance, err));
	for (unsigned number = present + 1; number <= wishes.nodes; number++)
		TRY(create_node(folder, number, appliance, err));
	return 0;
}

int cluster_folder_prepare(const char *folder, const struct cluster_wishes *wishes,
			   struct error *err)
{
	struct config appliance = {.link.kind = LINK_MEMIF};
	int rc = prepare(folder, *wishes, &appliance, err);

	config_free(&appliance);
	return rc;
}

int cluster_folder_url(const char *folder, char **url, struct error *err)
{
	g_autoptr(GString) hosts = g_string_new(NULL);
	struct config config = {0};

	TRY(cluster_list_addresses(folder, true, hosts, err));

	int rc = cluster_read_appliance(folder, APPLIANCE_NAME, &config, err);

	if (rc == 0) {
		g_autofree char *user = g_uri_escape_string(config.user, NULL, false);
		g_autofree char *password = g_uri_escape_string(config.password.data, NULL, false);

		/* Without a timeout, libpq would wait for ever on a leader that is paused. */
		*url = g_strdup_printf(
			"postgresql://%s:%s@%s/weir%s", user, password, hosts->str,
			cluster_has_config(folder, STANDBY_NAME) ? "?connect_timeout=3" : "");
	}
	config_free(&config);
	return rc;
}

char *cluster_folder_status_url(const char *folder)
{
	struct config config = {0};
	struct error err;
	char *url = NULL;

	if (cluster_read_appliance(folder, APPLIANCE_NAME, &config, &err) == 0 &&
	    g_strcmp0(config.status.host, LOOPBACK) == 0)
		url = g_strdup_printf("http://" LOOPBACK ":%u/", config.status.port);
	config_free(&config);
	return url;
}
