#include "dataplane/group/outlet.h"

#include "dataplane/group/decoder.h"

/* The groups that share one group head, while some range that has a part of them is unfinished. */
struct seam {
	struct seam *next;
	uint64_t head;
	uint64_t uncovered; /* how many heads no finished range has covered, modulo 2^64 */
	struct tuple_table groups;
};

struct outlet {
	struct job *job;
	const struct layout *layout;
	struct row_sink *sink;
	struct decoder **decoders; /* each worker's, made when it first needs one */

	pthread_mutex_t lock;
	struct seam *seams;
};

struct outlet *outlet_create(struct job *job, const struct layout *layout, struct row_sink *sink)
{
	struct outlet *outlet = memory_alloc(NULL, sizeof(*outlet));

	*outlet = (struct outlet){.job = job,
				  .layout = layout,
				  .sink = sink,
				  .decoders = memory_zalloc(NULL, job->workers * sizeof(void *))};
	pthread_mutex_init(&outlet->lock, NULL);
	return outlet;
}

static void free_seam(struct seam *seam)
{
	tuple_table_free(&seam->groups);
	memory_free(NULL, seam);
}

void outlet_destroy(struct outlet *outlet)
{
	while (outlet->seams) {
		struct seam *seam = outlet->seams;

		outlet->seams = seam->next;
		free_seam(seam);
	}
	for (unsigned worker = 0; worker < outlet->job->workers; worker++)
		decoder_destroy(outlet->decoders[worker]);
	pthread_mutex_destroy(&outlet->lock);
	memory_free(NULL, outlet->decoders);
	memory_free(NULL, outlet);
}

static int emit(struct outlet *outlet, unsigned worker, const struct tuples *groups,
		struct error *err)
{
	struct batch batch;

	if (groups->count == 0)
		return 0;
	if (!outlet->decoders[worker])
		outlet->decoders[worker] = decoder_create(outlet->layout, &outlet->job->budget);
	TRY(decoder_groups(outlet->decoders[worker], groups, &batch, err));
	TRY(outlet->sink->push(outlet->sink, worker, &batch, err));
	return 0;
}

static int emit_between(struct outlet *outlet, unsigned worker, const struct tuple_table *table,
			size_t first, size_t end, struct error *err)
{
	for (; first < end; first += BATCH_ROWS) {
		struct tuples groups = tuple_table_slice(table, first);

		groups.count = MIN(groups.count, end - first);
		TRY(emit(outlet, worker, &groups, err));
	}
	return 0;
}

int outlet_add_bare(struct outlet *outlet, unsigned worker, const uint64_t *heads, size_t count,
		    struct error *err)
{
	for (size_t at = 0; at < count; at += BATCH_ROWS)
		TRY(emit(outlet, worker, &(struct tuples){MIN(count - at, BATCH_ROWS), heads + at},
			 err));
	return 0;
}

/* The caller holds the lock. Returns the link that points to the seam. */
static struct seam **find_seam(struct outlet *outlet, uint64_t head)
{
	const struct layout *layout = outlet->layout;
	struct seam **link = &outlet->seams;

	while (*link && (*link)->head != head)
		link = &(*link)->next;
	if (!*link) {
		*link = memory_alloc(NULL, sizeof(**link));
		**link = (struct seam){.head = head, .uncovered = ~layout->group.head_mask + 1};
		tuple_table_init(&(*link)->groups, layout, layout->state_words,
				 &outlet->job->budget);
		tuple_table_reset(&(*link)->groups, 1);
	}
	return link;
}

static int stitch(struct outlet *outlet, const struct tuple_table *from, size_t number,
		  struct error *err)
{
	const struct layout *layout = outlet->layout;
	struct tuples part = tuple_table_slice(from, number);
	uint32_t group;
	int rc = 0;

	part.count = 1;
	pthread_mutex_lock(&outlet->lock);

	struct tuple_table *into = &(*find_seam(outlet, part.heads[0]))->groups;

	tuple_table_find(into, &part, &group);
	for (size_t i = 0; rc == 0 && i < layout->grouping->aggregate_count; i++)
		rc = fold_combine(&layout->folds[i], &into->states, &group, part.states,
				  layout->state_words, 1, err);
	pthread_mutex_unlock(&outlet->lock);
	return rc;
}

/* Notes that a range has given its part of the groups at `head`, and emits them if it was last. */
static int cover(struct outlet *outlet, unsigned worker, uint64_t head, struct interval interval,
		 struct error *err)
{
	uint64_t last = head | ~outlet->layout->group.head_mask;

	pthread_mutex_lock(&outlet->lock);

	struct seam **link = find_seam(outlet, head);
	struct seam *seam = *link;

	seam->uncovered -= MIN(interval.high, last) - MAX(interval.low, head) + 1;

	bool whole = seam->uncovered == 0;

	if (whole)
		*link = seam->next;
	pthread_mutex_unlock(&outlet->lock);
	if (!whole)
		return 0;

	int rc = emit_between(outlet, worker, &seam->groups, 0, seam->groups.count, err);

	free_seam(seam);
	return rc;
}

WEIR_VECTORISED
static size_t count_outside(const uint64_t *heads, size_t count, struct interval inner)
{
	size_t outside = 0;

	for (size_t i = 0; i < count; i++)
		outside += (heads[i] < inner.low) | (heads[i] > inner.high);
	return outside;
}

int outlet_add_range(struct outlet *outlet, unsigned worker, struct interval interval,
		     const struct tuple_table *groups, struct error *err)
{
	uint64_t mask = outlet->layout->group.head_mask;
	uint64_t first = interval.low & mask;
	uint64_t last = interval.high & mask;
	bool first_is_cut = interval.low != first;
	bool last_is_cut = interval.high != (last | ~mask);
	/* The heads of the groups that lie wholly in the interval. */
	struct interval inner = {interval.low, last_is_cut ? last - 1 : last};

	if (last_is_cut && last == 0)
		inner = (struct interval){1, 0};

	size_t done = 0;

	for (size_t at = 0, left = count_outside(groups->heads, groups->count, inner); left; at++) {
		if (groups->heads[at] >= inner.low && groups->heads[at] <= inner.high)
			continue;
		TRY(emit_between(outlet, worker, groups, done, at, err));
		TRY(stitch(outlet, groups, at, err));
		done = at + 1;
		left--;
	}
	if (first_is_cut)
		TRY(cover(outlet, worker, first, interval, err));
	TRY(emit_between(outlet, worker, groups, done, groups->count, err));
	if (last_is_cut && !(first_is_cut && first == last))
		TRY(cover(outlet, worker, last, interval, err));
	return 0;
}
