/* The calendar's arithmetic and the names of its units. */
#include "weir/storage/types/calendar.h"

#include "storage/types/cursor.h"

/* Years are counted from March here, which puts the leap day last. */
#define DAYS_PER_400_YEARS 146097
#define MARCH_2000 60

int64_t date_from_civil(struct civil_date civil)
{
	int64_t years = civil.year - 2000 - (civil.month < 3);
	int months = civil.month + (civil.month < 3 ? 9 : -3);
	int64_t centuries = floor_divide(years, 100);

	return MARCH_2000 + years * 365 + (years >> 2) - centuries + (centuries >> 2) +
	       (153 * months + 2) / 5 + civil.day - 1;
}

struct civil_date date_to_civil(int64_t date)
{
	int64_t cycles = floor_divide(date - MARCH_2000, DAYS_PER_400_YEARS);
	unsigned days = (unsigned)(date - MARCH_2000 - cycles * DAYS_PER_400_YEARS);
	unsigned centuries = MIN(days / 36524, 3);

	days -= centuries * 36524;

	unsigned years = (4 * days + 3) / 1461;

	days -= 1461 * years / 4;

	unsigned months = (5 * days + 2) / 153;

	return (struct civil_date){
		.year = 2000 + cycles * 400 + centuries * 100 + years + (months >= 10),
		.month = (int)(months >= 10 ? months - 9 : months + 3),
		.day = (int)(days - (153 * months + 2) / 5 + 1),
	};
}

int days_in_month(int64_t year, int month)
{
	if (month == 2)
		return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
	return 30 + ((month + month / 8) & 1);
}

/* PostgreSQL reads only the first ten letters of a unit. */
#define UNIT_NAME_MAX 10

static const char *const unit_names[][7] = {
	[UNIT_MICROSECOND] = {"microsecon", "us", "usec", "usecs", "usecond", "useconds"},
	[UNIT_MILLISECOND] = {"millisecon", "ms", "msec", "msecs", "msecond", "mseconds"},
	[UNIT_SECOND] = {"second", "seconds", "s", "sec", "secs"},
	[UNIT_MINUTE] = {"minute", "minutes", "m", "min", "mins"},
	[UNIT_HOUR] = {"hour", "hours", "h", "hr", "hrs"},
	[UNIT_DAY] = {"day", "days", "d"},
	[UNIT_WEEK] = {"week", "weeks", "w"},
	[UNIT_MONTH] = {"month", "months", "mon", "mons"},
	[UNIT_QUARTER] = {"quarter", "qtr"},
	[UNIT_YEAR] = {"year", "years", "y", "yr", "yrs"},
	[UNIT_DECADE] = {"decade", "decades", "dec", "decs"},
	[UNIT_CENTURY] = {"century", "centuries", "c", "cent"},
	[UNIT_MILLENNIUM] = {"millennium", "millennia", "mil", "mils"},
	[UNIT_EPOCH] = {"epoch"},
	[UNIT_DAY_OF_WEEK] = {"dow"},
	[UNIT_ISO_DAY_OF_WEEK] = {"isodow"},
	[UNIT_DAY_OF_YEAR] = {"doy"},
	[UNIT_ISO_YEAR] = {"isoyear"},
	[UNIT_JULIAN] = {"julian", "j", "jd"},
	[UNIT_ZONE] = {"timezone"},
	[UNIT_ZONE_HOUR] = {"timezone_h"},
	[UNIT_ZONE_MINUTE] = {"timezone_m"},
};

bool time_unit_find(struct span name, enum time_unit *unit)
{
	name.size = MIN(name.size, UNIT_NAME_MAX);
	for (*unit = 0; *unit < COUNT_OF(unit_names); ++*unit)
		for (const char *const *spelling = unit_names[*unit]; *spelling; spelling++)
			if (span_is_word(name, *spelling))
				return true;
	return false;
}

int64_t time_unit_us(enum time_unit unit)
{
	static const int64_t lengths[] = {1,	       1000,	   US_PER_SECOND, US_PER_MINUTE,
					  US_PER_HOUR, US_PER_DAY, 7 * US_PER_DAY};

	return lengths[unit];
}

int time_unit_months(enum time_unit unit)
{
	static const int lengths[] = {1, 3, 12, 120, 1200, 12000};

	return lengths[unit - UNIT_MONTH];
}
