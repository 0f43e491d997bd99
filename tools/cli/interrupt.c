#include "tools/cli/interrupt.h"

#include <glib.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>

#include "weir/storage/base/common.h"

static const int signals[] = {SIGINT, SIGTERM, SIGHUP};

static struct {
	void (*cancel)(void *context);
	void *context;
	GThread *thread;
	GMutex cancelling;
	sem_t wake;
	atomic_int pending;
	atomic_bool stopping;
	struct sigaction usual[COUNT_OF(signals)];
} watch;

static void on_signal(int number)
{
	if (watch.pending == 0 || number != SIGINT)
		watch.pending = number;
	sem_post(&watch.wake);
}

static void *run(void *unused)
{
	(void)unused;
	while (sem_wait(&watch.wake) < 0 || !watch.stopping) {
		g_mutex_lock(&watch.cancelling);
		if (watch.pending)
			watch.cancel(watch.context);
		g_mutex_unlock(&watch.cancelling);
	}
	return NULL;
}

void interrupt_watch(void (*cancel)(void *context), void *context)
{
	watch.cancel = cancel;
	watch.context = context;
	sem_init(&watch.wake, 0, 0);
	watch.thread = g_thread_new("interrupt", run, NULL);
	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		/* A signal that was ignored, as under nohup, stays so. */
		sigaction(signals[i], NULL, &watch.usual[i]);
		if (watch.usual[i].sa_handler != SIG_IGN)
			sigaction(signals[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
	}
}

void interrupt_unwatch(void)
{
	for (size_t i = 0; i < COUNT_OF(signals); i++)
		sigaction(signals[i], &watch.usual[i], NULL);
	watch.stopping = true;
	sem_post(&watch.wake);
	g_thread_join(watch.thread);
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
	atomic_compare_exchange_strong(&watch.pending, &expected, 0);
	g_mutex_unlock(&watch.cancelling);
}
