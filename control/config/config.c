/* Reads a daemon's config file, by a table of its settings. */
#include "weir/control/config/config.h"

#include <glib.h>
#include <ini.h>
#include <stdio.h>

#include "control/config/setting.h"

#define LINE_SIZE_MAX 8192

#define BOTH_ROLES (ROLE_APPLIANCE | ROLE_NODE)
#define ON_MEMIF (1 << LINK_MEMIF)
#define ON_DPDK (1 << LINK_DPDK)
#define ALWAYS ((1 << LINK_KIND_COUNT) - 1)
#define ON_NETWORK (ALWAYS & ~ON_MEMIF)
#define NEVER 0

#define FIELD(member, kind) offsetof(struct config, member), setting_##kind

static const struct setting {
	const char *section;
	const char *name;
	const char *example;
	unsigned roles;
	unsigned allowed; /* on these kinds of link */
	unsigned required;
	size_t offset;
	setting_parser *parse;
	uint64_t min;
	uint64_t max;
} settings[] = {
	{"cluster", "appliance", "10.0.0.1:7400", BOTH_ROLES, ALWAYS, ALWAYS,
	 FIELD(appliances, addresses), 1},
	{"cluster", "secret_file", "/etc/weir/secret", BOTH_ROLES, ALWAYS, ALWAYS,
	 FIELD(secret, secret_file), SECRET_SIZE_MIN},
	{"cluster", "name", "node1", ROLE_NODE, ALWAYS, ALWAYS, FIELD(name, node_name)},
	{"cluster", "catalog_url_file", "/etc/weir/catalog_url", ROLE_APPLIANCE, ALWAYS, NEVER,
	 FIELD(catalog_url, url_file)},

	{"storage", "folder", "/var/lib/weir", BOTH_ROLES, ALWAYS, ALWAYS, FIELD(folder, path)},
	{"storage", "spill_folder", "/var/tmp/weir", BOTH_ROLES, ALWAYS, NEVER,
	 FIELD(resources.spill_folder, path)},
	{"storage", "spill_limit", "100G", BOTH_ROLES, ALWAYS, NEVER,
	 FIELD(resources.spill_limit, size), MIB},

	{"store", "url", "s3://bucket/prefix", BOTH_ROLES, ALWAYS, NEVER, FIELD(store.url, string)},
	{"store", "endpoint", "https://s3.example.com", BOTH_ROLES, ALWAYS, NEVER,
	 FIELD(store.endpoint, string)},
	{"store", "region", "eu-west-1", BOTH_ROLES, ALWAYS, NEVER, FIELD(store.region, string)},
	{"store", "timeout", "60", BOTH_ROLES, ALWAYS, NEVER, FIELD(store.timeout_s, number), 1,
	 3600},
	{"store", "cache_size", "100G", ROLE_NODE, ALWAYS, NEVER, FIELD(cache_size, size), MIB},

	{"resources", "memory_limit", "4G", BOTH_ROLES, ALWAYS, NEVER,
	 FIELD(resources.memory_limit, size), MEMBER_MEMORY_MIN},
	{"resources", "threads", "8", BOTH_ROLES, ALWAYS, NEVER, FIELD(resources.threads, number),
	 1, 256},
	{"resources", "cores", "2-5,8", ROLE_APPLIANCE, ALWAYS, NEVER, FIELD(cores, cores)},

	{"link", "kind", "udp", BOTH_ROLES, ALWAYS, ALWAYS, FIELD(link.kind, link_kind)},
	{"link", "address", "10.0.1.1:7401", BOTH_ROLES, ON_NETWORK, ON_DPDK,
	 FIELD(link.address, address)},
	{"link", "device", "0000:3b:00.0", BOTH_ROLES, ON_DPDK, ON_DPDK,
	 FIELD(link.device, string)},
	{"link", "gateway", "10.0.1.254", ROLE_NODE, ON_DPDK, NEVER, FIELD(link.gateway, host)},
	{"link", "mtu", "9000", BOTH_ROLES, ON_NETWORK, NEVER, FIELD(link.mtu, number),
	 LINK_MTU_MIN, LINK_MTU_MAX},
	{"link", "queues", "4", ROLE_APPLIANCE, ON_NETWORK, NEVER, FIELD(link.queues, number), 1,
	 LINK_QUEUES_MAX},
	{"link", "switch_buffer", "512K", ROLE_APPLIANCE, ON_NETWORK, NEVER,
	 FIELD(link.switch_buffer, size), 32 * KIB},
	{"link", "folder", "/run/weir", BOTH_ROLES, ON_MEMIF, ON_MEMIF, FIELD(link.folder, path)},
	{"link", "port", "0", ROLE_NODE, ON_MEMIF, ON_MEMIF, FIELD(link.memif_port, number), 0,
	 LINK_MEMIF_PORTS_MAX - 1},

	{"rebalance", "threshold", "10", ROLE_APPLIANCE, ALWAYS, NEVER,
	 FIELD(rebalance_threshold, number), 3, 10000},
	{"rebalance", "delay", "60", ROLE_APPLIANCE, ALWAYS, NEVER,
	 FIELD(rebalance_delay_s, number), 1, 1000000},
	{"rebalance", "rate", "50M", ROLE_APPLIANCE, ALWAYS, NEVER, FIELD(rebalance_rate, size),
	 64 * KIB},

	{"compaction", "rate", "16M", ROLE_APPLIANCE, ALWAYS, NEVER, FIELD(compaction.rate, size),
	 64 * KIB},
	{"compaction", "delay", "600", ROLE_APPLIANCE, ALWAYS, NEVER,
	 FIELD(compaction.delay_s, number), 1, 1000000},

	{"clients", "listen", "127.0.0.1:5433", ROLE_APPLIANCE, ALWAYS, ALWAYS,
	 FIELD(clients, host_and_port), 1},
	{"clients", "user", "weir", ROLE_APPLIANCE, ALWAYS, NEVER, FIELD(user, string)},
	{"clients", "password_file", "/etc/weir/password", ROLE_APPLIANCE, ALWAYS, ALWAYS,
	 FIELD(password, secret_file), 8},
	{"clients", "tls_certificate_file", "/etc/weir/server.crt", ROLE_APPLIANCE, ALWAYS, NEVER,
	 FIELD(tls_certificate_file, path)},
	{"clients", "tls_key_file", "/etc/weir/server.key", ROLE_APPLIANCE, ALWAYS, NEVER,
	 FIELD(tls_key_file, path)},
	{"clients", "connections", "100", ROLE_APPLIANCE, ALWAYS, NEVER,
	 FIELD(connections_max, number), 1, 10000},

	{"status", "listen", "127.0.0.1:7480", ROLE_APPLIANCE, ALWAYS, NEVER,
	 FIELD(status, host_and_port), 1},
	{"status", "slow_ms", "1000", ROLE_APPLIANCE, ALWAYS, NEVER, FIELD(slow_ms, number), 1,
	 UINT32_MAX},
};

struct reading {
	const char *path;
	const char *folder;
	enum role role;
	struct config *config;
	FILE *file;
	int line;
	int lines[COUNT_OF(settings)]; /* where each setting was given; 0 if it was not */
	int failed_line;
	struct error *err;
};

static const struct setting *find_setting(const char *section, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		if ((!section || strcmp(settings[i].section, section) == 0) &&
		    strcmp(settings[i].name, name) == 0)
			return &settings[i];
	return NULL;
}

/* The role's settings in a section, or with NULL its sections, for g_free(). */
static char *list_known(enum role role, const char *section)
{
	GString *known = g_string_new(NULL);
	const char *last = "";

	for (const struct setting *each = settings; each < settings + COUNT_OF(settings); each++) {
		const char *word = section ? each->name : each->section;

		if (!(each->roles & role) || (section && strcmp(each->section, section) != 0) ||
		    strcmp(word, last) == 0)
			continue;
		g_string_append_printf(known, "%s%s", known->len ? ", " : "", word);
		last = word;
	}
	return g_string_free(known, false);
}

static int refuse_unknown(const struct reading *reading, const char *section, const char *name)
{
	const struct setting *elsewhere = find_setting(NULL, name);
	g_autofree char *names = list_known(reading->role, section);
	g_autofree char *sections = list_known(reading->role, NULL);

	if (elsewhere)
		return error_set(reading->err, -EINVAL, "move it under [%s]", elsewhere->section);
	if (*names)
		return error_set(reading->err, -EINVAL, "there is no such setting: [%s] takes %s",
				 section, names);
	return error_set(reading->err, -EINVAL,
			 "there is no such setting, and no section [%s]: the sections are %s",
			 section, sections);
}

static int apply(struct reading *reading, const char *section, const char *name, const char *text)
{
	const struct setting *setting = find_setting(section, name);
	struct error *err = reading->err;

	if (!setting)
		return refuse_unknown(reading, section, name);

	int *line = &reading->lines[setting - settings];
	struct setting_text value = {text, reading->folder, &reading->config->arena, setting->min,
				     setting->max};

	if (!(setting->roles & reading->role))
		return error_set(err, -EINVAL, "only %s takes this setting: remove it",
				 setting->roles == ROLE_NODE ? "a node" : "the appliance");
	if (*line)
		return error_set(err, -EINVAL, "line %d sets it already: keep one of the two",
				 *line);
	if (!*text)
		return error_set(err, -EINVAL, "it has no value: write one such as %s",
				 setting->example);
	*line = reading->line;
	return setting->parse(&value, (char *)reading->config + setting->offset, err);
}

static int on_setting(void *context, const char *section, const char *name, const char *text)
{
	struct reading *reading = context;

	if (apply(reading, section, name, text) == 0)
		return 1;
	error_prefix(reading->err, "%s:%d: %s", reading->path, reading->line, name);
	reading->failed_line = reading->line;
	return 0;
}

/* Counts the lines for on_setting(), and refuses one that inih would cut short. */
static char *next_line(char *text, int capacity, void *context)
{
	struct reading *reading = context;

	if (!fgets(text, capacity, reading->file))
		return NULL;
	reading->line++;
	if (strchr(text, '\n') || feof(reading->file))
		return text;
	error_word(reading->err, -E2BIG, "%s:%d: the line is not text of under %d bytes",
		   reading->path, reading->line, LINE_SIZE_MAX);
	reading->failed_line = reading->line;
	return NULL;
}

static int parse_file(struct reading *reading)
{
	ini_max_line = LINE_SIZE_MAX;
	ini_allow_multiline = false;
	ini_stop_on_first_error = true;

	int line = ini_parse_stream(next_line, reading, on_setting, reading);

	if (ferror(reading->file))
		return error_set(reading->err, -errno, "cannot read %s: %m", reading->path);
	if (reading->failed_line)
		return -EINVAL;
	if (line)
		return error_set(reading->err, -EINVAL,
				 "%s:%d: write \"name = value\", \"[section]\" or \"# comment\"",
				 reading->path, line);
	return 0;
}

static int check_presence(const struct reading *reading, const struct setting *setting)
{
	enum link_kind kind = reading->config->link.kind;
	int line = reading->lines[setting - settings];

	if (line && !(setting->allowed & 1 << kind))
		return error_set(reading->err, -EINVAL,
				 "%s:%d: %s: a link of the kind %s does not take it: remove it",
				 reading->path, line, setting->name, link_kind_name(kind));
	if (!line && (setting->roles & reading->role) && (setting->required & 1 << kind))
		return error_set(reading->err, -EINVAL,
				 "%s: [%s] lacks a setting: add a line such as \"%s = %s\"",
				 reading->path, setting->section, setting->name, setting->example);
	return 0;
}

static int check_whole(const struct reading *reading)
{
	const struct config *config = reading->config;

	for (size_t i = 0; i < COUNT_OF(settings); i++)
		TRY(check_presence(reading, &settings[i]));
	if (reading->role == ROLE_APPLIANCE && config->appliances.count > 1)
		return error_set(
			reading->err, -EINVAL,
			"%s:%d: appliance: only nodes list several: write this one's own address",
			reading->path,
			reading->lines[find_setting("cluster", "appliance") - settings]);
	if (config->cores.count && config->resources.threads)
		return error_set(reading->err, -EINVAL,
				 "%s:%d: threads: there is one for each of the cores: remove it",
				 reading->path,
				 reading->lines[find_setting("resources", "threads") - settings]);
	return 0;
}

static int complete_store(const struct reading *reading)
{
	struct config *config = reading->config;

	for (size_t i = 0; !config->store.url && i < COUNT_OF(settings); i++)
		if (reading->lines[i] && strcmp(settings[i].section, "store") == 0)
			return error_set(reading->err, -EINVAL,
					 "%s: [store] lacks a setting: add a line such as \"url = "
					 "s3://bucket/prefix\"",
					 reading->path);
	if (!config->store.url ||
	    s3_settings_complete(&config->store, &config->arena, reading->err) == 0)
		return 0;
	error_prefix(reading->err, "%s", reading->path);
	return -EINVAL;
}

int config_read(const char *path, enum role role, struct config *config, struct error *err)
{
	g_autofree char *full_path = g_canonicalize_filename(path, NULL);
	g_autofree char *folder = g_path_get_dirname(full_path);
	struct reading reading = {path, folder, role, config, fopen(path, "re"), .err = err};

	*config = (struct config){.user = "weir",
				  .link.address.sin_family = AF_INET,
				  .slow_ms = 1000,
				  .cache_size = 10 * GIB,
				  .rebalance_threshold = 3,
				  .rebalance_delay_s = 10,
				  .rebalance_rate = 256 * MIB};
	if (!reading.file)
		return error_set(err, -errno, "cannot read %s: %m", path);

	int rc = parse_file(&reading);

	fclose(reading.file);
	TRY(rc);
	TRY(check_whole(&reading));
	TRY(complete_store(&reading));
	config->link.secret = config->secret;
	config->resources.threads = config->cores.count ?: config->resources.threads;
	return 0;
}

void config_free(struct config *config)
{
	arena_free(&config->arena);
}
