#include "tests/support/process.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Unlike a pipe, a file never fills, and a daemon that inherits it keeps no one waiting. */
static int file_holding(const char *text)
{
	int file = memfd_create("test", MFD_CLOEXEC);

	assert_true(file >= 0);
	assert_int_equal(pwrite(file, text, strlen(text), 0), strlen(text));
	return file;
}

static char *take_text(int file)
{
	struct stat status;

	assert_int_equal(fstat(file, &status), 0);

	char *text = g_malloc0((size_t)status.st_size + 1);

	assert_int_equal(pread(file, text, (size_t)status.st_size, 0), status.st_size);
	close(file);
	return text;
}

static void die_with_parent(void *unused)
{
	(void)unused;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

struct process process_start(const char *const *arguments, const char *input)
{
	int ends[2] = {-1, -1};
	GError *failure = NULL;

	if (input)
		ends[0] = file_holding(input);
	else
		assert_int_equal(pipe2(ends, O_CLOEXEC), 0);

	struct process process = {
		.input = ends[1], .output = file_holding(""), .errors = file_holding("")};

	if (!g_spawn_async_with_fds(NULL, (char **)arguments, NULL,
				    G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
				    die_with_parent, NULL, &process.pid, ends[0], process.output,
				    process.errors, &failure))
		fail_msg("%s", failure->message);
	close(ends[0]);
	return process;
}

bool process_has_ended(const struct process *process)
{
	siginfo_t status = {0};

	return waitid(P_PID, (id_t)process->pid, &status, WEXITED | WNOHANG | WNOWAIT) < 0 ||
	       status.si_pid;
}

struct outcome process_wait(struct process *process)
{
	struct rusage usage;
	int status;

	if (process->input >= 0)
		close(process->input);
	assert_int_equal(wait4(process->pid, &status, 0, &usage), process->pid);
	return (struct outcome){
		.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
		.output = take_text(process->output),
		.errors = take_text(process->errors),
		.peak_memory_bytes = (size_t)usage.ru_maxrss * KIB,
	};
}

struct outcome process_run(const char *const *arguments, const char *input)
{
	struct process process = process_start(arguments, input ? input : "");

	return process_wait(&process);
}

void outcome_free(struct outcome *outcome)
{
	g_free(outcome->output);
	g_free(outcome->errors);
}

void outcome_check(const struct outcome *outcome, int status, const char *file, int line)
{
	if (outcome->status == status)
		return;
	print_error("ended with %d, not %d:\n%s\n", outcome->status, status, outcome->errors);
	_fail(file, line);
}

void need_program(const char *name)
{
	char *path = g_find_program_in_path(name);

	if (!path) {
		print_message("skipped: %s is not installed\n", name);
		skip();
	}
	g_free(path);
}
