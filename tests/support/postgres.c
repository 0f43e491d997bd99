#include "tests/support/postgres.h"

#include <glib.h>
#include <libpq-fe.h>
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

	struct process process = start_unprivileged(ARGUMENTS(
		initdb, "--no-sync", "--locale=C", "--encoding=UTF8", "--auth-local=trust",
		"--auth-host=scram-sha-256", "--username=postgres", folder));
	struct outcome outcome = process_wait(&process);

	assert_status(&outcome, 0);
	outcome_free(&outcome);
}

void postgres_resume(struct postgres *postgres)
{
	const char *server = PROGRAMS "postgres";
	g_autofree char *port = g_strdup_printf("--port=%u", postgres->port);

	postgres->process = start_unprivileged(ARGUMENTS(
		server, "-D", postgres->folder, "-k", postgres->folder, port, "-h",
		postgres->is_on_loopback ? "127.0.0.1" : "", "--fsync=off", "--timezone=UTC",
		"--jit=off", "--autovacuum=off", "--log_min_messages=fatal"));
	for (unsigned polls = 0; PQping(postgres->url) != PQPING_OK; polls++) {
		assert_true(polls < READY_POLLS_MAX);
		g_usleep(READY_POLL_US);
	}
}

static struct postgres *start(bool is_on_loopback)
{
	if (access(PROGRAMS "postgres", X_OK) != 0) {
		print_message("skipping: PostgreSQL 15 is not installed in " PROGRAMS "\n");
		return NULL;
	}

	struct postgres *postgres = g_new0(struct postgres, 1);

	postgres->folder = test_make_folder();
	initialise(postgres->folder);
	postgres->is_on_loopback = is_on_loopback;
	postgres->port = is_on_loopback ? test_free_port() : 5432;
	postgres->url = g_strdup_printf("postgresql:///postgres?user=postgres&port=%u&host=%s",
					postgres->port, postgres->folder);
	postgres_resume(postgres);
	return postgres;
}

struct postgres *postgres_start(void)
{
	return start(false);
}

struct postgres *postgres_start_on_loopback(void)
{
	return start(true);
}

void postgres_crash(struct postgres *postgres)
{
	kill(postgres->process.pid, SIGQUIT);

	struct outcome outcome = process_wait(&postgres->process);

	outcome_free(&outcome);
}

void postgres_run(const struct postgres *postgres, const char *database, const char *sql)
{
	g_autofree char *url = g_strdup_printf(
		"%s&dbname=%s&options=-cclient_min_messages%%3Derror", postgres->url, database);
	PGconn *connection = PQconnectdb(url);

	PQclear(PQexec(connection, sql));
	if (*PQerrorMessage(connection))
		fail_msg("%s\n%s", sql, PQerrorMessage(connection));
	PQfinish(connection);
}

char *postgres_make_database(const struct postgres *postgres, const char *name)
{
	g_autofree char *user =
		g_strdup_printf("CREATE USER %s PASSWORD '" POSTGRES_PASSWORD "'", name);
	g_autofree char *database = g_strdup_printf(
		"CREATE DATABASE %s OWNER %s TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE en",
		name, name);

	postgres_run(postgres, "postgres", user);
	postgres_run(postgres, "postgres", database);
	return g_strdup_printf("postgresql://%s:" POSTGRES_PASSWORD "@127.0.0.1:%u/%s", name,
			       postgres->port, name);
}

void postgres_stop(struct postgres *postgres)
{
	if (!postgres)
		return;
	postgres_crash(postgres);
	test_remove_folder(postgres->folder);
	g_free(postgres->url);
	g_free(postgres);
}
