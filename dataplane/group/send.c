/* A node's part of a grouping. Each partition is sorted, rid of repeats, packed into blocks and
 * written as soon as those before it are, so the first are on the wire while later ones wait. */
#include "dataplane/group/block.h"
#include "dataplane/group/packer.h"
#include "dataplane/group/relay.h"

/* A worker that holds more than this waits for its turn. */
#define HELD_BYTES_MAX (512 * KIB)

struct sender_worker {
	struct packer *packer;
	struct buffer blocks; /* of one partition, track by track */
	struct buffer output;
};

struct sender {
	struct partition_visitor visitor;
	struct layout layout;
	struct relay *relay;
	struct sender_worker *workers;
};

/* Merges the tracks' blocks by their first heads. Track t's lie from starts[t] to ends[t]. */
static void interleave(struct sender_worker *worker, unsigned track_count, size_t *starts,
		       const size_t *ends)
{
	for (;;) {
		const struct block_header *earliest = NULL;
		unsigned its_track = 0;

		for (unsigned track = 0; track < track_count; track++) {
			if (starts[track] == ends[track])
				continue;

			const struct block_header *block =
				(const void *)(worker->blocks.data + starts[track]);

			if (!earliest || block->first < earliest->first) {
				earliest = block;
				its_track = track;
			}
		}
		if (!earliest)
			return;
		buffer_append(&worker->output, earliest, earliest->size);
		starts[its_track] += earliest->size;
	}
}

static int send_partition(struct partition_visitor *visitor, unsigned number,
			  const struct partition *partition, struct error *err)
{
	struct sender *sender = CONTAINER_OF(visitor, struct sender, visitor);
	struct sender_worker *worker = &sender->workers[number];
	size_t starts[TRACKS_MAX] = {0};
	size_t ends[TRACKS_MAX] = {0};

	worker->blocks.size = 0;
	for (unsigned track = 0; track < sender->layout.track_count; track++) {
		starts[track] = worker->blocks.size;
		TRY(packer_pack(worker->packer, partition, track, &worker->blocks, err));
		ends[track] = worker->blocks.size;
	}
	if (worker->blocks.data)
		interleave(worker, sender->layout.track_count, starts, ends);
	if (worker->output.size <= HELD_BYTES_MAX)
		return 0;
	TRY(relay_write(sender->relay, partition->turn, &worker->output, err));
	buffer_free(&worker->output);
	return 0;
}

static int end_turn(struct partition_visitor *visitor, unsigned worker, size_t turn,
		    struct error *err)
{
	struct sender *sender = CONTAINER_OF(visitor, struct sender, visitor);

	return relay_end_turn(sender->relay, turn, &sender->workers[worker].output, err);
}

static int send_all(struct sender *sender, struct job *job, struct row_source *source,
		    struct stream_writer *writer, struct error *err)
{
	const struct layout *layout = &sender->layout;
	struct budget *budget = &job->budget;
	struct block_preamble preamble = {BLOCK_FORMAT_VERSION, layout->fingerprint};

	TRY(writer->write(writer, &preamble, sizeof(preamble), err));
	sender->relay = relay_create(job, writer);
	sender->workers = memory_alloc(NULL, job->workers * sizeof(*sender->workers));
	for (unsigned i = 0; i < job->workers; i++)
		sender->workers[i] =
			(struct sender_worker){packer_create(layout, budget), {budget}, {budget}};

	int rc = partition_source(job, layout, source, &sender->visitor, err);

	for (unsigned i = 0; i < job->workers; i++) {
		struct sender_worker *worker = &sender->workers[i];

		packer_destroy(worker->packer);
		buffer_free(&worker->blocks);
		buffer_free(&worker->output);
	}
	memory_free(NULL, sender->workers);
	relay_destroy(sender->relay);
	return rc;
}

int grouping_send(struct job *job, const struct grouping *grouping, struct row_source *source,
		  struct stream_writer *writer, struct error *err)
{
	struct sender sender = {.visitor = {send_partition, end_turn}};
	int rc = layout_init(&sender.layout, grouping, source, err);

	if (rc == 0)
		rc = send_all(&sender, job, source, writer, err);
	layout_free(&sender.layout);
	return rc;
}
