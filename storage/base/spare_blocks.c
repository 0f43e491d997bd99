#include "storage/base/spare_blocks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Sizes over 2^10, which threads cache for themselves, and up to 2^23. As in the allocator, each
 * doubling has four classes. */
#define SIZE_BITS_MIN 10
#define SIZE_BITS_MAX 23
#define CLASS_COUNT (4 * (SIZE_BITS_MAX - SIZE_BITS_MIN))

#ifdef __SANITIZE_ADDRESS__
#define KEPT_SIZE_MAX 0 /* so that a use after a free is seen */
#else
#define KEPT_SIZE_MAX (64 * MIB)
#endif

static struct {
	pthread_mutex_t lock;
	atomic_size_t size;	  /* written under the lock */
	void *lists[CLASS_COUNT]; /* a block starts with the next one's address */
} spare = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Gives the list for a size, or NULL, and rounds the size up to that of its blocks. */
static void **find_list(size_t *size)
{
	unsigned bits = bit_width(*size - 1);

	if (bits <= SIZE_BITS_MIN || bits > SIZE_BITS_MAX)
		return NULL;

	size_t eighths = howmany(*size, (size_t)1 << (bits - 3));

	*size = eighths << (bits - 3);
	return &spare.lists[(size_t)4 * (bits - SIZE_BITS_MIN - 1) + eighths - 5];
}

void *spare_block_take(size_t size)
{
	void **list = find_list(&size);

	if (!list)
		return NULL;
	pthread_mutex_lock(&spare.lock);

	void **block = *list;

	if (block) {
		*list = *block;
		spare.size -= size;
	}
	pthread_mutex_unlock(&spare.lock);
	return block;
}

void spare_block_give(void *block, size_t size)
{
	size_t rounded = size;
	void **list = find_list(&rounded);

	if (!list || rounded != size || size > KEPT_SIZE_MAX) {
		free(block);
		return;
	}
	/* Starting afresh keeps the sizes that other work left behind from taking all the room. */
	if (spare.size + size > KEPT_SIZE_MAX)
		spare_blocks_free();
	pthread_mutex_lock(&spare.lock);
	*(void **)block = *list;
	*list = block;
	spare.size += size;
	pthread_mutex_unlock(&spare.lock);
}

size_t spare_blocks_size(void)
{
	return spare.size;
}

void spare_blocks_free(void)
{
	void *lists[CLASS_COUNT];

	pthread_mutex_lock(&spare.lock);
	memcpy(lists, spare.lists, sizeof(lists));
	memset(spare.lists, 0, sizeof(lists));
	spare.size = 0;
	pthread_mutex_unlock(&spare.lock);
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		for (void **block = lists[i], **next; block; block = next) {
			next = *block;
			free(block);
		}
	}
}
