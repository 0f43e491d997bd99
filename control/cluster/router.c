#include "control/cluster/router.h"

#include <glib.h>

#include "weir/storage/segment/codec.h"
#include "weir/storage/types/builder.h"

#define SAMPLE_ROWS ((size_t)256 * 1024)
#define SAMPLE_SIZE_MAX (4 * MIB)

struct router {
	struct router_settings settings;
	struct arena arena;
	struct distribution distribution;
	enum type *types;
	struct batch_builder *parts; /* for each worker, from its first rows */
	uint16_t *places;	     /* for each bucket, among the reachable nodes */
	atomic_bool has_places;

	GMutex lock; /* guards the rest, and `places` until it is filled */
	struct survey survey;
	struct buffer sample; /* encoded batches */
	size_t sample_rows;
};

static int route(struct router *router, unsigned worker, const struct batch *batch,
		 struct error *err)
{
	const struct router_settings *settings = &router->settings;
	struct batch_builder *part = &router->parts[worker];
	uint16_t places[BATCH_ROWS], selection[BATCH_ROWS];

	if (!part->stores)
		batch_builder_init(part, &settings->job->budget, router->types,
				   batch->column_count);
	buckets_of(&batch->columns[router->distribution.column], batch->rows,
		   router->distribution.bucket_count, places);
	for (size_t row = 0; row < batch->rows; row++)
		places[row] = router->places[places[row]];
	for (size_t node = 0; node < settings->reachable.count; node++) {
		size_t count = 0;

		for (size_t row = 0; row < batch->rows; row++) {
			selection[count] = (uint16_t)row;
			count += places[row] == node;
		}
		if (!count)
			continue;
		for (size_t i = 0; i < batch->column_count; i++)
			part->columns[i] = vector_gather(&batch->columns[i], selection, count,
							 &part->stores[i]);
		TRY(settings->output(settings->context, worker, node,
				     &(struct batch){count, batch->column_count, part->columns},
				     err));
	}
	return 0;
}

static bool lacks_homes(const struct survey *survey)
{
	for (size_t i = 0; i < survey->lot_count; i++)
		if (!survey->lots[i].node)
			return true;
	return false;
}

/* Of writes that choose at the same time, the first to store its choice decides for all. A table
 * that is yet to be made can store none, and its rows will show where its buckets are. */
static int choose_homes(struct router *router, struct error *err)
{
	const struct router_settings *settings = &router->settings;
	struct survey *survey = &router->survey;

	lots_assign(survey->lots, survey->lot_count, settings->in_service);
	if (!settings->table->id)
		return 0;
	TRY(survey_store(survey, settings->catalog, false, err));
	return survey_take(settings->catalog, settings->table, &router->arena, survey, err);
}

static void find_places(struct router *router)
{
	struct node_set reachable = router->settings.reachable;

	for (size_t i = 0; i < router->survey.lot_count; i++) {
		size_t place = node_set_find(reachable, router->survey.lots[i].node);

		router->places[i] =
			(uint16_t)(place < reachable.count ? place : i % reachable.count);
	}
	router->has_places = true;
}

static int route_sample(struct router *router, unsigned worker, struct error *err)
{
	TRY(choose_homes(router, err));
	find_places(router);

	struct batch_decoder *decoder = batch_decoder_create(
		&router->settings.job->budget, router->types, router->settings.table->column_count);
	int rc = 0;

	for (size_t at = 0, size; rc == 0 && at < router->sample.size; at += size) {
		struct batch batch;

		size = batch_encoded_size(router->sample.data + at);
		rc = batch_decode(decoder, (struct span){router->sample.data + at, size}, &batch,
				  err);
		if (rc == 0)
			rc = route(router, worker, &batch, err);
	}
	batch_decoder_destroy(decoder);
	buffer_free(&router->sample);
	return rc;
}

static int add_to_sample(struct router *router, unsigned worker, const struct batch *batch,
			 struct error *err)
{
	uint16_t buckets[BATCH_ROWS];

	buckets_of(&batch->columns[router->distribution.column], batch->rows,
		   router->distribution.bucket_count, buckets);
	for (size_t row = 0; row < batch->rows; row++)
		router->survey.lots[buckets[row]].rows++;
	batch_encode(batch, &router->sample);
	router->sample_rows += batch->rows;
	if (router->sample_rows < SAMPLE_ROWS && router->sample.size < SAMPLE_SIZE_MAX)
		return 0;
	return route_sample(router, worker, err);
}

int router_push(struct router *router, unsigned worker, const struct batch *batch,
		struct error *err)
{
	if (!router->has_places) {
		g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&router->lock);

		if (!router->has_places)
			return add_to_sample(router, worker, batch, err);
	}
	return route(router, worker, batch, err);
}

int router_finish(struct router *router, struct error *err)
{
	return router->has_places || !router->sample_rows ? 0 : route_sample(router, 0, err);
}

int router_create(const struct router_settings *settings, struct router **result, struct error *err)
{
	const struct catalog_table *table = settings->table;
	struct router *router = *result = g_new0(struct router, 1);

	router->settings = *settings;
	router->arena.budget = router->sample.budget = &settings->job->budget;
	router->distribution = catalog_distribution(table);
	router->types = ARENA_NEW(&router->arena, enum type, table->column_count);
	router->parts = ARENA_NEW(&router->arena, struct batch_builder, settings->job->workers);
	router->places = ARENA_NEW(&router->arena, uint16_t, router->distribution.bucket_count);
	g_mutex_init(&router->lock);
	for (size_t i = 0; i < table->column_count; i++)
		router->types[i] = table->columns[i].type;
	TRY(survey_take(settings->catalog, table, &router->arena, &router->survey, err));
	if (!lacks_homes(&router->survey))
		find_places(router);
	return 0;
}

void router_destroy(struct router *router)
{
	if (!router)
		return;
	for (unsigned worker = 0; worker < router->settings.job->workers; worker++)
		if (router->parts[worker].stores)
			batch_builder_free(&router->parts[worker]);
	g_mutex_clear(&router->lock);
	buffer_free(&router->sample);
	arena_free(&router->arena);
	g_free(router);
}
