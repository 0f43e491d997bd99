#include "control/standing/clock.h"

struct sighting sighting_at(datum now)
{
	struct day none = {INT64_MAX, INT64_MIN};

	return (struct sighting){now, INT64_MAX, INT64_MIN, INT64_MAX, {none, none}};
}

void sighting_add(struct sighting *sighting, struct day day)
{
	struct day *last = sighting->last_days;

	sighting->earliest = MIN(sighting->earliest, day.earliest);
	if (!timestamp_is_finite(day.earliest))
		return;
	sighting->latest = MAX(sighting->latest, day.latest);
	if (day.earliest > sighting->now) {
		sighting->earliest_future = MIN(sighting->earliest_future, day.earliest);
	} else if (day.latest > last[0].latest) {
		last[1] = last[0];
		last[0] = day;
	} else if (day.latest > last[1].latest) {
		last[1] = day;
	}
}

void event_clock_advance(struct event_clock *clock, const struct sighting *sighting)
{
	const struct day *last = sighting->last_days;
	datum doubted = sighting->earliest_future;

	if (clock->doubted <= MIN(sighting->now, sighting->latest))
		clock->time = MAX(clock->time, clock->doubted);
	clock->time = MAX(clock->time, last[1].latest);
	if (last[0].rows == 1 && clock->time != INT64_MIN &&
	    last[0].latest - CLOCK_LEAP_US > clock->time)
		doubted = last[0].latest;
	else
		clock->time = MAX(clock->time, last[0].latest);
	clock->doubted = clock->doubted > clock->time ? MIN(clock->doubted, doubted) : doubted;
}
