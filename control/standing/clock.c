#include "control/standing/clock.h"

#define VOTES_MASK 15
#define SHARE_DIVISOR 10

_Static_assert(CLOCK_QUORUM <= VOTES_MASK, "a doubt's votes must fit its low bits");

struct doubt {
	datum time;
	uint64_t votes;
};

static struct doubt doubt_of(struct event_clock clock)
{
	return (struct doubt){clock.doubt & ~VOTES_MASK, (uint64_t)clock.doubt & VOTES_MASK};
}

static datum doubt_pack(struct doubt doubt)
{
	return (doubt.time & ~VOTES_MASK) | (datum)MIN(doubt.votes, VOTES_MASK);
}

struct sighting sighting_at(datum now)
{
	return (struct sighting){now, INT64_MAX, INT64_MIN, INT64_MAX};
}

static void list_day(struct sighting *sighting, struct day day)
{
	size_t at = sighting->day_count;

	sighting->day_count = MIN(at + 1, SIGHTING_DAYS_MAX);
	for (; at > 0 && sighting->days[at - 1].latest < day.latest; at--)
		if (at < SIGHTING_DAYS_MAX)
			sighting->days[at] = sighting->days[at - 1];
	if (at < SIGHTING_DAYS_MAX)
		sighting->days[at] = day;
}

void sighting_add(struct sighting *sighting, struct day day)
{
	sighting->earliest = MIN(sighting->earliest, day.earliest);
	if (!timestamp_is_finite(day.earliest))
		return;
	sighting->latest = MAX(sighting->latest, day.latest);
	sighting->rows += day.rows;
	if (day.earliest <= sighting->now) {
		list_day(sighting, day);
		return;
	}
	sighting->earliest_future = MIN(sighting->earliest_future, day.earliest);
	sighting->future_rows += day.rows;
}

datum event_clock_lone_row(struct event_clock clock)
{
	struct doubt doubt = doubt_of(clock);

	return clock.time == INT64_MIN && doubt.votes == 1 ? doubt.time : INT64_MAX;
}

/* Goes back over the days, from leap to leap, until it comes to some that are believed. `earlier`
 * is a doubt that is among the days. Returns the new doubt, if there is one. */
static struct doubt believe_days(struct event_clock *clock, const struct sighting *sighting,
				 struct doubt earlier)
{
	const struct day *day = sighting->days, *end = day + sighting->day_count, *last = day;
	bool is_first = clock->time == INT64_MIN;
	struct doubt doubt = {INT64_MAX};
	uint64_t rows = 0; /* from `day` on */

	for (; day < end; day++) {
		datum before = MAX(clock->time, day + 1 < end ? day[1].latest : INT64_MIN);

		rows += day->rows;
		if (day->earliest - CLOCK_LEAP_US <= clock->time)
			break;
		if (day->earliest - CLOCK_LEAP_US <= before)
			continue;

		uint64_t votes = rows + (day->earliest <= earlier.time ? earlier.votes : 0);
		bool has_share = rows * SHARE_DIVISOR >= sighting->rows;
		/* With no time yet, it may be the rows before the leap that are absurd. */
		bool leads = is_first && (before == INT64_MIN ||
					  3 * rows > 2 * (sighting->rows + earlier.votes));

		if ((has_share && votes >= CLOCK_QUORUM) || (leads && votes > 1) ||
		    day + 1 == sighting->days + SIGHTING_DAYS_MAX)
			break;
		doubt = (struct doubt){day->earliest, has_share || leads ? votes : 0};
		last = day + 1;
	}
	if (last < end)
		clock->time = MAX(clock->time, last->latest);
	return doubt;
}

void event_clock_advance(struct event_clock *clock, const struct sighting *sighting)
{
	struct doubt earlier = doubt_of(*clock), future = {sighting->earliest_future};
	struct sighting all = *sighting;

	if (!sighting->rows)
		return;
	if (earlier.time > sighting->now)
		future.time = MIN(future.time, earlier.time);
	/* Rows that are still in the future have reached any doubt that is past. */
	if (earlier.time <= MIN(sighting->now, sighting->latest) ||
	    earlier.time == event_clock_lone_row(*clock))
		list_day(&all, (struct day){earlier.time, earlier.time, sighting->future_rows});
	else
		earlier.votes = 0;

	struct doubt leap = believe_days(clock, &all, earlier);

	clock->doubt = doubt_pack(leap.time < future.time ? leap : future);
}
