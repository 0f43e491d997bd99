#include "control/placement/survey.h"

#include <glib.h>

static int count_buckets(struct survey *survey, const struct catalog_placement *placement,
			 struct error *err)
{
	const struct catalog_table *table = survey->table;

	survey->lot_count = survey->bucket_count;
	survey->lots = ARENA_NEW(survey->arena, struct lot, survey->lot_count);
	for (size_t i = 0; i < table->segment_count; i++) {
		const struct segment_info *segment = &table->segments[i];

		for (size_t at = 0; at < segment->portion_count; at++) {
			const struct portion *portion = &segment->portions[at];

			if (portion->number >= survey->bucket_count)
				return error_set(err, -EBADMSG,
						 "\"%s\" has rows outside its buckets",
						 table->name);
			survey->lots[portion->number].rows += portion->rows;
			survey->lots[portion->number].node = segment->node;
		}
	}
	for (size_t i = 0; i < MIN(placement->bucket_count, survey->lot_count); i++)
		survey->lots[i].node = placement->homes[i];
	return 0;
}

static void list_portions(struct survey *survey)
{
	const struct catalog_table *table = survey->table;

	survey->first_lots = ARENA_NEW(survey->arena, size_t, table->segment_count);
	for (size_t i = 0; i < table->segment_count; i++) {
		survey->first_lots[i] = survey->lot_count;
		survey->lot_count += table->segments[i].portion_count;
	}

	struct lot *lot = survey->lots = ARENA_NEW(survey->arena, struct lot, survey->lot_count);

	for (size_t i = 0; i < table->segment_count; i++)
		for (size_t at = 0; at < table->segments[i].portion_count; at++)
			*lot++ = (struct lot){table->segments[i].portions[at].rows,
					      table->segments[i].node};
}

int survey_take(struct catalog *catalog, const struct catalog_table *table, struct arena *arena,
		struct survey *survey, struct error *err)
{
	struct catalog_placement placement;

	TRY(catalog_find_placement(catalog, table->id, arena, &placement, err));
	*survey = (struct survey){arena, table, catalog_distribution(table).bucket_count,
				  placement.is_migrating};
	if (survey->bucket_count)
		return count_buckets(survey, &placement, err);
	list_portions(survey);
	return 0;
}

int survey_store(const struct survey *survey, struct catalog *catalog, bool replaces,
		 struct error *err)
{
	uint32_t *homes = ARENA_NEW(survey->arena, uint32_t, survey->bucket_count);
	size_t count = survey->bucket_count;

	for (size_t i = 0; i < survey->bucket_count; i++) {
		homes[i] = survey->lots[i].node;
		count = homes[i] ? count : 0; /* they are stored all at once */
	}
	return catalog_set_placement(
		catalog, survey->table->id,
		&(struct catalog_placement){count, homes, survey->is_migrating}, replaces, err);
}

void survey_plan(struct survey *survey, struct node_set nodes)
{
	if (nodes.count && survey->table->rows)
		lots_rebalance(survey->lots, survey->lot_count, nodes);
}

uint32_t survey_home(const struct survey *survey, size_t segment, size_t portion)
{
	return survey
		->lots[survey->bucket_count
			       ? survey->table->segments[segment].portions[portion].number
			       : survey->first_lots[segment] + portion]
		.node;
}

static struct route *route_between(struct buffer *routes, uint32_t source, uint32_t target)
{
	struct route *route = (struct route *)routes->data;

	for (size_t left = routes->size / sizeof(*route); left > 0; left--, route++)
		if (route->source == source && route->target == target)
			return route;
	route = buffer_extend(routes, sizeof(*route));
	*route = (struct route){source, target};
	return route;
}

size_t survey_routes(const struct survey *survey, struct route **routes)
{
	const struct catalog_table *table = survey->table;
	struct buffer found = {0};
	struct bucket_part *parts;

	for (size_t i = 0; i < table->segment_count; i++) {
		const struct segment_info *segment = &table->segments[i];

		for (size_t at = 0; at < segment->portion_count; at++) {
			uint32_t home = survey_home(survey, i, at);

			if (home == segment->node)
				continue;

			struct route *route = route_between(&found, segment->node, home);

			route->rows += segment->portions[at].rows;
			route->bytes += segment->portions[at].bytes;
		}
	}
	for (size_t i = found.size ? survey_bucket_parts(survey, &parts) : 0; i-- > 0;) {
		uint32_t home = survey->lots[parts[i].bucket].node;

		if (home != parts[i].node)
			route_between(&found, parts[i].node, home)->buckets++;
	}

	size_t count = found.size / sizeof(**routes);

	*routes = arena_copy(survey->arena, found.data, found.size);
	buffer_free(&found);
	return count;
}

struct node_set nodes_in_service(const struct catalog_node *nodes, size_t count,
				 struct arena *arena)
{
	uint32_t *ids = ARENA_NEW(arena, uint32_t, count);
	struct node_set set = {0, ids};

	for (size_t i = 0; i < count; i++)
		if (!nodes[i].is_draining && !nodes[i].is_absent)
			ids[set.count++] = nodes[i].id;
	return set;
}

/* A bucket is seldom on more than one node, so its parts are a list. */
struct listed_part {
	struct bucket_part part;
	struct listed_part *next;
};

static size_t add_parts(const struct segment_info *segment, struct listed_part **lists,
			struct arena *arena)
{
	size_t added = 0;

	for (size_t i = 0; i < segment->portion_count; i++) {
		const struct portion *portion = &segment->portions[i];
		struct listed_part **link = &lists[portion->number];

		while (*link && (*link)->part.node != segment->node)
			link = &(*link)->next;
		if (!*link) {
			*link = ARENA_NEW(arena, struct listed_part, 1);
			(*link)->part = (struct bucket_part){portion->number, segment->node};
			added++;
		}
		(*link)->part.rows += portion->rows;
		(*link)->part.bytes += portion->bytes;
	}
	return added;
}

size_t survey_bucket_parts(const struct survey *survey, struct bucket_part **parts)
{
	struct listed_part **lists =
		ARENA_NEW(survey->arena, struct listed_part *, survey->bucket_count);
	size_t most = survey->bucket_count, count = 0;

	for (size_t i = 0; survey->bucket_count && i < survey->table->segment_count; i++)
		most += add_parts(&survey->table->segments[i], lists, survey->arena);
	*parts = ARENA_NEW(survey->arena, struct bucket_part, most);
	for (uint32_t bucket = 0; bucket < survey->bucket_count; bucket++) {
		if (!lists[bucket])
			(*parts)[count++] = (struct bucket_part){bucket, survey->lots[bucket].node};
		for (const struct listed_part *item = lists[bucket]; item; item = item->next)
			(*parts)[count++] = item->part;
	}
	return count;
}

double table_skew(const struct catalog_table *table, struct node_set nodes)
{
	if (!table->rows || !nodes.count)
		return 0;

	uint64_t *loads = g_new0(uint64_t, nodes.count + 1);
	uint64_t heaviest = 0;

	for (size_t i = 0; i < table->segment_count; i++)
		loads[node_set_find(nodes, table->segments[i].node)] += table->segments[i].rows;
	for (size_t node = 0; node < nodes.count; node++)
		heaviest = MAX(heaviest, loads[node]);
	g_free(loads);
	return MAX((double)heaviest / (double)table->rows - 1 / (double)nodes.count, 0);
}

bool table_buckets_are_whole(const struct catalog_table *table)
{
	uint32_t bucket_count = catalog_distribution(table).bucket_count;

	if (!bucket_count || !table->segment_count)
		return false;

	uint32_t holders[BUCKETS_MAX] = {0};

	for (size_t i = 0; i < table->segment_count; i++) {
		const struct segment_info *segment = &table->segments[i];

		for (size_t at = 0; at < segment->portion_count; at++) {
			uint32_t bucket = segment->portions[at].number;

			if (!segment->node || bucket >= bucket_count ||
			    (holders[bucket] && holders[bucket] != segment->node))
				return false;
			holders[bucket] = segment->node;
		}
	}
	return true;
}
