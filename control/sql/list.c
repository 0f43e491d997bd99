/* A list's room is a power of two, so its count tells when it is full. */
#include "control/sql/list.h"

void *list_make_room(struct arena *arena, void *items, size_t count, size_t size)
{
	if (count & (count - 1))
		return items;
	void *larger = arena_alloc(arena, MAX(2 * count, 1) * size);

	return count ? memcpy(larger, items, count * size) : larger;
}
