#include "tools/cli/interrupt.h"

#include <glib.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "weir/storage/base/common.h"

#define REPEAT_US 200000
#define GRACE_S 3

static struct {
	void (*cancel)(void *context);
	void *context;
	GThread *thread;
	GMutex cancelling;
	sem_t wake;
	atomic_int pending;
	atomic_int reader; /* a thread's id, or 0 */
	atomic_bool stopping;
} watch;

static void on_request(int number)
{
	if (watch.pending || number != SIGINT)
		alarm(alarm(0) ?: GRACE_S);
	if (!watch.pending || number != SIGINT)
		watch.pending = number;
	sem_post(&watch.wake);
}

static void on_alarm(int number)
{
	static const char message[] = "weir: error: interrupted, and the statement did not stop\n";

	(void)number, (void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(EXIT_FAILURE);
}

static void on_nudge(int number)
{
	(void)number;
}

static const struct {
	int number;
	void (*handle)(int number);
} handlers[] = {
	{SIGINT, on_request}, {SIGTERM, on_request}, {SIGHUP, on_request},
	{SIGALRM, on_alarm},  {SIGURG, on_nudge},
};

static struct sigaction usual[COUNT_OF(handlers)];

/* A statement or a read may start just after a cancellation, so it is repeated. */
static bool cancel_pending(void)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watch.cancelling);
	int reader = watch.reader;

	if (!watch.pending || watch.stopping)
		return false;
	if (reader)
		tgkill(getpid(), reader, SIGURG);
	watch.cancel(watch.context);
	return true;
}

static void *run(void *unused)
{
	while (sem_wait(&watch.wake) < 0 || !watch.stopping)
		while (cancel_pending())
			g_usleep(REPEAT_US);
	return unused;
}

void interrupt_watch(void (*cancel)(void *context), void *context)
{
	watch.cancel = cancel;
	watch.context = context;
	sem_init(&watch.wake, 0, 0);
	watch.thread = g_thread_new("interrupt", run, NULL);
	for (size_t i = 0; i < COUNT_OF(handlers); i++) {
		/* A signal that was ignored, as under nohup, stays so. */
		sigaction(handlers[i].number, NULL, &usual[i]);
		if (usual[i].sa_handler != SIG_IGN)
			sigaction(handlers[i].number,
				  &(struct sigaction){.sa_handler = handlers[i].handle}, NULL);
	}
}

void interrupt_unwatch(void)
{
	watch.stopping = true;
	sem_post(&watch.wake);
	g_thread_join(watch.thread);
	for (size_t i = 0; i < COUNT_OF(handlers); i++)
		if (handlers[i].handle == on_request)
			sigaction(handlers[i].number, &usual[i], NULL);
	alarm(0);
	sem_destroy(&watch.wake);
}

int interrupt_pending(void)
{
	return watch.pending;
}

void interrupt_clear(void)
{
	int expected = SIGINT;

	g_mutex_lock(&watch.cancelling);
	if (atomic_compare_exchange_strong(&watch.pending, &expected, 0))
		alarm(0);
	g_mutex_unlock(&watch.cancelling);
}

void interrupt_reads(bool on)
{
	watch.reader = on ? gettid() : 0;
}
