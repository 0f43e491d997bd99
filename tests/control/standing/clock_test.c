#include "control/standing/clock.h"

#include "tests/support/test.h"

#define DAY(number) ((number)*US_PER_DAY)
#define NONE INT64_MIN

/* Each load has up to three days, of which those with no rows are left out. */
static const struct clock_case {
	const char *name;
	struct {
		int64_t now;
		struct {
			int64_t day;
			uint64_t rows;
		} days[3];
	} loads[3];
	datum time;
} cases[] = {
	{"no rows set no time", {{100}}, NONE},
	{"the first row is believed", {{100, {{7, 1}}}}, DAY(7)},
	{"days come in any order", {{100, {{8, 1}, {9, 1}, {7, 1}}}}, DAY(9)},
	{"time does not go back", {{100, {{9, 1}}}, {100, {{7, 5}}}}, DAY(9)},
	{"the future is not believed", {{100, {{7, 1}, {101, 9}}}, {100, {{101, 9}}}}, DAY(7)},
	{"clocks that are always ahead still move time",
	 {{100, {{101, 9}}}, {102, {{103, 9}}}},
	 DAY(101)},
	{"a future time is not believed just for being past",
	 {{100, {{7, 1}, {101, 1}}}, {102, {{8, 1}}}},
	 DAY(8)},
	{"a lone leap is not believed", {{100, {{7, 1}, {38, 1}}}, {100, {{8, 1}}}}, DAY(8)},
	{"a step of thirty days is no leap", {{100, {{7, 1}}}, {100, {{37, 1}}}}, DAY(37)},
	{"two rows may leap", {{100, {{7, 1}}}, {100, {{90, 2}}}}, DAY(90)},
	{"so may two loads of one row",
	 {{100, {{7, 1}}}, {100, {{90, 1}}}, {100, {{91, 1}}}},
	 DAY(91)},
};

static void test_clock(void **state)
{
	const struct clock_case *test = *state;
	struct event_clock clock = EVENT_CLOCK_START;

	for (size_t i = 0; i < COUNT_OF(test->loads) && test->loads[i].now; i++) {
		struct sighting sighting = sighting_at(DAY(test->loads[i].now));

		for (size_t at = 0; at < COUNT_OF(test->loads[i].days); at++) {
			datum time = DAY(test->loads[i].days[at].day);
			uint64_t rows = test->loads[i].days[at].rows;

			if (rows)
				sighting_add(&sighting, (struct day){time, time, rows});
		}
		event_clock_advance(&clock, &sighting);
	}
	assert_int_equal(clock.time, test->time);
}

int main(void)
{
	return run_cases(cases, test_clock);
}
