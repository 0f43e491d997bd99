#include "weir/storage/base/memory.h"

#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "storage/base/spare_blocks.h"
#include "weir/storage/base/log.h"

#define CACHE_LINE 64
#define SPARE_SLABS_MAX 1024
/* Whole pages, and ample for the calls that give the rest back. */
#define STACK_KEPT (16 * KIB)

static struct {
	pthread_mutex_t lock;
	atomic_size_t count; /* written under the lock */
	void *slabs[SPARE_SLABS_MAX];
} spare = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Noreturn void out_of_memory(size_t size)
{
	log_error("the system refused %zu bytes of memory", size);
	abort();
}

static void *take_spare_slab(void)
{
	pthread_mutex_lock(&spare.lock);
	void *slab = spare.count ? spare.slabs[--spare.count] : NULL;
	pthread_mutex_unlock(&spare.lock);
	return slab;
}

/* All are resident, so they give way as the root budget fills: the lodger last. */
void budget_settle(const struct budget *root)
{
	size_t lodged = root->lodger ? root->lodger->size : 0;

	if (lodged > budget_room(root))
		root->lodger->shrink(root->lodger, budget_room(root));
	while (spare.count &&
	       spare.count * SLAB_SIZE + spare_blocks_size() + lodged > budget_room(root)) {
		void *slab = take_spare_slab();

		if (slab)
			munmap(slab, SLAB_SIZE);
	}
	if (spare_blocks_size() && spare_blocks_size() + lodged > budget_room(root))
		spare_blocks_free();
}

void budget_init(struct budget *budget, struct budget *parent, size_t limit)
{
	*budget = (struct budget){.parent = parent, .limit = limit};
}

void budget_charge(struct budget *budget, size_t size)
{
	for (; budget; budget = budget->parent) {
		size_t used = atomic_fetch_add(&budget->used, size) + size;
		size_t peak = budget->peak;

		while (used > peak && !atomic_compare_exchange_weak(&budget->peak, &peak, used))
			;
		if (!budget->parent)
			budget_settle(budget);
	}
}

void budget_refund(struct budget *budget, size_t size)
{
	for (; budget; budget = budget->parent)
		budget->used -= size;
}

size_t budget_room(const struct budget *budget)
{
	size_t room = SIZE_MAX;

	for (; budget; budget = budget->parent) {
		size_t used = budget->used;

		room = MIN(room, budget->limit - MIN(used, budget->limit));
	}
	return room;
}

int budget_check(const struct budget *budget, struct error *err)
{
	for (; budget; budget = budget->parent)
		if (budget->used > budget->limit)
			return error_set(err, -ENOMEM,
					 "out of memory: the work needs more than the %zu MiB that "
					 "the memory limit leaves for it",
					 budget->limit / MIB);
	return 0;
}

void *memory_alloc(struct budget *budget, size_t size)
{
	void *block = spare_block_take(size)
			      ?: aligned_alloc(CACHE_LINE, align_up(MAX(size, 1), CACHE_LINE));

	if (!block)
		out_of_memory(size);
	if (budget)
		budget_charge(budget, malloc_usable_size(block));
	return block;
}

void *memory_zalloc(struct budget *budget, size_t size)
{
	return memset(memory_alloc(budget, size), 0, size);
}

void memory_free(struct budget *budget, void *block)
{
	if (!block)
		return;

	size_t size = malloc_usable_size(block);

	budget_refund(budget, size);
	spare_block_give(block, size);
}

/* A huge page must be aligned to its size, so map twice as much and return the ends. */
static void *map_slab(void)
{
	uint8_t *area = mmap(NULL, 2 * SLAB_SIZE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		out_of_memory(SLAB_SIZE);

	size_t lead = SLAB_SIZE - (uintptr_t)area % SLAB_SIZE;

	munmap(area, lead);
	if (lead < SLAB_SIZE)
		munmap(area + lead + SLAB_SIZE, SLAB_SIZE - lead);
	madvise(area + lead, SLAB_SIZE, MADV_HUGEPAGE);
	return area + lead;
}

void *slab_alloc(struct budget *budget)
{
	void *slab = take_spare_slab();

	budget_charge(budget, SLAB_SIZE);
	return slab ? slab : map_slab();
}

void slab_free(struct budget *budget, void *slab)
{
	pthread_mutex_lock(&spare.lock);
	bool kept = spare.count < SPARE_SLABS_MAX;
	if (kept)
		spare.slabs[spare.count++] = slab;
	budget_refund(budget, SLAB_SIZE);
	pthread_mutex_unlock(&spare.lock);
	if (!kept)
		munmap(slab, SLAB_SIZE);
}

static uint8_t *find_stack_end(void)
{
	pthread_attr_t attributes;
	void *end = NULL;
	size_t size;

	/* The first thread's stack has no fixed end, and there is only one such thread. */
	if (gettid() == getpid() || pthread_getattr_np(pthread_self(), &attributes) != 0)
		return NULL;
	pthread_attr_getstack(&attributes, &end, &size);
	pthread_attr_destroy(&attributes);
	return end;
}

void stack_trim(void)
{
	uint8_t *end = find_stack_end();
	size_t unused = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)end;

	if (end && unused > STACK_KEPT)
		madvise(end, (unused - STACK_KEPT) / STACK_KEPT * STACK_KEPT, MADV_DONTNEED);
}

void buffer_grow(struct buffer *buffer, size_t extra)
{
	size_t capacity = MAX(buffer->size + extra, buffer->capacity + buffer->capacity / 2 + 256);
	uint8_t *data = memory_alloc(buffer->budget, capacity);

	if (buffer->data)
		memcpy(data, buffer->data, buffer->size);
	memory_free(buffer->budget, buffer->data);
	buffer->data = data;
	buffer->capacity = capacity;
}

void buffer_free(struct buffer *buffer)
{
	memory_free(buffer->budget, buffer->data);
	*buffer = (struct buffer){.budget = buffer->budget};
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	size_t length = 0;
	size_t room;

	do {
		char *end = buffer_reserve(buffer, length + 1);
		va_list arguments;

		room = buffer->capacity - buffer->size;
		va_start(arguments, format);
		length = (size_t)vsnprintf(end, room, format, arguments);
		va_end(arguments);
	} while (length >= room);
	buffer->size += length;
}
