#include "tools/cli/options.h"

#include <glib.h>
#include <netdb.h>

#include "tools/cli/cluster_folder.h"
#include "weir/storage/base/size.h"
#include "weir/storage/segment/segment.h"

#define THREADS_MAX 1024

enum {
	KEY_DB = 1000,
	KEY_CONNECT,
	KEY_THREADS,
	KEY_MEMORY_LIMIT,
};

void option_check_resources(const struct argp_state *state, const struct target *target,
			    const struct resource_options *resources)
{
	if (target->url && (resources->threads || resources->memory_limit))
		argp_error(state, "--threads and --memory-limit are for an embedded database; "
				  "a server has limits of its own");
}

size_t option_size(const struct argp_state *state, const char *option, const char *text)
{
	struct error err;
	size_t size = 0;

	if (size_parse(text, &size, &err) < 0)
		argp_error(state, "%s: %s", option, err.message);
	if (size == 0)
		argp_error(state, "%s must be more than 0", option);
	return size;
}

uint64_t option_number(const struct argp_state *state, const char *option, const char *text,
		       uint64_t min, uint64_t max)
{
	guint64 number = 0;

	if (!g_ascii_string_to_unsigned(text, 10, min, max, &number, NULL))
		argp_error(state,
			   "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"",
			   option, min, max, text);
	return number;
}

const char *option_url(const struct argp_state *state, const char *option, char *text)
{
	if (!g_str_has_prefix(text, "postgresql://") && !g_str_has_prefix(text, "postgres://"))
		argp_error(state, "%s takes a URL like postgresql://USER@HOST:PORT/weir", option);

	const char *url = g_intern_string(text);
	char *secret = strchr(strstr(text, "//"), ':');
	char *host = strrchr(text, '@');
	char *parameter = strstr(text, "password=");

	if (secret && host && secret < host)
		memset(secret + 1, '*', (size_t)(host - secret - 1));
	if (parameter)
		memset(parameter, '*', strcspn(parameter, "&"));
	return url;
}

static error_t parse_target(int key, char *argument, struct argp_state *state)
{
	struct target *target = state->input;

	if (key != KEY_DB && key != KEY_CONNECT)
		return ARGP_ERR_UNKNOWN;
	if (target->folder || target->url)
		argp_error(state, "give one --db or one --connect");
	if (key == KEY_CONNECT)
		target->url = option_url(state, "--connect", argument);
	else if (!*argument)
		argp_error(state, "--db needs the name of a folder");
	else if (cluster_folder_exists(argument))
		argp_error(state,
			   "%s is a cluster's folder: use --connect, with the URL that "
			   "`weir cluster up` prints",
			   argument);
	else
		target->folder = argument;
	return 0;
}

const struct argp target_argp = {
	(const struct argp_option[]){
		{"db", KEY_DB, "DIR", 0, "Use the embedded database in DIR, made if missing"},
		{"connect", KEY_CONNECT, "URL", 0, "Use the server at a postgresql:// URL"},
		{0},
	},
	parse_target,
};

static error_t parse_resources(int key, char *argument, struct argp_state *state)
{
	struct resource_options *resources = state->input;

	if (key == KEY_THREADS)
		resources->threads =
			(unsigned)option_number(state, "--threads", argument, 1, THREADS_MAX);
	else if (key == KEY_MEMORY_LIMIT)
		resources->memory_limit = option_size(state, "--memory-limit", argument);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

const struct argp resources_argp = {
	(const struct argp_option[]){
		{"threads", KEY_THREADS, "N", 0, "Embedded: work on N threads (default: all CPUs)"},
		{"memory-limit", KEY_MEMORY_LIMIT, "SIZE", 0,
		 "Embedded: keep resident memory within SIZE, such as 256M or 4G"},
		{0},
	},
	parse_resources,
};

const char *option_table(const struct argp_state *state, char *name)
{
	if (g_ascii_strncasecmp(name, "public.", strlen("public.")) == 0)
		name += strlen("public.");

	size_t size = strlen(name);

	if (size >= 2 && name[0] == '"' && name[size - 1] == '"') {
		name[size - 1] = '\0';
		name++;
	} else if (strpbrk(name, "./\"")) {
		argp_error(state, "\"%s\" is not a table's name: the table comes before the files",
			   name);
	} else {
		for (char *at = name; *at; at++)
			*at = g_ascii_tolower(*at);
	}
	if (!*name || strlen(name) > IDENTIFIER_SIZE_MAX || !g_utf8_validate(name, -1, NULL))
		argp_error(state, "a table's name is 1 to %d bytes of UTF-8", IDENTIFIER_SIZE_MAX);
	return name;
}

struct udp_endpoint option_endpoint(const struct argp_state *state, const char *option,
				    const char *text)
{
	const char *colon = strrchr(text, ':');
	struct udp_endpoint endpoint = {0};
	struct addrinfo *found;

	if (!colon || colon == text) {
		argp_error(state, "%s takes HOST:PORT, such as 127.0.0.1:2055 or [::1]:2055",
			   option);
		return endpoint;
	}

	bool has_brackets = *text == '[' && colon[-1] == ']';
	g_autofree char *host =
		g_strndup(text + has_brackets, (size_t)(colon - text) - 2 * (size_t)has_brackets);

	option_number(state, "a port", colon + 1, 0, UINT16_MAX);

	int rc =
		getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &found);

	if (rc != 0) {
		argp_error(state, "%s: cannot find %s: %s", option, host, gai_strerror(rc));
		return endpoint;
	}
	endpoint = (struct udp_endpoint){text, .size = found->ai_addrlen};
	memcpy(&endpoint.address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return endpoint;
}
