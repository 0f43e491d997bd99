/* Feeds bytes to a reader, and prints the rows that come out. */
#pragma once

#include <glib.h>

#include "tests/support/test.h"
#include "weir/storage/ingest/options.h"

struct rig {
	struct job job;
	struct byte_source source;
	struct span unread;
	struct ingest_target target;
	struct row_sink sink;
	pthread_mutex_t lock;
	GString *rows; /* "1|a\n", with ~ for NULL */
	struct error err;
};

/* The input is borrowed, and is handed over in ragged pieces. */
void rig_open(struct rig *rig, struct span input, const struct table_column *columns, size_t count);
/* Checks that no memory is still charged. */
void rig_close(struct rig *rig);

/* `expected` is the rows, or "!" and a part of the error's message. */
void rig_expect(const struct rig *rig, int rc, const char *expected);

/* A string's bytes, NULs and all. */
#define BYTES(literal)                                                                             \
	{                                                                                          \
		literal, sizeof(literal) - 1                                                       \
	}
