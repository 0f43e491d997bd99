/* Event time: how far a table's rows say that time has come. It never goes back, and a few absurd
 * rows cannot throw it forward. It touches no real clock. */
#pragma once

#include "weir/storage/types/calendar.h"

/* A longer stretch with no rows is a leap. */
#define CLOCK_LEAP_US (30 * US_PER_DAY)
/* A leap is believed once this many rows have made it. */
#define CLOCK_QUORUM 10
/* A leap that has rows on more days than this after it is simply believed. */
#define SIGHTING_DAYS_MAX 32

/* The rows of one day, all of which are past or all in the future. */
struct day {
	datum earliest;
	datum latest;
	uint64_t rows;
};

/* The times of some new rows. Only `earliest` may be infinite. Start with sighting_at(). */
struct sighting {
	datum now;
	datum earliest;
	datum latest;
	datum earliest_future;
	uint64_t rows; /* that have a finite time */
	uint64_t future_rows;
	size_t day_count;
	struct day days[SIGHTING_DAYS_MAX]; /* the last that are past, latest first */
};

struct sighting sighting_at(datum now);
void sighting_add(struct sighting *sighting, struct day day);

/* Stored as it is. */
struct event_clock {
	datum time; /* INT64_MIN until rows have set it */
	/* The earliest later time that was seen and not believed, or INT64_MAX. Its low four bits
	 * count the rows that vouch for it. */
	datum doubt;
};

#define EVENT_CLOCK_START ((struct event_clock){INT64_MIN, INT64_MAX})

/* Moves to the latest time that is believed. Three kinds are doubted:
 * - one in the future, until it is past and a later sighting has reached it too;
 * - a leap, until a quorum has made it, in successive sightings of which it had a tenth or more;
 * - the very first row's, until there is another. */
void event_clock_advance(struct event_clock *clock, const struct sighting *sighting);
/* The time of the one past row that a clock has seen, or else INT64_MAX. */
datum event_clock_lone_row(struct event_clock clock);
