/* A grouping within one process. Sorting only serves the wire, so each partition goes as it is
 * into the range maps that the appliance also uses. */
#include "dataplane/group/partition.h"
#include "dataplane/group/range.h"

struct local {
	struct partition_visitor visitor;
	struct job *job;
	struct layout layout;
	struct outlet *outlet;
	struct range *ranges;
};

static int merge_partition(struct partition_visitor *visitor, unsigned worker,
			   const struct partition *partition, struct error *err)
{
	struct local *local = CONTAINER_OF(visitor, struct local, visitor);
	struct range *range = &local->ranges[worker];
	size_t expected[TRACKS_MAX];

	for (unsigned track = 0; track < local->layout.track_count; track++)
		expected[track] = partition_tuples(partition, track);
	range_open(range, partition->interval, expected);
	for (unsigned track = 0; track < local->layout.track_count; track++)
		if (expected[track])
			TRY(partition_read(partition, track, &range->sink, err));
	local->job->counters.tuples_merged += range->tuples_taken;
	return range_close(range, local->outlet, worker, err);
}

int grouping_run(struct job *job, const struct grouping *grouping, struct row_source *source,
		 struct row_sink *sink, struct error *err)
{
	struct local local = {.visitor = {merge_partition}, .job = job};
	int rc = layout_init(&local.layout, grouping, source, err);

	if (rc == 0) {
		local.outlet = outlet_create(job, &local.layout, sink);
		local.ranges = memory_alloc(NULL, job->workers * sizeof(*local.ranges));
		for (unsigned worker = 0; worker < job->workers; worker++)
			range_init(&local.ranges[worker], &local.layout, &job->budget);
		rc = partition_source(job, &local.layout, source, &local.visitor, err);
		for (unsigned worker = 0; worker < job->workers; worker++)
			range_free(&local.ranges[worker]);
		memory_free(NULL, local.ranges);
		outlet_destroy(local.outlet);
	}
	layout_free(&local.layout);
	return rc;
}
