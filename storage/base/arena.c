#include "weir/storage/base/arena.h"

#include <stdarg.h>
#include <stdio.h>

#define BLOCK_SIZE_MIN (4 * KIB)
#define BLOCK_SIZE_MAX (256 * KIB)

struct arena_block {
	struct arena_block *older;
	size_t size; /* with this header */
};

static void start_block(struct arena *arena, struct arena_block *block, size_t size)
{
	*block = (struct arena_block){.older = arena->blocks, .size = size};
	arena->blocks = block;
	arena->next = (uint8_t *)(block + 1);
	arena->left = size - sizeof(*block);
	arena->held += size;
}

void arena_grow(struct arena *arena, size_t size)
{
	size_t usual = MIN(MAX(arena->held, BLOCK_SIZE_MIN), BLOCK_SIZE_MAX);

	size = MAX(usual, size + sizeof(struct arena_block));
	start_block(arena, memory_alloc(arena->budget, size), size);
}

void *arena_zalloc(struct arena *arena, size_t size)
{
	return memset(arena_alloc(arena, size), 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	void *copy = arena_alloc(arena, size);

	if (size)
		memcpy(copy, bytes, size);
	return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
	va_end(arguments);

	char *text = arena_alloc(arena, size);

	va_start(arguments, format);
	vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return text;
}

void arena_reset(struct arena *arena)
{
	struct arena_block *newest = arena->blocks;

	if (!newest || newest->size > BLOCK_SIZE_MAX) {
		arena_free(arena);
		return;
	}
	arena->blocks = newest->older;
	arena_free(arena);
	start_block(arena, newest, newest->size);
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->older;
		memory_free(arena->budget, block);
	}
	*arena = (struct arena){.budget = arena->budget};
}
