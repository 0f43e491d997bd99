/* Each worker gathers rows until it has its share of memory, then sorts them into a run. The runs
 * are merged at the end. Under a limit, a worker trims its rows to the best so far, and the last of
 * those is the bar that later rows must beat. */
#include "dataplane/exec/sorter.h"

#include "dataplane/exec/chunk.h"
#include "dataplane/exec/runs.h"

/* Picking rows in sorted order slows down once they outgrow the caches. */
#define RUN_SIZE_MAX (8 * MIB)
#define RUN_SIZE_MIN (128 * KIB)

struct pile {
	struct rowset *rowset; /* absent while there are no rows */
	bool has_bar;	       /* at row keep - 1 */
	struct picker picker;
};

struct sorter {
	struct row_sink sink;
	struct page_store *store;
	struct job *job;
	struct order order;
	struct shape shape;
	uint64_t keep;
	size_t run_size;
	struct pile *piles; /* one for each worker */
	pthread_mutex_t lock;
	struct buffer runs; /* of struct spool *, under the lock */
};

struct rowset_sink {
	struct row_sink sink;
	struct rowset *rowset;
};

static int push_to_rowset(struct row_sink *sink, unsigned worker, const struct batch *batch,
			  struct error *err)
{
	(void)worker, (void)err;
	rowset_append(CONTAINER_OF(sink, struct rowset_sink, sink)->rowset, batch);
	return 0;
}

/* Empties the pile into the sink, in order. */
static int drain(struct sorter *sorter, struct pile *pile, struct row_sink *sink, struct error *err)
{
	uint32_t *rows = order_sort(&sorter->order, pile->rowset, &sorter->job->budget);
	size_t count = MIN(pile->rowset->rows, sorter->keep);
	int rc = 0;

	for (size_t first = 0; first < count && rc == 0; first += BATCH_ROWS) {
		struct batch batch = picker_take_rowset(&pile->picker, pile->rowset, rows + first,
							MIN(count - first, BATCH_ROWS));

		rc = job_check(sorter->job, err);
		if (rc == 0)
			rc = sink->push(sink, 0, &batch, err);
	}
	memory_free(&sorter->job->budget, rows);
	rowset_destroy(pile->rowset);
	pile->rowset = NULL;
	pile->has_bar = false;
	return MIN(rc, 0);
}

static int trim(struct sorter *sorter, struct pile *pile, struct error *err)
{
	struct rowset_sink best = {{push_to_rowset},
				   rowset_create(&sorter->job->budget, sorter->shape)};
	int rc = drain(sorter, pile, &best.sink, err);

	pile->rowset = best.rowset;
	pile->has_bar = rc == 0;
	return rc;
}

static int write_run(void *context, unsigned worker, size_t index, struct error *err)
{
	struct sorter *sorter = context;

	(void)worker;
	if (!sorter->piles[index].rowset)
		return 0;

	struct spool *run = spool_create(sorter->store, sorter->shape, SPOOL_PLAIN);

	pthread_mutex_lock(&sorter->lock);
	buffer_append(&sorter->runs, &run, sizeof(run));
	pthread_mutex_unlock(&sorter->lock);
	TRY(drain(sorter, &sorter->piles[index], spool_sink(run), err));
	return spool_seal(run, err);
}

static int add_rows(struct sorter *sorter, unsigned worker, const struct batch *batch,
		    struct error *err)
{
	struct pile *pile = &sorter->piles[worker];
	struct batch wanted = *batch;

	if (!pile->picker.budget)
		picker_init(&pile->picker, &sorter->job->budget, sorter->shape, NULL);
	if (pile->has_bar) {
		uint16_t selection[BATCH_ROWS];
		size_t count = order_select_before(&sorter->order, batch, pile->rowset,
						   sorter->keep - 1, selection);

		wanted = picker_take_batch(&pile->picker, batch, selection, count);
	}
	if (wanted.rows == 0)
		return 0;
	if (!pile->rowset)
		pile->rowset = rowset_create(&sorter->job->budget, sorter->shape);
	rowset_append(pile->rowset, &wanted);

	size_t rows = pile->rowset->rows;

	if (rows / 2 >= MAX(sorter->keep, BATCH_ROWS / 8))
		return trim(sorter, pile, err);
	if (pile->rowset->budget.used + rows * ORDER_BYTES_PER_ROW > sorter->run_size)
		return write_run(sorter, worker, worker, err);
	return 0;
}

/* A join can repeat one long value in every row of a batch, and each row gets a copy of it. */
static int push(struct row_sink *sink, unsigned worker, const struct batch *batch,
		struct error *err)
{
	struct sorter *sorter = CONTAINER_OF(sink, struct sorter, sink);
	struct buffer room = {0};
	int rc = 0;

	for (size_t first = 0; first < batch->rows && rc == 0;) {
		struct batch part = batch_part(batch, first, chunk_rows(batch, first), &room);

		rc = add_rows(sorter, worker, &part, err);
		first += part.rows;
	}
	buffer_free(&room);
	return rc;
}

struct sorter *sorter_create(struct page_store *store, struct order order, struct shape shape,
			     uint64_t keep)
{
	struct job *job = store->job;
	struct sorter *sorter = memory_alloc(&job->budget, sizeof(*sorter));
	/* A pile may double just before it is found too large, and a grouping may be at work. */
	size_t share = budget_room(&job->budget) / 12 / job->workers;

	*sorter = (struct sorter){
		.sink = {push},
		.store = store,
		.job = job,
		.order = order,
		.shape = shape,
		.keep = keep,
		.run_size = MAX(MIN(share, RUN_SIZE_MAX), RUN_SIZE_MIN),
		.piles = memory_zalloc(&job->budget, job->workers * sizeof(*sorter->piles)),
		.runs = {.budget = &job->budget},
	};
	pthread_mutex_init(&sorter->lock, NULL);
	return sorter;
}

void sorter_destroy(struct sorter *sorter)
{
	if (!sorter)
		return;
	for (unsigned i = 0; i < sorter->job->workers; i++) {
		rowset_destroy(sorter->piles[i].rowset);
		picker_free(&sorter->piles[i].picker);
	}
	for (size_t i = 0; i < sorter->runs.size / sizeof(struct spool *); i++)
		spool_destroy(((struct spool **)sorter->runs.data)[i]);
	buffer_free(&sorter->runs);
	pthread_mutex_destroy(&sorter->lock);
	memory_free(&sorter->job->budget, sorter->piles);
	memory_free(&sorter->job->budget, sorter);
}

struct row_sink *sorter_sink(struct sorter *sorter)
{
	return &sorter->sink;
}

int sorter_finish(struct sorter *sorter, struct row_sink *sink, struct error *err)
{
	struct pile *only = NULL;
	size_t filled = 0;

	for (unsigned i = 0; i < sorter->job->workers; i++) {
		if (sorter->piles[i].rowset) {
			only = &sorter->piles[i];
			filled++;
		}
	}
	if (sorter->runs.size == 0 && filled <= 1)
		return only ? drain(sorter, only, sink, err) : 0;
	TRY(job_run(sorter->job, sorter->job->workers, write_run, sorter, err));
	for (unsigned i = 0; i < sorter->job->workers; i++)
		picker_free(&sorter->piles[i].picker);
	return runs_merge(sorter->store, &sorter->order, (struct spool **)sorter->runs.data,
			  sorter->runs.size / sizeof(struct spool *), sink, err);
}
