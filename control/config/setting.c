/* Parses the values of a config file. */
#include "control/config/setting.h"

#include <glib.h>
#include <netdb.h>
#include <sched.h>
#include <sys/stat.h>

#include "weir/storage/base/size.h"

#define SECRET_SIZE_MAX 4096

int secret_read(const char *path, struct arena *arena, struct span *secret, struct error *err)
{
	g_autoptr(GError) failure = NULL;
	g_autofree char *text = NULL;
	struct stat status;
	size_t size;

	if (stat(path, &status) < 0)
		return error_set(err, -errno, "cannot read %s: %m", path);
	if (!S_ISREG(status.st_mode) || status.st_size > SECRET_SIZE_MAX)
		return error_set(err, -EINVAL, "%s must be a file of at most %d bytes", path,
				 SECRET_SIZE_MAX);
	if (status.st_mode & (S_IRWXG | S_IRWXO))
		return error_set(err, -EACCES, "%s is open to other users: run chmod 600 on it",
				 path);
	if (!g_file_get_contents(path, &text, &size, &failure))
		return error_set(err, -EIO, "%s", failure->message);
	while (size && g_ascii_isspace(text[size - 1]))
		text[--size] = 0;
	*secret = (struct span){arena_copy(arena, text, size + 1), size};
	return 0;
}

bool node_name_is_valid(const char *name)
{
	size_t length = strlen(name);

	return length && length <= NODE_NAME_MAX &&
	       strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-") == length;
}

int setting_string(const struct setting_text *value, void *field, struct error *err)
{
	(void)err;
	*(const char **)field = arena_printf(value->arena, "%s", value->text);
	return 0;
}

int setting_node_name(const struct setting_text *value, void *field, struct error *err)
{
	if (!node_name_is_valid(value->text))
		return error_set(err, -EINVAL,
				 "write up to %d letters, digits, dots, dashes and underscores",
				 NODE_NAME_MAX);
	return setting_string(value, field, err);
}

static const char *full_path(const struct setting_text *value)
{
	g_autofree char *path = g_canonicalize_filename(value->text, value->folder);

	return arena_printf(value->arena, "%s", path);
}

int setting_path(const struct setting_text *value, void *field, struct error *err)
{
	(void)err;
	*(const char **)field = full_path(value);
	return 0;
}

int setting_secret_file(const struct setting_text *value, void *field, struct error *err)
{
	struct span *secret = field;
	const char *path = full_path(value);

	TRY(secret_read(path, value->arena, secret, err));
	if (secret->size < value->min)
		return error_set(err, -EINVAL,
				 "%s holds under %" PRIu64
				 " characters: fill it with the output of "
				 "`openssl rand -hex 32`",
				 path, value->min);
	return 0;
}

static int read_number(const char *text, uint64_t min, uint64_t max, unsigned *number,
		       struct error *err)
{
	guint64 wide;

	if (!g_ascii_string_to_unsigned(text, 10, min, max, &wide, NULL))
		return error_set(err, -EINVAL,
				 "\"%s\" will not do: write a number from %" PRIu64 " to %" PRIu64,
				 text, min, max);
	*number = (unsigned)wide;
	return 0;
}

int setting_number(const struct setting_text *value, void *field, struct error *err)
{
	return read_number(value->text, value->min, value->max, field, err);
}

int setting_size(const struct setting_text *value, void *field, struct error *err)
{
	size_t *size = field;

	TRY(size_parse(value->text, size, err));
	if (*size < value->min) {
		bool large = value->min >= MIB;

		return error_set(err, -EINVAL, "%s is too small: write at least %" PRIu64 "%c",
				 value->text, value->min / (large ? MIB : KIB), large ? 'M' : 'K');
	}
	return 0;
}

static int add_core_range(char *text, cpu_set_t *set, struct error *err)
{
	g_auto(GStrv) ends = g_strsplit(text, "-", 2);
	unsigned first;
	unsigned last;

	TRY(read_number(ends[0] ? g_strstrip(ends[0]) : "", 0, CPU_SETSIZE - 1, &first, err));
	TRY(read_number(g_strstrip(ends[ends[1] ? 1 : 0]), first, CPU_SETSIZE - 1, &last, err));
	for (unsigned core = first; core <= last; core++)
		CPU_SET(core, set);
	return 0;
}

int setting_cores(const struct setting_text *value, void *field, struct error *err)
{
	g_auto(GStrv) ranges = g_strsplit(value->text, ",", 0);
	struct core_list *list = field;
	cpu_set_t set;

	CPU_ZERO(&set);
	for (char **range = ranges; *range; range++)
		TRY(add_core_range(*range, &set, err));

	unsigned *cores = ARENA_NEW(value->arena, unsigned, CPU_COUNT(&set));

	*list = (struct core_list){.cores = cores};
	for (unsigned core = 0; core < CPU_SETSIZE; core++)
		if (CPU_ISSET(core, &set))
			cores[list->count++] = core;
	return 0;
}

int setting_link_kind(const struct setting_text *value, void *field, struct error *err)
{
	return link_kind_parse(value->text, field, err);
}

static int resolve(const char *host, struct in_addr *address, struct error *err)
{
	struct addrinfo *found;
	int rc = getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found);

	if (rc)
		return error_set(err, -EINVAL,
				 "cannot find \"%s\" (%s): write an IPv4 address or a known name",
				 host, gai_strerror(rc));
	*address = ((const struct sockaddr_in *)found->ai_addr)->sin_addr;
	freeaddrinfo(found);
	return 0;
}

int setting_host(const struct setting_text *value, void *field, struct error *err)
{
	return resolve(value->text, field, err);
}

int setting_host_and_port(const struct setting_text *value, void *field, struct error *err)
{
	const char *host = value->text;
	const char *colon = strrchr(host, ':');
	unsigned port;

	if (!colon || colon == host)
		return error_set(err, -EINVAL, "\"%s\" will not do: write HOST:PORT", host);
	TRY(read_number(colon + 1, value->min, UINT16_MAX, &port, err));

	int brackets = host[0] == '[' && colon[-1] == ']';
	int length = (int)(colon - host) - 2 * brackets;

	*(struct host_and_port *)field = (struct host_and_port){
		arena_printf(value->arena, "%.*s", length, host + brackets), (uint16_t)port};
	return 0;
}

int setting_address(const struct setting_text *value, void *field, struct error *err)
{
	struct sockaddr_in *address = field;
	struct host_and_port parts;

	TRY(setting_host_and_port(value, &parts, err));
	*address = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(parts.port)};
	return resolve(parts.host, &address->sin_addr, err);
}

int setting_addresses(const struct setting_text *value, void *field, struct error *err)
{
	g_auto(GStrv) texts = g_strsplit(value->text, ",", 0);
	unsigned count = g_strv_length(texts);
	struct sockaddr_in *addresses = ARENA_NEW(value->arena, struct sockaddr_in, count);
	struct setting_text one = *value;

	for (unsigned i = 0; i < count; i++) {
		one.text = g_strstrip(texts[i]);
		TRY(setting_address(&one, &addresses[i], err));
	}
	*(struct address_list *)field = (struct address_list){count, addresses};
	return 0;
}

int setting_url_file(const struct setting_text *value, void *field, struct error *err)
{
	/* Any other error would repeat the value, and with it the password. */
	if (strstr(value->text, "://"))
		return error_set(err, -EINVAL,
				 "write the path of a private file that holds the URL");
	return secret_read(full_path(value), value->arena, field, err);
}
