#include "dataplane/group/scatter.h"

#define SIEVE_SHARE 4
#define SIEVE_MEMORY_MAX (48 * MIB)
/* One partition in this many is compacted first, to see whether that pays. */
#define TRIAL_STRIDE 32

static size_t sieve_memory(size_t memory)
{
	return MIN(memory / SIEVE_SHARE, SIEVE_MEMORY_MAX);
}

size_t scatter_partitions_max(const struct layout *layout, size_t memory)
{
	return MAX(memory / (8 * CHUNK_SIZE * layout->tracks_used), 4);
}

static uint64_t partition_size(const struct shelf *shelf, size_t partition)
{
	uint64_t size = 0;

	for (unsigned track = 0; track < shelf->filing->layout->track_count; track++)
		size += bins_size(&shelf->bins, filing_bin(shelf->filing, partition, track));
	return size;
}

/* Sieves each chosen partition by itself, so that the sieve can remember all of it.
 * Adds the bytes that this removes to `removed`. */
static int compact(struct scatter *scatter, bool trial, struct shelf_reader *reader,
		   uint64_t *removed, struct error *err)
{
	const struct filing *filing = scatter->shelf.filing;
	struct sieve *sieve = &scatter->sieve;

	for (size_t partition = 0; partition < filing->cuts.count; partition++) {
		if ((partition % TRIAL_STRIDE == 0) != trial)
			continue;
		*removed += partition_size(&scatter->shelf, partition);
		TRY(sieve_flush(sieve, cuts_interval(&filing->cuts, partition), err));
		for (unsigned track = 0; track < filing->layout->track_count; track++)
			TRY(shelf_drain(&scatter->shelf, partition, track, reader, &sieve->sink,
					err));
		TRY(sieve_flush(sieve, INTERVAL_ALL, err));
		*removed -= partition_size(&scatter->shelf, partition);
	}
	return 0;
}

static int make_room(struct scatter *scatter, struct shelf_reader *reader, struct error *err)
{
	struct bins *bins = &scatter->shelf.bins;
	size_t partitions = scatter->shelf.filing->cuts.count;
	size_t tried = (partitions + TRIAL_STRIDE - 1) / TRIAL_STRIDE;
	uint64_t removed = 0;

	TRY(sieve_flush(&scatter->sieve, INTERVAL_ALL, err));

	size_t before = bins_resident(bins);

	TRY(compact(scatter, true, reader, &removed, err));
	if (removed * partitions / tried > before / 3)
		TRY(compact(scatter, false, reader, &removed, err));
	return bins_resident(bins) > before / 3 * 2 ? bins_spill(bins, false, err) : 0;
}

static int add_tuples(struct tuple_sink *sink, unsigned track, const struct tuples *tuples,
		      struct error *err)
{
	struct scatter *scatter = CONTAINER_OF(sink, struct scatter, sink);

	TRY(scatter->sieve.sink.add(&scatter->sieve.sink, track, tuples, err));
	if (bins_resident(&scatter->shelf.bins) < scatter->shelf_memory)
		return 0;

	struct shelf_reader *reader = shelf_reader_create(scatter->sieve.budget);
	int rc = make_room(scatter, reader, err);

	shelf_reader_destroy(reader);
	return rc;
}

void scatter_init(struct scatter *scatter, struct job *job, const struct filing *filing,
		  size_t memory, uint64_t expected_rows)
{
	size_t for_sieve = sieve_memory(memory);

	scatter->sink = (struct tuple_sink){add_tuples};
	/* The shelf must also take what the sieve holds, and it grows a slab at a time. */
	scatter->shelf_memory = MAX(memory - for_sieve - for_sieve / 2, 2 * SLAB_SIZE) - SLAB_SIZE;
	shelf_init(&scatter->shelf, job, filing);
	sieve_init(&scatter->sieve, filing->layout, &job->budget, for_sieve, expected_rows,
		   &scatter->shelf.sink);
}

void scatter_free(struct scatter *scatter)
{
	sieve_free(&scatter->sieve);
	shelf_free(&scatter->shelf);
}

int scatter_finish(struct scatter *scatter, struct error *err)
{
	TRY(sieve_flush(&scatter->sieve, INTERVAL_ALL, err));
	sieve_free(&scatter->sieve);
	return 0;
}
