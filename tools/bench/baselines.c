/* Linked into weir with --wrap, this makes a Weir whose merge is the one that WEIR_BASELINE names.
 */
#include <stdlib.h>

#include "tools/bench/baselines.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
typeof(merge_create) __real_merge_create, __wrap_merge_create;

int __wrap_merge_create(struct job *job, const struct grouping *grouping,
			const struct row_source *input, unsigned stream_count,
			struct row_sink *sink, struct stream_consumer **consumer, struct error *err)
{
	const char *name = getenv("WEIR_BASELINE") ?: "";
	bool is_heap = strcmp(name, "heap") == 0;
	bool is_two_phase = strcmp(name, "two-phase") == 0;

	if (is_heap || strcmp(name, "locked-map") == 0)
		return plain_merge_create(job, grouping, input, stream_count, sink, is_heap,
					  consumer, err);
	if (!is_two_phase && strcmp(name, "synchronous") != 0)
		return error_set(
			err, -EINVAL,
			"WEIR_BASELINE must be heap, locked-map, two-phase or synchronous");
	TRY(__real_merge_create(job, grouping, input, stream_count, sink, consumer, err));
	*consumer = paced_merge_create(*consumer, stream_count, is_two_phase);
	return 0;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
