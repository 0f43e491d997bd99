#include "control/cluster/handover.h"

#include <glib.h>

#include "weir/storage/types/value.h"

struct placed_portion {
	struct portion portion;
	uint32_t home;
};

struct handover {
	const struct survey *survey;
	/* Arrays of struct segment_info. */
	GArray *removed;
	GArray *added;
};

static int compare_files(const void *left, const void *right)
{
	const struct segment_info *one = *(const struct segment_info *const *)left;
	const struct segment_info *other = *(const struct segment_info *const *)right;

	return memcmp(&one->id, &other->id, sizeof(one->id));
}

static int compare_places(const void *left, const void *right)
{
	const struct placed_portion *one = left, *other = right;

	return THREE_WAY(one->home, other->home)
		       ?: THREE_WAY(one->portion.number, other->portion.number);
}

/* `placed` is in order of home. */
static void list_anew(struct handover *handover, const struct segment_info *file,
		      const struct placed_portion *placed, size_t count)
{
	struct portion *portions = ARENA_NEW(handover->survey->arena, struct portion, count);

	for (size_t at = 0; at < count;) {
		struct segment_info part = *file;

		part.node = placed[at].home;
		part.portions = &portions[at];
		part.rows = part.portion_count = 0;
		for (; at < count && placed[at].home == part.node; at++) {
			portions[at] = placed[at].portion;
			part.rows += portions[at].rows;
			part.portion_count++;
		}
		part.rows_moved = file->rows + file->rows_moved - part.rows;
		g_array_append_val(handover->added, part);
	}
}

/* Takes all the listings of one file together, so that rows that meet again are listed once. */
static void hand_over_file(struct handover *handover, const struct segment_info *const *listings,
			   size_t count)
{
	const struct survey *survey = handover->survey;
	g_autoptr(GArray) placed = g_array_new(false, false, sizeof(struct placed_portion));
	bool moves = false;

	for (size_t i = 0; i < count; i++) {
		size_t index = (size_t)(listings[i] - survey->table->segments);

		for (size_t at = 0; at < listings[i]->portion_count; at++) {
			struct placed_portion one = {listings[i]->portions[at],
						     survey_home(survey, index, at)};

			moves |= one.home != listings[i]->node;
			g_array_append_val(placed, one);
		}
	}
	if (!moves)
		return;
	for (size_t i = 0; i < count; i++)
		g_array_append_vals(handover->removed, listings[i], 1);
	g_array_sort(placed, compare_places);
	list_anew(handover, listings[0], (const void *)placed->data, placed->len);
}

int handover_run(struct catalog *catalog, const struct survey *survey, struct error *err)
{
	const struct catalog_table *table = survey->table;
	g_autoptr(GArray) removed = g_array_new(false, false, sizeof(struct segment_info));
	g_autoptr(GArray) added = g_array_new(false, false, sizeof(struct segment_info));
	struct handover handover = {survey, removed, added};
	const struct segment_info **order =
		ARENA_NEW(survey->arena, const struct segment_info *, table->segment_count);

	for (size_t i = 0; i < table->segment_count; i++)
		order[i] = &table->segments[i];
	qsort(order, table->segment_count, sizeof(*order), compare_files);
	for (size_t first = 0, end = 0; first < table->segment_count; first = end) {
		while (end < table->segment_count && compare_files(&order[first], &order[end]) == 0)
			end++;
		hand_over_file(&handover, order + first, end - first);
	}
	return catalog_replace_segments(catalog, table, (const void *)removed->data, removed->len,
					(const void *)added->data, added->len, err);
}
