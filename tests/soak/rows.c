#include "tests/soak/rows.h"

#include <inttypes.h>
#include <time.h>

#include "weir/storage/base/random.h"

#define FIRST_TIME_S 1577836800 /* in 2020: only times that are past close windows */
#define SOURCE_COUNT 60000

const char *const field_names[] = {"ts", "batch", "device", "source", "port", "tag", "bytes"};

int64_t batch_start_s(uint32_t batch)
{
	return FIRST_TIME_S + (int64_t)batch * BATCH_STEP_S;
}

/* The sizes repeat, so that any long run of batches has as many rows as any other. */
uint32_t batch_row_count(uint32_t batch)
{
	static const uint32_t sizes[] = {900, 1,   300,	 2000, 40,  700, 1200, 100,
					 500, 800, 3000, 7,    600, 200, 1500, 20000};

	return sizes[batch % G_N_ELEMENTS(sizes)];
}

struct row batch_row(uint64_t seed, uint32_t batch, uint32_t index)
{
	uint64_t random = random_next(&seed) ^ ((uint64_t)batch << 32 | index);
	struct row row = {{[FIELD_BATCH] = batch}};
	int64_t *cells = row.cells;

	random = random_next(&random);
	cells[FIELD_TIME] = batch_start_s(batch) + (int64_t)random_below(&random, BATCH_SPAN_S);
	cells[FIELD_DEVICE] = (int64_t)random_below(&random, 16);
	cells[FIELD_SOURCE] =
		(int64_t)random_below(&random, 1 + random_below(&random, SOURCE_COUNT));
	cells[FIELD_PORT] = (int64_t)random_below(&random, PORT_COUNT + 1) + CELL_NULL;
	cells[FIELD_TAG] = (int64_t)random_below(&random, 41) + CELL_NULL;
	cells[FIELD_BYTES] = (int64_t)random_below(&random, 1000000);
	return row;
}

char *batch_csv(uint64_t seed, uint32_t batch)
{
	GString *text = g_string_new(NULL);

	for (uint32_t i = 0; i < batch_row_count(batch); i++) {
		struct row row = batch_row(seed, batch, i);

		for (enum field field = 0; field < FIELD_COUNT; field++) {
			cell_append(text, field, row.cells[field]);
			g_string_append_c(text, field + 1 < FIELD_COUNT ? ',' : '\n');
		}
	}
	return g_string_free(text, false);
}

/* A few sources are IPv6, and half of the tags are too long for a key's code. */
void cell_append(GString *text, enum field field, int64_t cell)
{
	char printed[48];
	unsigned number = (unsigned)cell;
	struct tm parts;

	if (cell == CELL_NULL)
		return;
	if (field == FIELD_TIME)
		strftime(printed, sizeof(printed), "%F %T+00", gmtime_r(&(time_t){cell}, &parts));
	else if (field == FIELD_SOURCE && number % 64 == 63)
		g_snprintf(printed, sizeof(printed), "2001:db8::%x", number);
	else if (field == FIELD_SOURCE)
		g_snprintf(printed, sizeof(printed), "10.%u.%u.1", number % 256, number / 256);
	else if (field == FIELD_TAG)
		g_snprintf(printed, sizeof(printed), number % 2 ? "t%u" : "a longer tag %u",
			   number);
	else
		g_snprintf(printed, sizeof(printed), "%" PRId64, cell);
	g_string_append(text, printed);
}

void time_append(GString *sql, int64_t time_s)
{
	g_string_append_c(sql, '\'');
	cell_append(sql, FIELD_TIME, time_s);
	g_string_append_c(sql, '\'');
}
