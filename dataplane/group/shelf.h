/* A shelf holds one worker's tuples, in a bin for each partition and track, in no order. */
#pragma once

#include "dataplane/group/bins.h"
#include "dataplane/group/cuts.h"

/* How tuples are filed. The shelves of all workers share one. */
struct filing {
	const struct layout *layout;
	struct cuts cuts;
	/* The bytes that a bare head takes: 4 if its partition tells the rest. 0 for records. */
	uint8_t head_sizes[TRACKS_MAX];
};

struct shelf {
	struct tuple_sink sink; /* files tuples, whose states must not be given as rows */
	const struct filing *filing;
	struct bins bins;
	struct buffer record;
};

/* Reads shelves. One thread owns a reader. */
struct shelf_reader;

void filing_init(struct filing *filing, const struct layout *layout,
		 const struct cuts_request *request);

void shelf_init(struct shelf *shelf, struct job *job, const struct filing *filing);
void shelf_free(struct shelf *shelf);

static inline size_t filing_bin(const struct filing *filing, size_t partition, unsigned track)
{
	return track * filing->cuts.count + partition;
}

/* The most tuples that `size` bytes of a track's bins can hold. */
uint64_t filing_tuples(const struct filing *filing, unsigned track, uint64_t size);

struct shelf_reader *shelf_reader_create(struct budget *budget);
void shelf_reader_destroy(struct shelf_reader *reader);

WEIR_MUST_CHECK int shelf_read(const struct shelf *shelf, size_t partition, unsigned track,
			       struct shelf_reader *reader, struct tuple_sink *sink,
			       struct error *err);
/* Reads and removes the tuples that are in memory. The sink may file tuples meanwhile. */
WEIR_MUST_CHECK int shelf_drain(struct shelf *shelf, size_t partition, unsigned track,
				struct shelf_reader *reader, struct tuple_sink *sink,
				struct error *err);
