/* Event time: how far a table's rows say that time has come. It never goes back, and no single row
 * can throw it forward. It touches no real clock. */
#pragma once

#include "weir/storage/types/calendar.h"

/* A lone row that is this far ahead of all others is doubted. */
#define CLOCK_LEAP_US (30 * US_PER_DAY)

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
	struct day last_days[2]; /* that are past: the last, and the one before */
};

struct sighting sighting_at(datum now);
void sighting_add(struct sighting *sighting, struct day day);

/* Stored as it is. */
struct event_clock {
	datum time;    /* INT64_MIN until a row has set it */
	datum doubted; /* the earliest later time that was seen and not believed, or INT64_MAX */
};

#define EVENT_CLOCK_START ((struct event_clock){INT64_MIN, INT64_MAX})

/* Moves to the latest time that is believed. One in the future is doubted, as is a lone leap. A
 * doubted time is believed once it is past, and a later sighting has reached it too. */
void event_clock_advance(struct event_clock *clock, const struct sighting *sighting);
