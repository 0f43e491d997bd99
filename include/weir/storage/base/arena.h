/* Memory that is freed all at once. One thread owns an arena. Start with `{.budget = budget}`. */
#pragma once

#include "weir/storage/base/memory.h"

struct arena {
	struct budget *budget;
	struct arena_block *blocks;
	uint8_t *next;
	size_t left;
	size_t held; /* bytes taken from the budget */
};

void arena_grow(struct arena *arena, size_t size);

/* Aligned to 8 bytes, and not cleared. */
WEIR_ALLOCATOR static inline void *arena_alloc(struct arena *arena, size_t size)
{
	size = align_up(size, 8);
	if (size >= arena->left)
		arena_grow(arena, size);
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

WEIR_ALLOCATOR void *arena_zalloc(struct arena *arena, size_t size);
WEIR_ALLOCATOR void *arena_copy(struct arena *arena, const void *bytes, size_t size);
WEIR_ALLOCATOR char *arena_printf(struct arena *arena, const char *format, ...) WEIR_PRINTF(2, 3);

/* `count` cleared objects. */
#define ARENA_NEW(arena, type, count) ((type *)arena_zalloc(arena, sizeof(type) * (count)))

/* Forgets every allocation, and keeps a block for the next ones. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
