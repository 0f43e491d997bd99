/* The soak's rows come in numbered batches, each of which follows from the seed alone. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define ROWS_DEFINITION                                                                            \
	"(ts timestamptz, batch int, device smallint, source inet, port int, tag text, "           \
	"bytes bigint)"

/* A batch's times are scattered over the BATCH_SPAN_S from batch_start_s(). */
#define BATCH_STEP_S 10
#define BATCH_SPAN_S 30
#define PORT_COUNT 1024
#define CELL_NULL (-1)

enum field {
	FIELD_TIME, /* in seconds since 1970 */
	FIELD_BATCH,
	FIELD_DEVICE,
	FIELD_SOURCE,
	FIELD_PORT,
	FIELD_TAG,
	FIELD_BYTES,
	FIELD_COUNT,
};

/* Different numbers stand for different values. */
struct row {
	int64_t cells[FIELD_COUNT];
};

extern const char *const field_names[FIELD_COUNT];

int64_t batch_start_s(uint32_t batch);
uint32_t batch_row_count(uint32_t batch);
struct row batch_row(uint64_t seed, uint32_t batch, uint32_t index);
/* For g_free(). */
char *batch_csv(uint64_t seed, uint32_t batch);

/* As PostgreSQL prints it, with nothing for NULL. */
void cell_append(GString *text, enum field field, int64_t cell);
/* As a constant of SQL. */
void time_append(GString *sql, int64_t time_s);
