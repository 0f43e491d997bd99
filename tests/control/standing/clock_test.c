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
	} loads[4];
	datum time;
} cases[] = {
	{"no rows set no time", {{100}}, NONE},
	{"the first row alone sets none", {{100, {{90, 1}}}}, NONE},
	{"two first rows do", {{100, {{7, 2}}}}, DAY(7)},
	{"an absurd first row is passed over", {{100, {{90, 1}}}, {100, {{7, 1}}}}, DAY(7)},
	{"even if another comes with the rest",
	 {{100, {{90, 1}}}, {100, {{7, 5}, {90, 1}}}},
	 DAY(7)},
	{"absurdly old first rows hold nothing back", {{100, {{1, 1}, {90, 3}}}}, DAY(90)},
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
	{"nor are two rows on one day", {{100, {{7, 1}}}, {100, {{90, 2}}}}, DAY(7)},
	{"or on two", {{100, {{7, 1}, {50, 1}, {90, 1}}}}, DAY(7)},
	{"or in two loads", {{100, {{7, 2}}}, {100, {{90, 1}}}, {100, {{91, 1}}}}, DAY(7)},
	{"or two that were in the future",
	 {{100, {{7, 2}, {101, 1}}}, {102, {{8, 2}, {103, 1}}}},
	 DAY(8)},
	{"a step of thirty days is no leap", {{100, {{7, 1}}}, {100, {{37, 1}}}}, DAY(37)},
	{"ten rows may leap", {{100, {{7, 2}}}, {100, {{90, 10}}}}, DAY(90)},
	{"also in successive loads",
	 {{100, {{7, 2}}}, {100, {{90, 9}}}, {100, {{91, 1}}}},
	 DAY(91)},
	{"but not with a load that stays behind in between",
	 {{100, {{7, 2}, {90, 1}}}, {100, {{90, 8}}}, {100, {{8, 1}}}, {100, {{91, 1}}}},
	 DAY(8)},
	{"nor as under a tenth of their load", {{100, {{7, 901}, {90, 100}}}}, DAY(7)},
	{"a leap is believed as far as the next", {{100, {{7, 2}, {50, 10}, {90, 1}}}}, DAY(50)},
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

static void a_backfill_of_more_days_than_are_listed_is_believed(void **state)
{
	struct event_clock clock = {DAY(1), INT64_MAX};
	struct sighting sighting = sighting_at(DAY(5000));

	(void)state;
	for (int64_t i = 0; i < 1000; i++) {
		datum time = DAY(2 + i * 7 % 1000);

		sighting_add(&sighting, (struct day){time, time, 1});
	}
	sighting_add(&sighting, (struct day){DAY(4000), DAY(4000), 2});
	event_clock_advance(&clock, &sighting);
	assert_int_equal(clock.time, DAY(1001));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_backfill_of_more_days_than_are_listed_is_believed)};

	return run_cases(cases, test_clock) + cmocka_run_group_tests(tests, NULL, NULL);
}
