/* Memory budgets, and the allocations that are counted against them.
 *
 * Allocation never fails: the process aborts if the system refuses. Code that holds memory in
 * proportion to its input asks budget_room() first and spills when there is too little; code that
 * cannot spill calls budget_check() once for each batch. Any thread may call these. */
#pragma once

#include <stdatomic.h>

#include "weir/storage/base/error.h"

/* Holds memory that no budget counts, for as long as a root budget has no use for its room. */
struct lodger {
	atomic_size_t size;
	/* Gives back all but `size` bytes. Any thread that charges the budget may call it. */
	void (*shrink)(struct lodger *lodger, size_t size);
};

/* A process has one root budget, and each query a child of it. A NULL budget counts nothing. */
struct budget {
	struct budget *parent;
	size_t limit;
	atomic_size_t used;
	atomic_size_t peak;
	struct lodger *lodger; /* a root may have one */
};

void budget_init(struct budget *budget, struct budget *parent, size_t limit);
void budget_charge(struct budget *budget, size_t size);
void budget_refund(struct budget *budget, size_t size);
/* Has the lodger and all spare memory fit the room that a root has left. Charging does it too. */
void budget_settle(const struct budget *root);
/* What can still be charged without passing this budget's limit or an ancestor's. */
size_t budget_room(const struct budget *budget);
/* Fails with -ENOMEM if the budget or an ancestor is past its limit. */
WEIR_MUST_CHECK int budget_check(const struct budget *budget, struct error *err);

/* Blocks are aligned to a cache line. They are freed to the budget that they came from. */
#define WEIR_ALLOCATOR __attribute__((returns_nonnull, warn_unused_result))
WEIR_ALLOCATOR void *memory_alloc(struct budget *budget, size_t size);
WEIR_ALLOCATOR void *memory_zalloc(struct budget *budget, size_t size);
void memory_free(struct budget *budget, void *block);

/* Slabs are huge pages. Touching fresh memory costs more than sorting it, so freed slabs are kept
 * for the next query, for as long as the root budget has no other use for their room. */
#define SLAB_SIZE (2 * MIB)
WEIR_ALLOCATOR void *slab_alloc(struct budget *budget);
void slab_free(struct budget *budget, void *slab);

/* No budget counts stacks, so a thread that may have recursed deeply calls this before it waits.
 * It gives back the pages that lie below the caller. */
void stack_trim(void);

/* Growable bytes, owned by one thread. Start with `{.budget = budget}`. Growth moves `data`. */
struct buffer {
	struct budget *budget;
	uint8_t *data;
	size_t size;
	size_t capacity;
};

void buffer_grow(struct buffer *buffer, size_t extra);
void buffer_free(struct buffer *buffer);

/* Makes room for `extra` bytes past the size, and returns where they start. */
static inline void *buffer_reserve(struct buffer *buffer, size_t extra)
{
	if (!buffer->data || buffer->capacity - buffer->size < extra)
		buffer_grow(buffer, extra);
	return buffer->data + buffer->size;
}

/* Adds `extra` bytes, for the caller to fill. */
static inline void *buffer_extend(struct buffer *buffer, size_t extra)
{
	void *start = buffer_reserve(buffer, extra);

	buffer->size += extra;
	return start;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_extend(buffer, size), bytes, size);
}

/* Appends formatted text. A NUL follows it, which the size does not count. */
void buffer_printf(struct buffer *buffer, const char *format, ...) WEIR_PRINTF(2, 3);
