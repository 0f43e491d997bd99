/* Starts, finds and stops the processes of a local cluster. */
#include "tools/cli/cluster_process.h"

#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "weir/storage/base/clock.h"

#define STOP_NS (10 * NS_PER_S)
#define LOCK_DESCRIPTOR 3

static char *member_file(const char *folder, const char *name, const char *suffix)
{
	return g_strdup_printf("%s/%s.%s", folder, name, suffix);
}

bool member_is_node(const char *name)
{
	return strcmp(name, APPLIANCE_NAME) != 0 && strcmp(name, STANDBY_NAME) != 0;
}

/* 0 if nothing holds the lock. */
static pid_t lock_holder(const char *folder, const char *name)
{
	g_autofree char *path = member_file(folder, name, "pid");
	struct flock lock = {.l_type = F_WRLCK};
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return 0;
	fcntl(fd, F_GETLK, &lock);
	close(fd);
	return lock.l_type == F_UNLCK ? 0 : lock.l_pid;
}

/* Returns a pidfd, or -1 if the member is down. The second look at the lock proves that the number
 * was still the member's when the pidfd was opened. */
static int member_open(const char *folder, const char *name, pid_t *pid)
{
	*pid = lock_holder(folder, name);

	int process = *pid > 0 ? pidfd_open(*pid, 0) : -1;

	if (process >= 0 && lock_holder(folder, name) != *pid) {
		close(process);
		return -1;
	}
	return process;
}

static bool exits_by(int process, uint64_t deadline_ns)
{
	uint64_t left_ns = deadline_ns - MIN(deadline_ns, clock_now_ns());

	return poll(&(struct pollfd){process, POLLIN}, 1, (int)(left_ns / NS_PER_MS)) > 0;
}

/* A killed process keeps its lock and its connections while the kernel takes back its memory. */
static bool is_killed(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
	g_autofree char *status = NULL;
	const char *label = "\nShdPnd:";

	if (!g_file_get_contents(path, &status, NULL, NULL))
		return true;

	const char *pending = strstr(status, label);

	return pending && (strtoull(pending + strlen(label), NULL, 16) >> (SIGKILL - 1) & 1);
}

bool member_is_running(const char *folder, const char *name)
{
	pid_t pid;
	int process = member_open(folder, name, &pid);

	if (process < 0)
		return false;

	bool running = !exits_by(process, is_killed(pid) ? clock_now_ns() + STOP_NS : 0);

	close(process);
	return running;
}

/* Runs in the child. A POSIX lock outlives exec, but not the closing of any copy of its file. */
static _Noreturn void become_member(char *const *arguments, const char *pid_path, int log)
{
	setsid();
	dup2(log, STDOUT_FILENO);
	dup2(log, STDERR_FILENO);
	dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	closefrom(LOCK_DESCRIPTOR);
	if (open(pid_path, O_WRONLY | O_CREAT, 0600) == LOCK_DESCRIPTOR &&
	    fcntl(LOCK_DESCRIPTOR, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 &&
	    ftruncate(LOCK_DESCRIPTOR, 0) == 0 && dprintf(LOCK_DESCRIPTOR, "%d\n", getpid()) > 0 &&
	    chdir("/") == 0)
		execv(arguments[0], arguments);
	dprintf(STDERR_FILENO, "cannot lock %s and run %s: %m\n", pid_path, arguments[0]);
	_exit(EXIT_FAILURE);
}

pid_t member_start(const char *folder, const char *name, struct error *err)
{
	g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *config_path = member_file(folder, name, "conf");
	g_autofree char *log_path = member_file(folder, name, "log");
	g_autofree char *pid_path = member_file(folder, name, "pid");
	char *command = member_is_node(name) ? "node" : "appliance";

	if (!program)
		return error_set(err, -ENOENT, "cannot find this program: is /proc mounted?");

	int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (log < 0)
		return error_set(err, -errno, "cannot write to %s: %m", log_path);

	pid_t pid = fork();

	if (pid == 0)
		become_member((char *[]){program, command, "--config", config_path, NULL}, pid_path,
			      log);
	if (pid < 0)
		pid = error_set(err, -errno, "cannot start %s: %m", name);
	close(log);
	return pid;
}

int member_failure(const char *folder, const char *name, const char *what, struct error *err)
{
	g_autofree char *path = member_file(folder, name, "log");
	char tail[700] = "";
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0) {
		off_t start = lseek(fd, 0, SEEK_END) - (off_t)sizeof(tail) + 1;

		if (pread(fd, tail, sizeof(tail) - 1, MAX(start, 0)) < 0)
			tail[0] = 0;
		close(fd);
	}

	const char *newline = strrchr(g_strchomp(tail), '\n');

	return error_set(err, -EIO, "%s %s: %s (see %s)", name, what, newline ? newline + 1 : tail,
			 path);
}

int members_stop(const char *folder, char *const *names, struct error *err)
{
	size_t count = g_strv_length((char **)names);
	int *processes = g_new(int, count);
	uint64_t deadline_ns = clock_now_ns() + STOP_NS;
	int rc = 0;

	for (size_t i = 0; i < count; i++) {
		pid_t pid;

		processes[i] = member_open(folder, names[i], &pid);
		if (processes[i] < 0)
			continue;
		pidfd_send_signal(processes[i], SIGTERM, NULL, 0);
		pidfd_send_signal(processes[i], SIGCONT, NULL, 0);
	}
	for (size_t i = 0; i < count; i++) {
		if (processes[i] < 0)
			continue;
		if (!exits_by(processes[i], deadline_ns) &&
		    (pidfd_send_signal(processes[i], SIGKILL, NULL, 0) < 0 ||
		     !exits_by(processes[i], clock_now_ns() + STOP_NS)))
			rc = error_set(err, -EBUSY, "%s does not stop", names[i]);
		close(processes[i]);
	}
	g_free(processes);
	return rc;
}
