#include "storage/io/ring.h"

#include <liburing.h>

#include "weir/storage/base/memory.h"

struct ring {
	struct io_uring queues;
};

int ring_create(unsigned depth, struct ring **ring, struct error *err)
{
	struct ring *fresh = memory_alloc(NULL, sizeof(*fresh));
	int rc = io_uring_queue_init(depth, &fresh->queues, 0);

	if (rc < 0) {
		memory_free(NULL, fresh);
		return error_set(err, -EIO, "cannot start io_uring: %s", strerror(-rc));
	}
	*ring = fresh;
	return 0;
}

void ring_destroy(struct ring *ring)
{
	if (ring)
		io_uring_queue_exit(&ring->queues);
	memory_free(NULL, ring);
}

/* An entry that the kernel does not take now stays queued, and await_answer() submits it again. */
static void submit_from(struct ring *ring, struct transfer *transfer, uint32_t done)
{
	struct io_uring_sqe *entry = io_uring_get_sqe(&ring->queues);

	io_uring_prep_rw(transfer->is_write ? IORING_OP_WRITE : IORING_OP_READ, entry, transfer->fd,
			 (uint8_t *)transfer->bytes + done, transfer->size - done,
			 transfer->offset + done);
	io_uring_sqe_set_data(entry, transfer);
	transfer->answered = false;
	io_uring_submit(&ring->queues);
}

/* The kernel may use the bytes until it answers, so there is no giving up. */
static int await_answer(struct ring *ring, const struct transfer *transfer)
{
	while (!transfer->answered) {
		struct io_uring_cqe *completion;

		if (io_uring_peek_cqe(&ring->queues, &completion) < 0) {
			io_uring_submit_and_wait(&ring->queues, 1);
			continue;
		}

		struct transfer *answered = io_uring_cqe_get_data(completion);

		answered->answer = completion->res;
		answered->answered = true;
		io_uring_cqe_seen(&ring->queues, completion);
	}
	return transfer->answer;
}

void ring_start(struct ring *ring, struct transfer *transfer)
{
	transfer->pending = true;
	submit_from(ring, transfer, 0);
}

int ring_wait(struct ring *ring, struct transfer *transfer)
{
	if (!transfer->pending)
		return 0;
	transfer->pending = false;

	/* The kernel fails the requests of a thread that exits, so only a failure of this thread's
	 * own request stands. */
	int first = await_answer(ring, transfer);

	for (uint32_t done = (uint32_t)MAX(first, 0); done < transfer->size;) {
		submit_from(ring, transfer, done);

		int moved = await_answer(ring, transfer);

		if (moved <= 0)
			return moved < 0 ? moved : -ENODATA;
		done += (uint32_t)moved;
	}
	return 0;
}
