#include "tests/support/s3_server.h"

#include <signal.h>
#include <unistd.h>

#define STATUS_NOT_INSTALLED 77

void s3_set_environment(const char *endpoint)
{
	g_auto(GStrv) names = g_listenv();

	for (char **name = names; *name; name++)
		if (g_str_has_prefix(*name, "AWS_"))
			g_unsetenv(*name);
	g_setenv("no_proxy", "*", true);
	g_setenv("AWS_SHARED_CREDENTIALS_FILE", "/nonexistent", true);
	g_setenv("AWS_ACCESS_KEY_ID", TEST_KEY_ID, true);
	g_setenv("AWS_SECRET_ACCESS_KEY", TEST_SECRET, true);
	g_setenv("AWS_ENDPOINT_URL", endpoint, true);
}

/* Returns the server's exit status. */
static int dismantle(struct s3_server *server)
{
	kill(server->process.pid, SIGKILL);

	struct outcome outcome = process_wait(&server->process);
	int status = outcome.status;

	outcome_free(&outcome);
	s3_proxy_stop(server->proxy);
	test_remove_folder(server->folder);
	g_free(server);
	return status;
}

struct s3_server *s3_server_start(void)
{
	struct s3_server *server = g_new(struct s3_server, 1);
	uint16_t port = (uint16_t)test_free_port();
	g_autofree char *port_text = g_strdup_printf("%u", port);

	server->proxy = s3_proxy_start(port);
	server->folder = test_make_folder();
	s3_set_environment(s3_proxy_endpoint(server->proxy));
	server->process =
		process_start(ARGUMENTS("tests/support/minio", server->folder, port_text), "");

	g_autofree char *ready = g_build_filename(server->folder, "ready", NULL);

	for (int tries = 0; tries < 12000 && !process_has_ended(&server->process); tries++) {
		if (access(ready, F_OK) == 0)
			return server;
		g_usleep(10000);
	}
	if (dismantle(server) != STATUS_NOT_INSTALLED)
		fail_msg("MinIO did not start");
	print_message("MinIO is not installed: tools/install-minio installs it\n");
	return NULL;
}

void s3_server_stop(struct s3_server *server)
{
	dismantle(server);
}
