/* Small things that every module uses. */
#pragma once

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#define WEIR_MUST_CHECK __attribute__((warn_unused_result))
#define WEIR_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define WEIR_INLINE static inline __attribute__((always_inline))

/* Compiles a plain loop twice, and picks the AVX2 build at run time where the CPU has it.
 * For static functions only. */
#if defined(__clang__) || defined(__SANITIZE_THREAD__)
#define WEIR_VECTORISED
#else
#define WEIR_VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#endif

/* Marks a hand-written AVX2 kernel. Call it only where cpu_has_avx2() holds. */
#define WEIR_AVX2 __attribute__((target("avx2,bmi2,popcnt")))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Returns from the calling function with the result of `call` if that is negative. */
#define TRY(call)                                                                                  \
	do {                                                                                       \
		int try_rc = (call);                                                               \
		if (try_rc < 0)                                                                    \
			return try_rc;                                                             \
	} while (0)

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* Borrowed bytes. */
struct span {
	const void *data;
	size_t size;
};

/* Takes bytes off the front of a span. Returns NULL, and takes none, if it has too few. */
static inline const void *span_take(struct span *span, size_t size)
{
	const uint8_t *start = span->data;

	if (size > span->size)
		return NULL;
	*span = (struct span){start + size, span->size - size};
	return start;
}

static inline bool span_equal(struct span left, struct span right)
{
	return left.size == right.size &&
	       (!left.size || memcmp(left.data, right.data, left.size) == 0);
}

static inline bool cpu_has_avx2(void)
{
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

/* The number of bits needed to write `value`; none for zero. */
static inline unsigned bit_width(uint64_t value)
{
	return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* `alignment` is a power of two. */
static inline size_t align_up(size_t size, size_t alignment)
{
	return (size + alignment - 1) & ~(alignment - 1);
}
