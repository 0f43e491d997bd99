#include "weir/storage/base/thread.h"

#include <pthread.h>
#include <stdlib.h>

#include "weir/storage/base/memory.h"

/* No budget counts their stacks. */
#define IDLE_MAX 8

enum state {
	IDLE,
	CALLED,
	WORKING,
	DISMISSED,
};

struct thread {
	pthread_t handle;
	struct thread *next_idle;
	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	enum state state;
	void (*work)(void *argument);
	void *argument;
};

static struct {
	pthread_mutex_t lock;
	struct thread *first;
	unsigned count;
} idle = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void set_state(struct thread *thread, enum state state)
{
	pthread_mutex_lock(&thread->lock);
	thread->state = state;
	pthread_mutex_unlock(&thread->lock);
	pthread_cond_broadcast(&thread->changed);
}

/* Returns false if the thread is dismissed instead. */
static bool await_call(struct thread *thread)
{
	pthread_mutex_lock(&thread->lock);
	while (thread->state == IDLE)
		pthread_cond_wait(&thread->changed, &thread->lock);

	bool is_called = thread->state == CALLED;

	thread->state = WORKING;
	pthread_mutex_unlock(&thread->lock);
	return is_called;
}

static void *serve(void *argument)
{
	struct thread *thread = argument;

	while (await_call(thread)) {
		thread->work(thread->argument);
		set_state(thread, IDLE);
	}
	return NULL;
}

/* A child process has none of its parent's threads. */
static void forget_idle(void)
{
	idle = (typeof(idle)){.lock = PTHREAD_MUTEX_INITIALIZER};
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_idle);
}

static struct thread *make_thread(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct thread *thread = memory_alloc(NULL, sizeof(*thread));

	pthread_once(&once, watch_forks);
	*thread = (struct thread){.lock = PTHREAD_MUTEX_INITIALIZER,
				  .changed = PTHREAD_COND_INITIALIZER};
	if (pthread_create(&thread->handle, NULL, serve, thread) == 0)
		return thread;
	memory_free(NULL, thread);
	return NULL;
}

struct thread *thread_start(void (*work)(void *argument), void *argument)
{
	pthread_mutex_lock(&idle.lock);

	struct thread *thread = idle.first;

	if (thread) {
		idle.first = thread->next_idle;
		idle.count--;
	}
	pthread_mutex_unlock(&idle.lock);
	if (!thread && !(thread = make_thread()))
		return NULL;
	thread->work = work;
	thread->argument = argument;
	set_state(thread, CALLED);
	return thread;
}

static void retire(struct thread *thread)
{
	pthread_mutex_lock(&idle.lock);

	bool is_kept = idle.count < IDLE_MAX;

	if (is_kept) {
		thread->next_idle = idle.first;
		idle.first = thread;
		idle.count++;
	}
	pthread_mutex_unlock(&idle.lock);
	if (is_kept)
		return;
	set_state(thread, DISMISSED);
	pthread_join(thread->handle, NULL);
	memory_free(NULL, thread);
}

void thread_join(struct thread *thread)
{
	pthread_mutex_lock(&thread->lock);
	while (thread->state == WORKING)
		pthread_cond_wait(&thread->changed, &thread->lock);

	bool is_undone = thread->state == CALLED;

	thread->state = IDLE;
	pthread_mutex_unlock(&thread->lock);
	if (is_undone)
		thread->work(thread->argument);
	retire(thread);
}
