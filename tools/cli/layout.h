/* What the printer asks of each format. */
#pragma once

#include "weir/storage/types/batch.h"

struct sheet {
	struct arena arena; /* lasts as long as the result */
	const struct column *columns;
	size_t column_count;
	uint64_t row_count; /* before the row that is being added */
	struct buffer out;  /* text that is ready to be written */
	struct buffer held; /* for the layout's own use, as is `state` */
	void *state;
};

struct layout {
	const char *name;
	void (*begin)(struct sheet *sheet);
	void (*add_row)(struct sheet *sheet, const struct span *values);
	void (*end)(struct sheet *sheet, bool complete); /* may be absent */
};

extern const struct layout table_layout;
extern const struct layout csv_layout;
extern const struct layout json_layout;

static inline bool column_is_number(const struct column *column)
{
	return (column->type >= TYPE_INT2 && column->type <= TYPE_FLOAT8) ||
	       column->type == TYPE_NUMERIC;
}

static inline struct span column_title(const struct column *column)
{
	return (struct span){column->name, strlen(column->name)};
}

static inline void sheet_put(struct sheet *sheet, char character)
{
	*(char *)buffer_extend(&sheet->out, 1) = character;
}
