#include "control/catalog/recent_tables.h"

/* No budget counts it. */
#define RECENT_SIZE_MAX (2 * MIB)

static void clear_shared(void *shared)
{
	arena_free(&((struct shared_table *)shared)->arena);
}

void shared_table_release(void *shared)
{
	g_atomic_rc_box_release_full(shared, clear_shared);
}

void recent_tables_free(struct recent_tables *recent)
{
	g_clear_pointer(&recent->by_name, g_hash_table_unref);
	recent->size = 0;
}

struct shared_table *recent_tables_find(struct recent_tables *recent, int64_t version,
					const char *name)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recent->lock);
	struct shared_table *shared = recent->by_name && recent->version == version
					      ? g_hash_table_lookup(recent->by_name, name)
					      : NULL;

	return shared ? g_atomic_rc_box_acquire(shared) : NULL;
}

void recent_tables_offer(struct recent_tables *recent, struct shared_table *shared)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recent->lock);

	if (shared->version < recent->version || shared->arena.held > RECENT_SIZE_MAX)
		return;
	if (shared->version > recent->version ||
	    recent->size + shared->arena.held > RECENT_SIZE_MAX)
		recent_tables_free(recent);
	if (!recent->by_name)
		recent->by_name =
			g_hash_table_new_full(g_str_hash, g_str_equal, NULL, shared_table_release);
	recent->version = shared->version;
	recent->size += shared->arena.held;
	g_hash_table_replace(recent->by_name, (char *)shared->table->name,
			     g_atomic_rc_box_acquire(shared));
}
