#include "weir/storage/base/pace.h"

#include <glib.h>

#include "weir/storage/base/clock.h"

#define NAP_NS (10 * NS_PER_MS)

int pace_wait(struct pace *pace, struct job *job, uint64_t bytes, struct error *err)
{
	uint64_t now_ns = clock_now_ns();

	if (pace->rate)
		pace->until_ns =
			MAX(pace->until_ns, now_ns - NAP_NS) + bytes * NS_PER_S / pace->rate;
	for (; now_ns < pace->until_ns; now_ns = clock_now_ns()) {
		TRY(job_check(job, err));
		g_usleep(MIN(pace->until_ns - now_ns, NAP_NS) / NS_PER_US);
	}
	return 0;
}
