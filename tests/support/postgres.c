#include "tests/support/postgres.h"

#include <glib.h>
#include <pwd.h>
#include <signal.h>
#include <unistd.h>

#define PROGRAMS "/usr/lib/postgresql/15/bin/"
#define READY_POLL_US 20000
#define READY_POLLS_MAX 3000

/* PostgreSQL refuses to run as root. */
static struct process start_unprivileged(const char *const *arguments)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_strv_builder_add_many(builder, "setpriv", "--pdeathsig=QUIT", NULL);
	if (geteuid() == 0)
		g_strv_builder_add_many(builder, "--reuid=nobody", "--regid=nogroup",
					"--clear-groups", NULL);
	g_strv_builder_add_many(builder, "env", "--chdir=/", NULL);
	g_strv_builder_addv(builder, (const char **)arguments);

	g_auto(GStrv) command = g_strv_builder_end(builder);

	return process_start((const char *const *)command, "");
}

static void initialise(const char *folder)
{
	const char *initdb = PROGRAMS "initdb";

	if (geteuid() == 0)
		assert_int_equal(chown(folder, getpwnam("nobody")->pw_uid, (gid_t)-1), 0);

	struct process process =
		start_unprivileged(ARGUMENTS(initdb, "--no-sync", "--locale=C", "--encoding=UTF8",
					     "--username=postgres", folder));
	struct outcome outcome = process_wait(&process);

	assert_status(&outcome, 0);
	outcome_free(&outcome);
}

static bool is_ready(const char *folder)
{
	const char *pg_isready = PROGRAMS "pg_isready";
	struct outcome outcome = process_run(
		ARGUMENTS(pg_isready, "--host", folder, "--port=5432", "--username=postgres"),
		NULL);

	outcome_free(&outcome);
	return outcome.status == 0;
}

struct postgres *postgres_start(void)
{
	const char *server = PROGRAMS "postgres";

	if (access(server, X_OK) != 0) {
		print_message("skipping: PostgreSQL 15 is not installed in " PROGRAMS "\n");
		return NULL;
	}

	struct postgres *postgres = g_new0(struct postgres, 1);
	char *folder = postgres->folder = test_make_folder();

	initialise(folder);
	postgres->url =
		g_strdup_printf("postgresql:///postgres?user=postgres&port=5432&host=%s", folder);
	postgres->process =
		start_unprivileged(ARGUMENTS(server, "-D", folder, "-k", folder, "--port=5432",
					     "--listen_addresses=", "--fsync=off", "--timezone=UTC",
					     "--jit=off", "--log_min_messages=fatal"));
	for (unsigned polls = 0; !is_ready(folder); polls++) {
		assert_true(polls < READY_POLLS_MAX);
		g_usleep(READY_POLL_US);
	}
	return postgres;
}

void postgres_stop(struct postgres *postgres)
{
	if (!postgres)
		return;
	kill(postgres->process.pid, SIGQUIT);

	struct outcome outcome = process_wait(&postgres->process);

	outcome_free(&outcome);
	test_remove_folder(postgres->folder);
	g_free(postgres->url);
	g_free(postgres);
}
