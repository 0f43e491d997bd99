/* A zone's offsets from UTC through time, read from tzdata's files (RFC 8536) or a POSIX TZ string.
 * GLib's GTimeZone is not used, since it misreads the rules that some files give for the future. */
#pragma once

#include "weir/storage/base/common.h"

/* A change that comes each year, on the `week`th `weekday` of a month. Week 5 is the last. */
struct yearly_change {
	int month;
	int week;
	int weekday;  /* Sunday is 0 */
	int32_t time; /* in seconds, on the clocks before the change */
	int32_t offset;
};

/* Offsets are in seconds east of Greenwich. */
struct zone_rules {
	size_t change_count;
	int64_t *change_times; /* Unix times */
	int32_t *offsets;      /* the one before each change; both lists are for g_free() */
	/* After the last change. With no daylight saving, only `to_standard.offset` is set. */
	struct yearly_change to_daylight;
	struct yearly_change to_standard;
};

bool zone_rules_from_file(struct span file, struct zone_rules *rules);
bool zone_rules_from_posix(struct span text, struct zone_rules *rules);
int32_t zone_rules_offset(const struct zone_rules *rules, int64_t unix_time);
