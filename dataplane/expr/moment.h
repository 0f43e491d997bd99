/* What the date and time functions share. */
#pragma once

#include "dataplane/expr/function.h"
#include "weir/storage/types/interval.h"

/* The zone in which an argument's clock fields are read: UTC unless it is a timestamptz. */
static inline const struct zone *zone_of(const struct call *call, size_t position)
{
	return call_argument_type(call, position) == TYPE_TIMESTAMPTZ ? call->context->zone : NULL;
}

/* What a zone's clocks show at a finite instant. */
static inline datum to_local(const struct zone *zone, datum instant)
{
	return zone ? instant + zone_offset_us(zone, instant) : instant;
}

static inline WEIR_MUST_CHECK int give_timestamp(const struct call *call, __int128 moment,
						 datum *out)
{
	return timestamp_in_range(moment) ? give(out, (datum)moment)
					  : timestamp_range_error(call->err);
}

/* Gives the instant at which a zone's clocks show `local`. */
static inline WEIR_MUST_CHECK int from_local(const struct call *call, const struct zone *zone,
					     __int128 local, datum *out)
{
	if (zone && local == (datum)local)
		local -= zone_local_offset_us(zone, (datum)local);
	return give_timestamp(call, local, out);
}

/* These read a text argument. A unit is for the call's second argument. */
WEIR_MUST_CHECK int call_unit(struct call *call, datum name, enum time_unit *unit);
WEIR_MUST_CHECK int call_zone(struct call *call, datum name, const struct zone **zone);
/* Words the error for a unit that the call's second argument lacks. */
WEIR_MUST_CHECK int unit_not_supported(const struct call *call, datum name);

/* extract(epoch from moment). */
datum epoch_seconds(datum moment, struct arena *arena);

/* Finds the unit of a call whose first argument is a constant that names one. */
bool constant_unit(const struct call *call, enum time_unit *unit);
