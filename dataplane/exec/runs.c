/* A tournament picks each next row: node n of the tree holds the run that lost there, its children
 * are 2n and 2n + 1, and run r is leaf count + r. */
#include "dataplane/exec/runs.h"

#define OUTPUT_BLOBS_MAX (256 * KIB)

struct contender {
	struct spool_cursor cursor;
	struct batch batch; /* no rows once the run has ended */
	size_t row;
	unsigned __int128 digests[BATCH_ROWS];
};

struct tournament {
	const struct order *order;
	size_t count;
	struct contender *contenders;
	unsigned __int128 *heads; /* the digest of each run's next row */
	uint32_t *losers;
};

/* Moves to the run's next row. */
static int advance(struct tournament *tournament, uint32_t run, struct error *err)
{
	struct contender *contender = &tournament->contenders[run];

	if (++contender->row >= contender->batch.rows) {
		contender->row = contender->batch.rows = 0;
		contender->digests[0] = ORDER_NO_DIGEST;
		TRY(spool_cursor_next(&contender->cursor, &contender->batch, err));
		if (contender->batch.rows)
			order_digest(tournament->order, &contender->batch, contender->digests);
	}
	tournament->heads[run] = contender->digests[contender->row];
	return 0;
}

static bool beats_by_rows(const struct tournament *tournament, uint32_t left, uint32_t right)
{
	const struct contender *first = &tournament->contenders[left];
	const struct contender *second = &tournament->contenders[right];

	if (!first->batch.rows || !second->batch.rows)
		return first->batch.rows > 0;
	return order_compare(tournament->order, first->batch.columns, first->row,
			     second->batch.columns, second->row) < 0;
}

WEIR_INLINE bool beats(const struct tournament *tournament, uint32_t left, uint32_t right)
{
	unsigned __int128 first = tournament->heads[left];
	unsigned __int128 second = tournament->heads[right];

	if (first == second || first == ORDER_NO_DIGEST || second == ORDER_NO_DIGEST)
		return beats_by_rows(tournament, left, right);
	return first < second;
}

/* Plays `run` against the one that waits at `node`, and returns the winner. */
WEIR_INLINE uint32_t play(struct tournament *tournament, size_t node, uint32_t run)
{
	uint32_t other = tournament->losers[node];
	/* The outcome is a coin toss, so the two change places without a branch. */
	uint32_t swap = (other ^ run) & -(uint32_t)beats(tournament, other, run);

	tournament->losers[node] = other ^ swap;
	return run ^ swap;
}

static uint32_t play_all(struct tournament *tournament, size_t node)
{
	if (node >= tournament->count)
		return (uint32_t)(node - tournament->count);
	tournament->losers[node] = play_all(tournament, 2 * node);
	return play(tournament, node, play_all(tournament, 2 * node + 1));
}

static void copy_row(struct batch_builder *output, const struct contender *from)
{
	for (size_t i = 0; i < output->column_count; i++) {
		const struct vector *column = &from->batch.columns[i];

		if (vector_is_null(column, from->row))
			batch_builder_set_null(output, i);
		else
			batch_builder_set(output, i,
					  datum_keep(&output->arena, column->type,
						     column->values[from->row]));
	}
}

static int emit_winners(struct job *job, struct tournament *tournament,
			struct batch_builder *output, struct row_sink *sink, struct error *err)
{
	for (uint32_t run = 0; run < tournament->count; run++)
		TRY(advance(tournament, run, err));
	for (uint32_t run = play_all(tournament, 1); tournament->contenders[run].batch.rows;) {
		copy_row(output, &tournament->contenders[run]);
		if (batch_builder_end_row(output) || output->arena.held > OUTPUT_BLOBS_MAX) {
			TRY(job_check(job, err));

			int rc = batch_builder_flush(output, sink, 0, err);

			if (rc != 0)
				return rc;
		}
		TRY(advance(tournament, run, err));
		for (size_t node = (tournament->count + run) / 2; node > 0; node /= 2)
			run = play(tournament, node, run);
	}
	return batch_builder_flush(output, sink, 0, err);
}

static int merge(struct job *job, const struct order *order, struct spool **runs, size_t count,
		 struct row_sink *sink, struct error *err)
{
	struct budget *budget = &job->budget;
	struct tournament tournament = {
		order,
		count,
		memory_zalloc(budget, count * sizeof(*tournament.contenders)),
		memory_alloc(budget, count * sizeof(*tournament.heads)),
		memory_alloc(budget, count * sizeof(*tournament.losers)),
	};
	struct shape shape = spool_shape(runs[0]);
	struct batch_builder output;

	batch_builder_init(&output, budget, shape.types, shape.width);
	for (size_t i = 0; i < count; i++)
		spool_cursor_init(&tournament.contenders[i].cursor, runs[i]);

	int rc = emit_winners(job, &tournament, &output, sink, err);

	for (size_t i = 0; i < count; i++)
		spool_cursor_free(&tournament.contenders[i].cursor);
	batch_builder_free(&output);
	memory_free(budget, tournament.contenders);
	memory_free(budget, tournament.heads);
	memory_free(budget, tournament.losers);
	return MIN(rc, 0);
}

/* The longer run takes the place of the last. */
static int merge_into_run(struct page_store *store, const struct order *order, struct spool **runs,
			  size_t count, struct error *err)
{
	struct spool *longer = spool_create(store, spool_shape(runs[0]), SPOOL_PLAIN);
	int rc = merge(store->job, order, runs, count, spool_sink(longer), err);

	for (size_t i = 0; i < count; i++) {
		spool_destroy(runs[i]);
		runs[i] = NULL;
	}
	runs[count - 1] = longer;
	return rc < 0 ? rc : spool_seal(longer, err);
}

static size_t find_fan_in(const struct job *job, struct spool **runs, size_t count)
{
	size_t cursor_size = 1;

	for (size_t i = 0; i < count; i++)
		cursor_size =
			MAX(cursor_size, spool_cursor_size(runs[i]) + sizeof(struct contender));
	return MAX(budget_room(&job->budget) / 2 / cursor_size, 2);
}

int runs_merge(struct page_store *store, const struct order *order, struct spool **runs,
	       size_t count, struct row_sink *sink, struct error *err)
{
	size_t fan_in;

	while (count > (fan_in = find_fan_in(store->job, runs, count))) {
		size_t merged = 0;

		for (size_t first = 0; first < count; first += fan_in) {
			size_t last = MIN(first + fan_in, count) - 1;

			TRY(merge_into_run(store, order, runs + first, last - first + 1, err));

			struct spool *longer = runs[last];

			runs[last] = NULL;
			runs[merged++] = longer;
		}
		count = merged;
	}
	return merge(store->job, order, runs, count, sink, err);
}
