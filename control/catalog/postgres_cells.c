#include "control/catalog/postgres_cells.h"

#include <endian.h>
#include <glib.h>

enum {
	OID_INFERRED = 0,
	OID_BOOL = 16,
	OID_BYTEA = 17,
	OID_INT8 = 20,
	OID_INT2 = 21,
	OID_INT4 = 23,
	OID_TEXT = 25,
	OID_NUMERIC = 1700,
};

#define NUMERIC_BASE 10000
#define NUMERIC_NEGATIVE 0x4000

/* Returns the number of the next $n, or 0. */
static int next_parameter(const char **sql)
{
	const char *sign = strchr(*sql, '$');

	return sign ? (int)strtol(sign + 1, (char **)sql, 10) : 0;
}

static void set_parameter(struct pg_parameters *parameters, int index, const struct cell *cell,
			  struct arena *arena)
{
	static const Oid types[] = {[CELL_NULL] = OID_INFERRED,
				    [CELL_NUMBER] = OID_INT8,
				    [CELL_TEXT] = OID_TEXT,
				    [CELL_BYTES] = OID_BYTEA};
	uint64_t number = htobe64((uint64_t)cell->number);
	struct span value = {cell->text, cell->size};

	if (cell->kind == CELL_NUMBER)
		value = (struct span){arena_copy(arena, &number, sizeof(number)), sizeof(number)};
	else if (cell->kind == CELL_TEXT)
		value.size = strlen(cell->text);
	parameters->types[index] = types[cell->kind];
	parameters->values[index] = value.data;
	parameters->sizes[index] = (int)value.size;
}

struct pg_parameters pg_parameters_of(const char *sql, const struct cell *cells,
				      struct arena *arena)
{
	int count = 0;
	int number;

	for (const char *rest = sql; (number = next_parameter(&rest));)
		count = MAX(count, number);

	struct pg_parameters parameters = {
		count, ARENA_NEW(arena, Oid, count), ARENA_NEW(arena, const char *, count),
		ARENA_NEW(arena, int, count), ARENA_NEW(arena, int, count)};

	/* The server wants a type even for a parameter that the statement passes over. */
	for (int i = 0; i < count; i++) {
		parameters.types[i] = OID_TEXT;
		parameters.formats[i] = 1;
	}
	for (const char *rest = sql; (number = next_parameter(&rest));)
		set_parameter(&parameters, number - 1, &cells[number - 1], arena);
	return parameters;
}

static int64_t read_integer(const uint8_t *bytes, size_t size)
{
	uint64_t number = bytes[0] & 0x80 ? UINT64_MAX : 0;

	for (size_t i = 0; i < size; i++)
		number = number << 8 | bytes[i];
	return (int64_t)number;
}

/* The sum of bigints is a numeric: a count of digits, the first one's power, a sign, a scale, and
 * the digits, each in 16 bits. */
static int64_t read_numeric(const uint8_t *bytes)
{
	int64_t count = read_integer(bytes, 2);
	int64_t power = read_integer(bytes + 2, 2);
	uint64_t number = 0;

	for (int64_t i = 0; i <= power; i++)
		number = number * NUMERIC_BASE +
			 (i < count ? (uint64_t)read_integer(bytes + 8 + 2 * i, 2) : 0);
	return (int64_t)(read_integer(bytes + 4, 2) == NUMERIC_NEGATIVE ? -number : number);
}

static struct cell read_cell(const PGresult *rows, int row, int column, struct arena *arena)
{
	const uint8_t *bytes = (const uint8_t *)PQgetvalue(rows, row, column);
	size_t size = (size_t)PQgetlength(rows, row, column);
	Oid type = PQftype(rows, column);

	if (PQgetisnull(rows, row, column))
		return (struct cell){CELL_NULL};
	if (type == OID_INT8 || type == OID_INT4 || type == OID_INT2 || type == OID_BOOL)
		return (struct cell){CELL_NUMBER, read_integer(bytes, size)};
	if (type == OID_NUMERIC)
		return (struct cell){CELL_NUMBER, read_numeric(bytes)};
	/* libpq puts a NUL after every value. */
	return (struct cell){type == OID_BYTEA ? CELL_BYTES : CELL_TEXT,
			     .text = arena_copy(arena, bytes, size + 1), size};
}

void pg_read_rows(const PGresult *rows, struct result *result)
{
	size_t count = (size_t)PQntuples(rows);
	size_t width = (size_t)PQnfields(rows);
	struct cell *cells = ARENA_NEW(result->arena, struct cell, count * width);

	for (size_t i = 0; i < count * width; i++)
		cells[i] = read_cell(rows, (int)(i / width), (int)(i % width), result->arena);
	*result = (struct result){result->arena, count, width, cells};
}
