/* Waits for what another thread or process brings about. */
#pragma once

#include <glib.h>

#include "tests/support/test.h"

#define AWAIT_US G_TIME_SPAN_MINUTE

/* Looks at the condition until it holds, and fails the test if it never does. */
#define await(condition)                                                                           \
	for (int64_t await_end_us = g_get_monotonic_time() + AWAIT_US; !(condition);               \
	     g_usleep(10000))                                                                      \
		if (g_get_monotonic_time() > await_end_us)                                         \
	fail_msg("waited in vain for %s", #condition)
