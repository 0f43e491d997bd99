/* Ledgers that have taken the same loads need the same rows. Each thing that they may share is a
 * stock, known by what it is of and by how far they have come. A stock is only ever a
 * short cut: if it cannot be made, each ledger reads the table, and meets any error itself. */
#include "control/standing/supply.h"

#include <glib.h>

#include "control/standing/probes.h"

/* Storing rows costs about as much as reading this many again. */
#define STOCK_ROWS_MIN 131072
/* A filter's rows are stored only if they are at most one in so many. */
#define FEED_THINNING_MIN 4

enum stock_kind {
	STOCK_TABLE, /* a table's new rows */
	STOCK_TIMES, /* a sighting of one of their columns */
	STOCK_FEED,  /* those that pass a filter */
	STOCK_SETS,  /* their sets, for a state */
};

struct stock_key {
	uint64_t kind;
	uint64_t id;
	uint64_t column;
	int64_t reach; /* for a table, the version taken; otherwise the backlog */
};

struct stock {
	struct stock_key key;
	size_t reader_count;
	bool *columns; /* of a feed, those that its readers need */
	bool is_settled;
	/* What its readers read: its own rows, or else those that it would be made from. The sets
	 * of a state have none then. */
	const struct catalog_table *rows;
	size_t depth;		    /* of a feed, below the one whose rows those are */
	const struct panes *panes;  /* of the state whose sets they are */
	const uint32_t *column_map; /* from this state's groups to that one's */
	struct sighting sighting;
};

struct supply {
	struct workshop *workshop;
	struct catalog_snapshot *snapshot;
	struct catalog_write *write;
	struct arena arena;
	GHashTable *stocks;
	datum now;
};

static guint hash_key(const void *pointer)
{
	const struct stock_key *key = pointer;

	return (guint)(key->id * 31 + key->column * 7 + key->kind + (uint64_t)key->reach);
}

static gboolean keys_equal(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct stock_key)) == 0;
}

int supply_open(struct workshop *workshop, struct catalog_snapshot *snapshot,
		struct supply **supply, struct error *err)
{
	struct catalog_write *write;

	TRY(catalog_write_begin(workshop->catalog, &write, err));
	*supply = g_new(struct supply, 1);
	**supply = (struct supply){workshop,
				   snapshot,
				   write,
				   {workshop->budget},
				   g_hash_table_new(hash_key, keys_equal),
				   timestamp_now()};
	return 0;
}

void supply_close(struct supply *supply)
{
	catalog_write_end(supply->write);
	g_hash_table_destroy(supply->stocks);
	arena_free(&supply->arena);
	g_free(supply);
}

int supply_store(struct supply *supply, const struct expr_builder *build, const struct query *rows,
		 struct catalog_table *table)
{
	struct workshop *workshop = supply->workshop;

	*table = table_shaped_as(build->arena, rows);
	return workshop->write(workshop, statement_of(build, rows), catalog_write_id(supply->write),
			       table, build->arena, build->err);
}

/* One ledger's request. */
struct order {
	struct supply *supply;
	const struct ledger_progress *progress;
	struct error *err;
};

static struct stock *find_stock(struct supply *supply, struct stock_key key)
{
	struct stock *stock = g_hash_table_lookup(supply->stocks, &key);

	if (!stock) {
		stock = ARENA_NEW(&supply->arena, struct stock, 1);
		stock->key = key;
		g_hash_table_add(supply->stocks, stock);
	}
	return stock;
}

/* Its rows are there after look_up_sources(). */
static struct stock *table_stock(const struct order *order, uint64_t table)
{
	const struct ledger_progress *progress = order->progress;

	return find_stock(
		order->supply,
		(struct stock_key){STOCK_TABLE, table,
				   .reach = progress->is_filled ? progress->taken_version : -1});
}

/* Finds each table's new rows, and adds up how many they are. */
static int look_up_sources(const struct order *order, const struct aggregation *aggregation,
			   uint64_t *rows)
{
	uint64_t *sources;
	size_t count = list_sources(aggregation, &order->supply->arena, &sources);

	for (size_t i = 0; i < count; i++) {
		struct stock *stock = table_stock(order, sources[i]);
		const struct catalog_table *table = stock->rows;

		if (!table)
			TRY(find_untaken_rows(order->supply->snapshot, order->progress, sources[i],
					      &table, order->err));
		stock->rows = table;
		*rows += table->rows;
	}
	return 0;
}

/* A ledger has yet to take the last so many segments of a table's loads. That is the same for views
 * that were made at different versions, if no load came between. */
static int64_t backlog_of(const struct order *order, uint64_t table)
{
	return order->progress->is_filled ? (int64_t)table_stock(order, table)->rows->segment_count
					  : -1;
}

static struct stock *feed_stock(const struct order *order, const struct feed *feed)
{
	return find_stock(
		order->supply,
		(struct stock_key){STOCK_FEED, feed->id, .reach = backlog_of(order, feed->table)});
}

/* The later a version, the shorter every backlog, so equal sums mean equal backlogs. */
static struct stock *sets_stock(const struct order *order, const struct state *state)
{
	const struct side *sides = state->aggregation.sides;
	struct stock_key key = {STOCK_SETS, state->id};

	for (size_t at = 0; at < state->aggregation.side_count; at++)
		for (size_t i = 0; i < sides[at].branch_count; i++)
			key.reach += backlog_of(order, sides[at].branches[i].table);
	return find_stock(order->supply, key);
}

static void expect_branch(const struct order *order, const struct side *side,
			  const struct branch *branch, const struct feed *feed)
{
	bool needed[COLUMNS_MAX] = {0};

	for (size_t i = 0; i < side->width; i++)
		expr_mark_columns(branch->columns[i], needed);
	if (branch->filter)
		expr_mark_columns(branch->filter, needed);
	for (; feed && feed->filter; feed = feed->wider) {
		struct stock *stock = feed_stock(order, feed);

		stock->reader_count++;
		stock->columns =
			stock->columns ?: ARENA_NEW(&order->supply->arena, bool, COLUMNS_MAX);
		for (size_t i = 0; i < COLUMNS_MAX; i++)
			stock->columns[i] |= needed[i];
		expr_mark_columns(feed->filter, needed);
	}
}

int supply_expect(struct supply *supply, const struct catalog_ledger *entry,
		  const struct state *state, struct error *err)
{
	const struct order order = {supply, &entry->progress, err};

	if (state)
		TRY(look_up_sources(&order, &state->aggregation, &(uint64_t){0}));
	for (; state && !sets_stock(&order, state)->reader_count++; state = state->finer) {
		for (size_t at = 0; at < state->aggregation.side_count; at++) {
			const struct side *side = &state->aggregation.sides[at];

			for (size_t i = 0; i < side->branch_count; i++)
				expect_branch(&order, side, &side->branches[i],
					      state->feeds[at][i]);
		}
	}
	return 0;
}

static int builder_in(const struct order *order, const char *zone, struct expr_builder **build)
{
	*build = ARENA_NEW(&order->supply->arena, struct expr_builder, 1);
	**build = (struct expr_builder){&order->supply->arena, .err = order->err};
	return zone_find(zone, &(*build)->context.zone, order->err);
}

static int store_stock(const struct order *order, const struct expr_builder *build,
		       const struct query *rows, struct stock *stock)
{
	struct catalog_table *table = ARENA_NEW(build->arena, struct catalog_table, 1);

	order->supply->workshop->leaves_garbage = true;
	TRY(supply_store(order->supply, build, rows, table));
	stock->rows = table;
	return 0;
}

static int unless_cancelled(int rc, const struct error *err)
{
	return rc < 0 && error_is_cancellation(err) ? rc : 0;
}

/* The stock has the rows that it would be made from. Its own keep the table's columns in place. */
static int make_feed(const struct order *order, const struct feed *feed, struct stock *stock)
{
	struct arena *arena = &order->supply->arena;
	const struct query *rows =
		query_filter(arena, query_table(arena, stock->rows), feed->filter);
	const struct expr **columns = query_columns(arena, rows, 0);
	struct expr_builder *build;
	uint64_t count;

	TRY(builder_in(order, feed->zone, &build));
	TRY(probe_count(order->supply->workshop, build, rows, &count));
	if (count * FEED_THINNING_MIN > stock->rows->rows)
		return 0;
	for (size_t i = 0; i < rows->width; i++)
		if (!stock->columns[i])
			columns[i] = expr_null(arena, rows->types[i]);
	TRY(store_stock(order, build, query_project(arena, rows, columns, rows->width), stock));
	stock->depth = 0;
	return 0;
}

/* In a long chain of filters that each remove little, ever fewer are tried. */
static bool is_worth_trying(const struct stock *stock)
{
	return stock->reader_count > 1 && !(stock->depth & (stock->depth - 1)) &&
	       stock->rows->rows * (stock->reader_count - 1) >= STOCK_ROWS_MIN;
}

/* Rows that include all of a branch's new ones. `feed` may be absent. */
static int branch_source(const struct order *order, const struct branch *branch,
			 const struct feed *feed, const struct catalog_table **rows)
{
	g_autoptr(GPtrArray) unsettled = g_ptr_array_new();
	size_t depth = 0;

	*rows = table_stock(order, branch->table)->rows;
	for (; feed && feed->filter; feed = feed->wider) {
		const struct stock *stock = feed_stock(order, feed);

		if (stock->is_settled) {
			*rows = stock->rows;
			depth = stock->depth;
			break;
		}
		g_ptr_array_add(unsettled, (void *)feed);
	}
	for (size_t i = unsettled->len; i-- > 0;) {
		struct stock *stock = feed_stock(order, unsettled->pdata[i]);

		stock->is_settled = true;
		stock->rows = *rows;
		stock->depth = depth + 1;
		if (is_worth_trying(stock))
			TRY(unless_cancelled(make_feed(order, unsettled->pdata[i], stock),
					     order->err));
		*rows = stock->rows;
		depth = stock->depth;
	}
	return 0;
}

/* `feeds` may be absent. */
static int side_rows(const struct order *order, struct arena *arena, const struct side *side,
		     const struct feed *const *feeds, const struct query **rows)
{
	const struct query **branches = ARENA_NEW(arena, const struct query *, side->branch_count);

	for (size_t i = 0; i < side->branch_count; i++) {
		const struct catalog_table *source;

		TRY(branch_source(order, &side->branches[i], feeds ? feeds[i] : NULL, &source));
		branches[i] = branch_rows(arena, side, &side->branches[i], source);
	}
	*rows = query_union(arena, branches, side->branch_count);
	return 0;
}

static const struct query *stocked_sets(const struct panes *panes, const struct stock *stock)
{
	const struct query *sets = query_table(panes->build->arena, stock->rows);

	return stock->column_map ? panes_borrow(panes, stock->panes, stock->column_map, sets)
				 : sets;
}

/* The stock has any finer sets that it would be made from. */
static int make_sets(const struct order *order, const struct state *state, struct stock *stock)
{
	struct arena *arena = &order->supply->arena;
	struct panes *panes = ARENA_NEW(arena, struct panes, 1);
	struct side_input input = {0};
	struct expr_builder *build;
	const struct query *source, *sets;

	TRY(builder_in(order, state->zone, &build));
	*panes = panes_lay_out(build, &state->aggregation);
	if (stock->rows && stock->panes->pane_us == panes->pane_us)
		return 0;
	if (stock->rows)
		source = stocked_sets(panes, stock);
	else
		TRY(side_rows(order, arena, state->aggregation.sides, state->feeds[0], &source));
	if (source->rows * (double)stock->reader_count < STOCK_ROWS_MIN)
		return 0;
	*(stock->rows ? &input.sets : &input.rows) = source;
	TRY(panes_reduce(panes, input, TIME_START, &sets));
	TRY(store_stock(order, build, sets, stock));
	stock->panes = panes;
	stock->column_map = NULL;
	return 0;
}

static void inherit_sets(struct supply *supply, const struct state *state,
			 const struct stock *finer, struct stock *stock)
{
	size_t width = aggregation_width(&state->aggregation);
	uint32_t *map = arena_copy(&supply->arena, state->finer_columns, width * sizeof(*map));

	for (size_t i = 0; finer->column_map && i < width; i++)
		map[i] = finer->column_map[map[i]];
	stock->rows = finer->rows;
	stock->panes = finer->panes;
	stock->column_map = map;
}

/* Settles a state's sets, after those of all that are finer. */
static int settle_sets(const struct order *order, const struct state *state)
{
	struct supply *supply = order->supply;
	g_autoptr(GPtrArray) unsettled = g_ptr_array_new();

	for (; state && !sets_stock(order, state)->is_settled; state = state->finer)
		g_ptr_array_add(unsettled, (void *)state);
	for (size_t i = unsettled->len; i-- > 0;) {
		state = unsettled->pdata[i];
		struct stock *stock = sets_stock(order, state);

		stock->is_settled = true;
		if (state->finer)
			inherit_sets(supply, state, sets_stock(order, state->finer), stock);
		if (stock->reader_count > 1)
			TRY(unless_cancelled(make_sets(order, state, stock), order->err));
	}
	return 0;
}

/* Every row of the table moves a column's clock, so that a rare rule's windows close too. A time
 * that is computed may be safe only behind its filter. */
static int sight(const struct order *order, const struct expr_builder *build,
		 const struct branch *branch, struct sighting *sighting)
{
	struct supply *supply = order->supply;
	const struct expr *time = branch->columns[0];
	const struct catalog_table *table = table_stock(order, branch->table)->rows;

	*sighting = sighting_at(supply->now);
	if (!table->rows)
		return 0;
	if (time->kind != EXPR_COLUMN)
		return probe_times(supply->workshop, build,
				   query_filter(build->arena, query_table(build->arena, table),
						branch->filter),
				   time, sighting);

	struct stock *stock =
		find_stock(supply, (struct stock_key){STOCK_TIMES, branch->table, time->index,
						      backlog_of(order, branch->table)});

	if (stock->is_settled)
		*sighting = stock->sighting;
	else
		TRY(probe_column(supply->workshop, build, table, time, sighting));
	stock->sighting = *sighting;
	stock->is_settled = true;
	return 0;
}

int supply_deliver(struct supply *supply, const struct ledger *ledger, const struct state *state,
		   struct delivery *delivery)
{
	const struct order order = {supply, &ledger->entry.progress, ledger->build.err};
	struct arena *arena = ledger->build.arena;
	struct sighting *sighting = ARENA_NEW(arena, struct sighting, ledger->clock_count);

	*delivery = (struct delivery){.sightings = sighting};
	TRY(look_up_sources(&order, &ledger->aggregation, &delivery->source_rows));
	for (size_t at = 0; at < ledger->aggregation.side_count; at++) {
		const struct side *side = &ledger->aggregation.sides[at];

		for (size_t i = 0; i < side->branch_count; i++)
			TRY(sight(&order, &ledger->build, &side->branches[i], sighting++));
		TRY(side_rows(&order, arena, side, state ? state->feeds[at] : NULL,
			      &delivery->rows[at]));
		delivery->inputs[at].rows = delivery->rows[at];
	}
	if (state && ledger->aggregation.side_count == 1) {
		const struct stock *stock = sets_stock(&order, state);

		TRY(settle_sets(&order, state));
		if (stock->rows)
			delivery->inputs[0] =
				(struct side_input){.sets = stocked_sets(&ledger->panes, stock)};
	}
	return 0;
}
