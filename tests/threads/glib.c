/* Shows TSan the order that GLib's locks, queues and counts give, which it cannot see, since they
 * use futexes and GLib is not built for it. In a TSan build the linker puts each of these in the
 * place of the function that it names. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

#define WRAP(type, name, ...)                                                                      \
	type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                    \
	type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                    \
	type wrap_##name(__VA_ARGS__)

/* Says that what follows comes after each release of the object, unless that is NULL. */
static void *acquire(void *object)
{
	if (object)
		__tsan_acquire(object);
	return object;
}

static void *release(void *object)
{
	if (object)
		__tsan_release(object);
	return object;
}

WRAP(void, g_mutex_lock, GMutex *mutex)
{
	real_g_mutex_lock(mutex);
	acquire(mutex);
}

WRAP(gboolean, g_mutex_trylock, GMutex *mutex)
{
	return real_g_mutex_trylock(mutex) && acquire(mutex);
}

WRAP(void, g_mutex_unlock, GMutex *mutex)
{
	real_g_mutex_unlock(release(mutex));
}

WRAP(void, g_cond_wait, GCond *condition, GMutex *mutex)
{
	real_g_cond_wait(condition, release(mutex));
	acquire(mutex);
}

WRAP(gboolean, g_cond_wait_until, GCond *condition, GMutex *mutex, gint64 end_us)
{
	gboolean was_woken = real_g_cond_wait_until(condition, release(mutex), end_us);

	acquire(mutex);
	return was_woken;
}

WRAP(void, g_async_queue_push, GAsyncQueue *queue, void *item)
{
	real_g_async_queue_push(release(queue), item);
}

WRAP(void, g_async_queue_push_front, GAsyncQueue *queue, void *item)
{
	real_g_async_queue_push_front(release(queue), item);
}

static void *taken_from(GAsyncQueue *queue, void *item)
{
	acquire(queue);
	return item;
}

WRAP(void *, g_async_queue_pop, GAsyncQueue *queue)
{
	return taken_from(queue, real_g_async_queue_pop(queue));
}

WRAP(void *, g_async_queue_try_pop, GAsyncQueue *queue)
{
	return taken_from(queue, real_g_async_queue_try_pop(queue));
}

WRAP(void *, g_async_queue_timeout_pop, GAsyncQueue *queue, guint64 timeout_us)
{
	return taken_from(queue, real_g_async_queue_timeout_pop(queue, timeout_us));
}

WRAP(void, g_async_queue_unref, GAsyncQueue *queue)
{
	real_g_async_queue_unref(acquire(release(queue)));
}

WRAP(void, g_atomic_rc_box_release_full, void *box, GDestroyNotify clear)
{
	real_g_atomic_rc_box_release_full(acquire(release(box)), clear);
}

struct first_call {
	GOnce *once;
	GThreadFunc function;
	void *argument;
};

static void *make_first_call(void *argument)
{
	const struct first_call *call = argument;
	void *result = call->function(call->argument);

	/* g_once() reads this before it calls GLib. */
	release((void *)&call->once->status);
	return result;
}

WRAP(void *, g_once_impl, GOnce *once, GThreadFunc function, void *argument)
{
	void *result = real_g_once_impl(once, make_first_call,
					&(struct first_call){once, function, argument});

	acquire((void *)&once->status);
	return result;
}

struct pool_work {
	GFunc function;
	void *context;
};

static void work_in_pool(void *item, void *argument)
{
	struct pool_work *work = acquire(argument);

	work->function(item, work->context);
	release(&work->context);
}

WRAP(GThreadPool *, g_thread_pool_new, GFunc function, void *context, int threads,
     gboolean is_exclusive, GError **failure)
{
	return real_g_thread_pool_new(
		work_in_pool,
		g_memdup2(&(struct pool_work){function, context}, sizeof(struct pool_work)),
		threads, is_exclusive, failure);
}

/* Hidden from TSan, since the pool's last thread frees it under a lock of GLib's own. */
__attribute__((noinline, no_sanitize("thread"))) static struct pool_work *work_of(GThreadPool *pool)
{
	return pool->user_data;
}

WRAP(gboolean, g_thread_pool_push, GThreadPool *pool, void *item, GError **failure)
{
	release(work_of(pool));
	return real_g_thread_pool_push(pool, item, failure);
}

WRAP(void, g_thread_pool_free, GThreadPool *pool, gboolean drops_work, gboolean waits)
{
	struct pool_work *work = work_of(pool);

	real_g_thread_pool_free(pool, drops_work, waits);
	acquire(&work->context);
	if (waits)
		g_free(work);
}
