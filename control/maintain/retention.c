#include "control/maintain/retention.h"

#include <glib.h>

#include "weir/dataplane/expr/build.h"
#include "weir/storage/types/interval.h"
#include "weir/storage/types/value.h"

#define GRACE_DIVISOR 20
#define GRACE_US_MIN G_TIME_SPAN_SECOND
#define GRACE_US_MAX G_TIME_SPAN_HOUR

static bool is_timestamp(enum type type)
{
	return type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ;
}

/* By default it is the first, which adding a column cannot change. */
static int find_column(const struct catalog_table *table, uint32_t *column, struct error *err)
{
	const char *name = catalog_option(table, OPTION_RETENTION_BY);

	for (*column = 0; *column < table->column_count; ++*column)
		if (is_timestamp(table->columns[*column].type) &&
		    (!name || strcmp(table->columns[*column].name, name) == 0))
			return 0;
	if (name)
		return error_sql(err, "42703",
				 "retention_by names \"%s\", which is not a timestamp column",
				 name);
	return error_sql(err, "22023", "retention needs a timestamp column");
}

static int find_cutoff(const char *text, datum now, struct arena *arena, datum *cutoff,
		       struct error *err)
{
	const struct expr *difference;
	datum length;

	/* A bare number would be seconds, which is seldom what was meant. */
	if (!text[strspn(text, "0123456789.+- ")])
		return error_sql(err, "22023", "retention needs a unit, as in '30 days'");
	TRY(value_parse(TYPE_INTERVAL, (struct span){text, strlen(text)}, NULL, arena, &length,
			err));
	TRY(build_operator(&(struct expr_builder){arena, {.now = now}, err}, "-",
			   expr_constant(arena, TYPE_TIMESTAMPTZ, now),
			   expr_constant(arena, TYPE_INTERVAL, length), &difference));

	struct interval parts = datum_to_interval(length);

	if (parts.months < 0 || parts.days < 0 || parts.time_us < 0 ||
	    difference->kind != EXPR_CONSTANT || difference->value > now - G_TIME_SPAN_SECOND)
		return error_sql(err, "22023",
				 "retention takes from a second to 6000 years, not \"%s\"", text);
	*cutoff = difference->value;
	return 0;
}

int retention_find(const struct catalog_table *table, datum now, struct retention *retention,
		   struct error *err)
{
	const char *length = catalog_option(table, OPTION_RETENTION);
	struct arena arena = {0};

	*retention = (struct retention){0};
	if (length || catalog_option(table, OPTION_RETENTION_BY))
		TRY(find_column(table, &retention->column, err));
	if (!length)
		return 0;

	int rc = find_cutoff(length, now, &arena, &retention->cutoff, err);

	arena_free(&arena);
	retention->grace_us =
		CLAMP((now - retention->cutoff) / GRACE_DIVISOR, GRACE_US_MIN, GRACE_US_MAX);
	return rc < 0 ? rc : 1;
}

int64_t retention_wait_us(const struct catalog_table *table, const struct retention *retention)
{
	datum oldest =
		MIN(table->bounds[retention->column].min, retention->cutoff + G_TIME_SPAN_DAY);
	datum bar = retention->cutoff - retention->grace_us;

	return oldest > bar ? oldest - bar : 0;
}

struct catalog_table retention_select(const struct catalog_table *table,
				      const struct retention *retention, bool are_whole,
				      struct arena *arena)
{
	struct segment_info *chosen = ARENA_NEW(arena, struct segment_info, table->segment_count);
	struct catalog_table part = *table;
	size_t count = 0;

	for (size_t i = 0; i < table->segment_count; i++) {
		struct bounds times = segment_bounds(&table->segments[i], retention->column);
		bool is_whole = times.max < retention->cutoff && !times.has_null;

		if (times.min < retention->cutoff && is_whole == are_whole)
			chosen[count++] = table->segments[i];
	}
	catalog_table_set_segments(&part, chosen, count, arena);
	return part;
}
