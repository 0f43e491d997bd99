/* Runs a daemon in the foreground, from its config file, until SIGTERM or SIGINT. */
#include "tools/cli/daemon.h"

#include <argp.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/cli/command.h"
#include "weir/storage/base/log.h"

struct arguments {
	const char *path;
	bool only_checks;
};

static int check(const struct daemon *daemon, const struct config *config, struct error *err)
{
	struct buffer report = {0};
	unsigned lacks = config_check_host(config, &report);

	if (daemon->check && daemon->check(config, err) < 0) {
		buffer_printf(&report, "%s\n", err->message);
		lacks++;
	}
	if (lacks)
		fwrite(report.data, 1, report.size, stderr);
	buffer_free(&report);
	if (lacks)
		return error_set(err, -EINVAL, "this host cannot run the config until %s mended",
				 lacks == 1 ? "that is" : "those are");
	return 0;
}

/* A socket's path is short, so memif reaches its folder through a descriptor, which stays open. */
static int shorten_link_folder(struct config *config, struct error *err)
{
	const char *folder = config->link.folder;

	if (!folder)
		return 0;

	int fd = g_mkdir_with_parents(folder, 0700) < 0 ? -1 : open(folder, O_PATH | O_CLOEXEC);

	if (fd < 0)
		return error_set(err, -errno, "cannot use the folder %s: %m", folder);
	config->link.folder = arena_printf(&config->arena, "/proc/self/fd/%d", fd);
	return 0;
}

/* No thread has started yet, so every one inherits the mask. */
static int run_until_signal(const struct daemon *daemon, const struct config *config,
			    struct error *err)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, NULL);

	int stop = signalfd(-1, &signals, SFD_CLOEXEC);

	if (stop < 0)
		return error_set(err, -errno, "cannot watch for signals: %m");

	log_info("weir " WEIR_VERSION " starts as process %d, in %s", getpid(), config->folder);

	int rc = daemon->run(config, stop, err);

	close(stop);
	if (rc == 0)
		log_info("stopped");
	return rc;
}

/* The usual 1024 are too few for the connections that a config may allow. */
static void allow_all_descriptors(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int start(const struct daemon *daemon, const struct arguments *arguments,
		 struct config *config, struct error *err)
{
	umask(077);
	allow_all_descriptors();
	TRY(config_read(arguments->path, daemon->role, config, err));
	TRY(shorten_link_folder(config, err));
	TRY(check(daemon, config, err));
	if (!arguments->only_checks)
		return run_until_signal(daemon, config, err);
	command_note("%s is sound, and this host has what it needs.", arguments->path);
	return 0;
}

enum {
	OPTION_CONFIG = 256,
	OPTION_CHECK
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case OPTION_CONFIG:
		arguments->path = text;
		return 0;
	case OPTION_CHECK:
		arguments->only_checks = true;
		return 0;
	case ARGP_KEY_END:
		if (!arguments->path)
			argp_error(state, "--config is needed");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* What the process was started with stays open, such as the lock of a local cluster's member. DPDK
 * does not mark its own descriptors to be closed. */
static int start_again(const struct arguments *arguments, int first_own_descriptor,
		       struct error *err)
{
	const char *program =
		(const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */

	log_info("starting again");
	close_range((unsigned)first_own_descriptor, ~0U, CLOSE_RANGE_CLOEXEC);
	execl(program, program, "appliance", "--config", arguments->path, NULL);
	return error_set(err, -errno, "cannot run %s again: %m", program);
}

int daemon_main(const struct daemon *daemon, int argc, char **argv)
{
	static const struct argp_option options[] = {
		{"config", OPTION_CONFIG, "FILE", 0, "The settings, as deployment.md lists them"},
		{"check", OPTION_CHECK, 0, 0,
		 "Report what is wrong with the file and what the host lacks, and start nothing"},
		{0},
	};
	struct argp argp = {options, parse_option, NULL, daemon->help};
	struct arguments arguments = {0};
	struct config config;
	struct error err;

	argp_parse(&argp, argc, argv, 0, NULL, &arguments);

	int first_own_descriptor = dup(STDIN_FILENO);

	close(first_own_descriptor);

	int rc = start(daemon, &arguments, &config, &err);

	config_free(&config);
	if (rc > 0)
		rc = start_again(&arguments, first_own_descriptor, &err);
	return command_exit_code(rc, &err);
}
