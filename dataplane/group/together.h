/* On processors that guard against speculative store bypass, as in most clouds, a load waits until
 * the addresses of all earlier stores are known. A loop that loads an index and stores at it then
 * runs at half speed. So such loops take several items together: they first load all the indexes,
 * pin them in registers, and only then store. */
#pragma once

#define TOGETHER 8
/* How many items ahead such a loop fetches the places that it will touch. */
#define LOOK_AHEAD 16
#define UNROLLED _Pragma("GCC unroll 8")

/* Keeps the compiler from putting off the work that gives `variable` its value. */
#define PIN(variable) __asm__ volatile("" : "+r"(variable))

/* Runs a statement with `at` and `some` set to each run of TOGETHER items below `count`, and then
 * to each item that is left. In both, `some` is a constant. */
#define FOR_EACH_RUN(at, some, count, ...)                                                         \
	do {                                                                                       \
		size_t at = 0;                                                                     \
		for (const size_t some = TOGETHER; (at) + (some) <= (count); (at) += (some))       \
			__VA_ARGS__;                                                               \
		for (const size_t some = 1; (at) < (count); (at)++)                                \
			__VA_ARGS__;                                                               \
	} while (0)
