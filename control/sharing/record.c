/* The plan's records. Each has a version and a kind, and refers to others by id: to those that it
 * reads, which are older, and to a wider feed or a finer state, which may not be. The first record
 * holds the last id that was given. */
#include <stdlib.h>

#include "control/sharing/graph.h"

#define RECORD_VERSION 1
#define COUNTER_ID 1
#define ID_SIZE sizeof(uint64_t)
/* About how much larger a node is in memory than its record. A node starts with that much room,
 * which for most is far less than an arena's first block. */
#define EXPANSION 6
#define FIRST_ROOM_MAX (4 * KIB)

static void put_text(struct buffer *bytes, const char *text)
{
	field_put_span(bytes, (struct span){text, strlen(text)});
}

static const char *get_text(struct record_reader *reader, struct arena *arena)
{
	struct span text = field_get_span(reader);

	return memcpy(arena_zalloc(arena, text.size + 1), text.data, text.size);
}

static void put_columns(struct buffer *bytes, const uint32_t *columns, size_t count)
{
	field_put_span(bytes, (struct span){columns, count * sizeof(*columns)});
}

/* Each must be under `width`. */
static const uint32_t *get_columns(struct record_reader *reader, struct arena *arena, size_t width,
				   size_t *count)
{
	struct span bytes = field_get_span(reader);
	const uint32_t *columns = arena_copy(arena, bytes.data, bytes.size);

	*count = bytes.size / sizeof(*columns);
	for (size_t i = 0; i < *count; i++)
		reader->fields.failed |= columns[i] >= width;
	return columns;
}

static struct node *get_node(const struct global_plan *plan, struct record_reader *reader,
			     enum node_kind kind)
{
	struct node *node = graph_find(plan, kind, field_get(&reader->fields, ID_SIZE));

	reader->fields.failed |= !node;
	return node;
}

static void write_feed(const struct node *node, struct buffer *bytes)
{
	const struct feed_node *feed = AS_FEED(node);

	field_put(bytes, feed->feed.table, ID_SIZE);
	put_text(bytes, feed->feed.zone);
	field_put_types(bytes, feed->inputs.column_types, feed->inputs.column_count);
	field_put_expr(bytes, feed->feed.filter);
}

static void read_feed(struct global_plan *plan, struct record_reader *reader, struct node *node)
{
	struct feed_node *feed = AS_FEED(node);

	(void)plan;
	feed->feed = (struct feed){node->id, field_get(&reader->fields, ID_SIZE)};
	feed->feed.zone = get_text(reader, &node->arena);
	feed->inputs = field_get_types(reader, &node->arena);
	feed->feed.filter = field_get_condition(reader, &feed->inputs, &node->arena);
}

static void write_state(const struct node *node, struct buffer *bytes)
{
	const struct state *state = &AS_STATE(node)->state;
	struct buffer aggregation = {.budget = bytes->budget};

	field_put(bytes, state->lateness_us, sizeof(int64_t));
	aggregation_encode(&state->aggregation, &aggregation);
	field_put_span(bytes, (struct span){aggregation.data, aggregation.size});
	buffer_free(&aggregation);
	for (size_t side = 0; side < state->aggregation.side_count; side++)
		for (size_t i = 0; i < state->aggregation.sides[side].branch_count; i++)
			field_put(bytes, state->feeds[side][i]->id, ID_SIZE);
}

static void read_state(struct global_plan *plan, struct record_reader *reader, struct node *node)
{
	struct state *state = &AS_STATE(node)->state;
	struct aggregation *aggregation = &state->aggregation;
	struct error unused;

	state->id = node->id;
	state->lateness_us = (int64_t)field_get(&reader->fields, sizeof(int64_t));
	record_reader_note(reader, aggregation_decode(field_get_span(reader), &node->arena,
						      aggregation, &unused));
	if (reader->fields.failed)
		return;
	for (size_t side = 0; side < aggregation->side_count; side++) {
		size_t count = aggregation->sides[side].branch_count;
		const struct feed **feeds = ARENA_NEW(&node->arena, const struct feed *, count);

		for (size_t i = 0; i < count; i++) {
			const struct feed_node *feed = AS_FEED(get_node(plan, reader, NODE_FEED));

			if (!feed)
				return;
			feeds[i] = &feed->feed;
			state->zone = feed->feed.zone;
		}
		state->feeds[side] = feeds;
	}
	state->finer_columns = ARENA_NEW(&node->arena, uint32_t, aggregation_width(aggregation));
}

static void write_finish(const struct node *node, struct buffer *bytes)
{
	const struct finish_node *finish = AS_FINISH(node);

	field_put(bytes, finish->state->node.id, ID_SIZE);
	field_put_expr(bytes, finish->having);
	field_put_exprs(bytes, finish->outputs, finish->output_count);
	field_put_span(bytes, finish->tail);
}

static void read_finish(struct global_plan *plan, struct record_reader *reader, struct node *node)
{
	struct finish_node *finish = AS_FINISH(node);

	finish->state = AS_STATE(get_node(plan, reader, NODE_STATE));
	if (!finish->state)
		return;
	const struct aggregation *aggregation = &finish->state->state.aggregation;
	struct expr_inputs groups = {aggregation_width(aggregation),
				     aggregation_types(aggregation, &plan->scratch)};

	finish->having = field_get_condition(reader, &groups, &node->arena);
	finish->outputs = field_get_exprs(reader, &groups, &node->arena, &finish->output_count);
	finish->tail = field_get_span(reader);
	finish->tail.data = arena_copy(&node->arena, finish->tail.data, finish->tail.size);
}

static void write_view(const struct node *node, struct buffer *bytes)
{
	const struct view_node *view = AS_VIEW(node);

	field_put(bytes, view->finish->node.id, ID_SIZE);
	put_text(bytes, view->view.name);
	put_columns(bytes, view->view.columns, view->column_count);
}

static void read_view(struct global_plan *plan, struct record_reader *reader, struct node *node)
{
	struct view_node *view = AS_VIEW(node);

	view->finish = AS_FINISH(get_node(plan, reader, NODE_FINISH));
	if (!view->finish)
		return;
	view->view = (struct shared_view){get_text(reader, &node->arena), view->finish->node.id,
					  &view->finish->state->state};
	view->view.columns =
		get_columns(reader, &node->arena, aggregation_width(&view->view.state->aggregation),
			    &view->column_count);
	reader->fields.failed |= g_hash_table_contains(plan->views, view->view.name);
}

static const struct {
	size_t size;
	void (*write)(const struct node *node, struct buffer *bytes);
	void (*read)(struct global_plan *plan, struct record_reader *reader, struct node *node);
} kinds[] = {
	[NODE_FEED] = {sizeof(struct feed_node), write_feed, read_feed},
	[NODE_STATE] = {sizeof(struct state_node), write_state, read_state},
	[NODE_FINISH] = {sizeof(struct finish_node), write_finish, read_finish},
	[NODE_VIEW] = {sizeof(struct view_node), write_view, read_view},
};

static void write_node(const struct node *node, struct buffer *bytes)
{
	field_put(bytes, RECORD_VERSION, 1);
	field_put(bytes, node->kind, 1);
	kinds[node->kind].write(node, bytes);
	if (node->parent)
		field_put(bytes, node->parent->id, ID_SIZE);
	if (node->parent && node->kind == NODE_STATE)
		put_columns(bytes, AS_STATE(node)->state.finer_columns,
			    aggregation_width(&AS_STATE(node)->state.aggregation));
}

/* Leaves the reader at the link to the parent, if there is one. */
static int read_node(struct global_plan *plan, uint64_t id, struct record_reader *reader,
		     struct node **result, struct error *err)
{
	reader->fields.failed |= field_get(&reader->fields, 1) != RECORD_VERSION;
	enum node_kind kind = field_get(&reader->fields, 1);

	reader->fields.failed |= kind >= NODE_KIND_COUNT;
	if (reader->fields.failed)
		return record_reader_check(reader, err);
	size_t room =
		MIN(reader->fields.left * (kind == NODE_VIEW ? 2 : EXPANSION), FIRST_ROOM_MAX);
	struct node *node = *result = memory_zalloc(plan->budget, kinds[kind].size + room);

	*node = (struct node){
		kind, id, {plan->budget, .next = (uint8_t *)node + kinds[kind].size, .left = room}};
	kinds[kind].read(plan, reader, node);
	int rc = record_reader_check(reader, err) ?: budget_check(plan->budget, err);

	if (rc < 0)
		graph_free_node(node);
	else
		graph_attach(plan, node);
	return rc;
}

int record_copy(struct global_plan *plan, const struct node *draft, struct node **node,
		struct error *err)
{
	struct buffer bytes = {.budget = plan->budget};

	write_node(draft, &bytes);
	plan->last_id = MAX(plan->last_id, COUNTER_ID) + 1;
	graph_mark_changed(plan, COUNTER_ID);
	graph_mark_changed(plan, plan->last_id);
	int rc = read_node(plan, plan->last_id, &(struct record_reader){{bytes.data, bytes.size}},
			   node, err);

	buffer_free(&bytes);
	return rc;
}

static int compare_ids(const void *left, const void *right)
{
	return THREE_WAY(*(const uint64_t *)left, *(const uint64_t *)right);
}

size_t global_plan_take_changes(struct global_plan *plan, struct arena *arena,
				struct plan_record **records)
{
	size_t id_count = plan->changed.size / sizeof(uint64_t), count = 0;
	uint64_t *ids = arena_copy(arena, plan->changed.data, plan->changed.size);
	struct buffer bytes = {.budget = plan->budget};

	qsort(ids, id_count, sizeof(*ids), compare_ids);
	*records = ARENA_NEW(arena, struct plan_record, id_count);
	for (size_t i = 0; i < id_count; i++) {
		const struct node *node = g_hash_table_lookup(plan->nodes, &ids[i]);

		if (i && ids[i] == ids[i - 1])
			continue;
		bytes.size = 0;
		if (node) {
			write_node(node, &bytes);
		} else if (ids[i] == COUNTER_ID) {
			field_put(&bytes, RECORD_VERSION, 1);
			field_put(&bytes, plan->last_id, ID_SIZE);
		}
		(*records)[count++] = (struct plan_record){
			ids[i], {arena_copy(arena, bytes.data, bytes.size), bytes.size}};
	}
	buffer_free(&bytes);
	plan->changed.size = 0;
	return count;
}

/* A node that has no children yet cannot close a loop, and most are read before theirs. */
static bool is_above(const struct node *node, const struct node *other)
{
	while (other && other != node && node->children.count)
		other = other->parent;
	return other == node;
}

static void read_link(struct global_plan *plan, struct record_reader *reader, struct node *node)
{
	struct node *parent = get_node(plan, reader, node->kind);
	const uint32_t *columns = NULL;
	size_t count;

	reader->fields.failed |= node->kind > NODE_STATE || is_above(node, parent);
	if (!reader->fields.failed && node->kind == NODE_STATE) {
		columns = get_columns(reader, &plan->scratch,
				      aggregation_width(&AS_STATE(parent)->state.aggregation),
				      &count);
		reader->fields.failed |=
			count != aggregation_width(&AS_STATE(node)->state.aggregation);
	}
	reader->fields.failed |= reader->fields.left > 0;
	if (!reader->fields.failed)
		graph_link(node, parent, columns);
}

struct pending_link {
	struct node *node;
	struct record_reader reader;
};

static int read_records(struct global_plan *plan, const struct plan_record *records, size_t count,
			struct error *err)
{
	struct record_reader reader = {{records->bytes.data, records->bytes.size}};
	struct pending_link *links = NULL;
	size_t link_count = 0;

	reader.fields.failed =
		records->id != COUNTER_ID || field_get(&reader.fields, 1) != RECORD_VERSION;
	plan->last_id = field_get(&reader.fields, ID_SIZE);
	TRY(record_reader_check(&reader, err));
	for (size_t i = 1; i < count; i++) {
		struct node *node = NULL;

		reader = (struct record_reader){
			{records[i].bytes.data, records[i].bytes.size,
			 records[i].id <= records[i - 1].id || records[i].id > plan->last_id}};
		TRY(read_node(plan, records[i].id, &reader, &node, err));
		if (reader.fields.left)
			LIST_PUSH(&plan->scratch, links, link_count, {node, reader});
	}
	for (size_t i = 0; i < link_count; i++) {
		read_link(plan, &links[i].reader, links[i].node);
		TRY(record_reader_check(&links[i].reader, err));
	}
	return 0;
}

int global_plan_restore(struct global_plan *plan, const struct plan_record *records, size_t count,
			struct error *err)
{
	int rc = count ? read_records(plan, records, count, err) : 0;

	arena_free(&plan->scratch);
	return rc;
}
