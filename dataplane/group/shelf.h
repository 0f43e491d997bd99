/* A shelf holds one worker's tuples, in a bin for each partition and track, in no order. */
#pragma once

#include "dataplane/group/bins.h"
#include "dataplane/group/filing.h"

struct shelf {
	struct tuple_sink sink; /* files tuples; a record may not have arguments */
	const struct filing *filing;
	struct bins bins;
	struct buffer record;
};

/* Reads shelves. One thread owns a reader. */
struct shelf_reader;

void shelf_init(struct shelf *shelf, struct job *job, const struct filing *filing);
void shelf_free(struct shelf *shelf);

struct shelf_reader *shelf_reader_create(struct budget *budget);
void shelf_reader_destroy(struct shelf_reader *reader);

WEIR_MUST_CHECK int shelf_read(const struct shelf *shelf, size_t partition, unsigned track,
			       struct shelf_reader *reader, struct tuple_sink *sink,
			       struct error *err);
/* Reads and removes the tuples that are in memory. The sink may file tuples meanwhile. */
WEIR_MUST_CHECK int shelf_drain(struct shelf *shelf, size_t partition, unsigned track,
				struct shelf_reader *reader, struct tuple_sink *sink,
				struct error *err);
