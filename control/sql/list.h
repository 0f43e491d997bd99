/* Lists that grow in an arena. */
#pragma once

#include "weir/storage/base/arena.h"

/* Appends to a list that starts empty and grows in no other way. */
#define LIST_PUSH(arena, items, count, ...)                                                        \
	do {                                                                                       \
		typeof(*(items)) list_item = __VA_ARGS__;                                          \
		(items) = list_make_room(arena, items, count, sizeof(list_item));                  \
		(items)[(count)++] = list_item;                                                    \
	} while (0)

WEIR_ALLOCATOR void *list_make_room(struct arena *arena, void *items, size_t count, size_t size);
