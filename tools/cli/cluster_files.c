#include "tools/cli/cluster_files.h"

#include <sys/random.h>
#include <unistd.h>

#include "tools/cli/cluster_process.h"
#include "weir/storage/io/file.h"

static char *config_path(const char *folder, const char *name)
{
	return g_strdup_printf("%s/%s.conf", folder, name);
}

bool cluster_has_config(const char *folder, const char *name)
{
	g_autofree char *path = config_path(folder, name);

	return access(path, F_OK) == 0;
}

int cluster_make_secret(const char *folder, const char *name, size_t size, struct error *err)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	uint8_t bytes[32];

	if (access(path, F_OK) == 0)
		return 0;
	if (getentropy(bytes, size) < 0)
		return error_set(err, -errno, "cannot draw a secret: %m");
	for (size_t i = 0; i < size; i++)
		g_string_append_printf(text, "%02x", bytes[i]);
	return file_replace(path, g_string_append_c(text, '\n')->str, err);
}

/* The socket stays until this command ends, so that no other chooses the port before the appliance
 * listens there. SO_REUSEADDR lets the appliance in. */
static bool reserve_port(uint16_t port)
{
	struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (bind(fd, &address, sizeof(address)) < 0) {
		close(fd);
		return false;
	}
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){true}, sizeof(int));
	return true;
}

/* The port must still be free after a restart, so it lies below those that the kernel hands out.
 * If none is found, the appliance says why it cannot listen. */
uint16_t cluster_free_port(uint16_t first)
{
	/* A cluster's ports rise together. One that has just stopped is then spared, since its
	 * closed connections keep the first of them for a minute. */
	static unsigned offset;
	uint16_t port;
	int tries = 100;

	offset = offset ?: g_random_int() / 2;
	do
		port = (uint16_t)(first + ++offset % 6000);
	while (!reserve_port(port) && --tries);
	return port;
}

int cluster_load_config(const char *folder, const char *name, GKeyFile *file, struct error *err)
{
	g_autofree char *path = config_path(folder, name);
	g_autoptr(GError) failure = NULL;

	if (!g_key_file_load_from_file(file, path, G_KEY_FILE_KEEP_COMMENTS, &failure))
		return error_set(err, -EINVAL, "%s: %s", path, failure->message);
	return 0;
}

int cluster_read_appliance(const char *folder, const char *name, struct config *config,
			   struct error *err)
{
	g_autofree char *path = config_path(folder, name);

	config_free(config);
	return config_read(path, ROLE_APPLIANCE, config, err);
}

int cluster_list_addresses(const char *folder, bool for_clients, GString *list, struct error *err)
{
	static const char *const names[] = {APPLIANCE_NAME, STANDBY_NAME};
	struct config config = {0};
	int rc = 0;

	for (size_t i = 0; i < COUNT_OF(names) && cluster_has_config(folder, names[i]); i++) {
		rc = cluster_read_appliance(folder, names[i], &config, err);
		if (rc < 0)
			break;

		struct host_and_port address =
			for_clients
				? config.clients
				: (struct host_and_port){
					  LOOPBACK, ntohs(config.appliances.addresses->sin_port)};

		g_string_append_printf(list, strchr(address.host, ':') ? "%s[%s]:%u" : "%s%s:%u",
				       i ? "," : "", address.host, address.port);
	}
	config_free(&config);
	return rc;
}

int cluster_save_config(const char *folder, const char *name, GKeyFile *file, struct error *err)
{
	g_autofree char *path = config_path(folder, name);
	g_autofree char *text = g_key_file_to_data(file, NULL, NULL);

	return file_replace(path, text, err);
}
