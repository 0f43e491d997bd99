#include "control/cluster/hot_keys.h"

#include "control/rpc/convert.h"
#include "weir/storage/base/fields.h"

#define KEY_TEXT_MAX 100

static bool is_hot(const struct survey *survey, size_t bucket, size_t node_count)
{
	uint64_t rows = survey->lots[bucket].rows;

	return rows > 1 &&
	       (double)(rows * node_count) > (double)survey->table->rows * (1 + BALANCE_TOLERANCE);
}

size_t hot_buckets_count(const struct survey *survey, size_t node_count)
{
	size_t count = 0;

	for (size_t bucket = 0; bucket < survey->bucket_count; bucket++)
		count += is_hot(survey, bucket, node_count);
	return count;
}

/* The keys of one bucket that are on its home. */
static struct segment_set keys_of(const struct survey *survey, size_t bucket)
{
	const struct catalog_table *table = survey->table;
	struct segment_info *parts =
		ARENA_NEW(survey->arena, struct segment_info, table->segment_count);
	struct segment_set set = {NULL, 1, &table->columns[catalog_distribution(table).column], 0,
				  parts};

	for (size_t i = 0; i < table->segment_count; i++) {
		const struct segment_info *segment = &table->segments[i];
		bool *keeps = g_new(bool, segment->portion_count);

		for (size_t at = 0; at < segment->portion_count; at++)
			keeps[at] = segment->portions[at].number == bucket;
		parts[set.segment_count] = segment_narrow(segment, keeps, survey->arena);
		g_free(keeps);
		set.segment_count +=
			segment->node == survey->lots[bucket].node && parts[set.segment_count].rows;
	}
	return set;
}

static int describe_bucket(struct job *job, struct member *home, const struct survey *survey,
			   size_t bucket, struct buffer *text, struct error *err)
{
	struct segment_set keys = keys_of(survey, bucket);
	Rpc__FindKey body = RPC__FIND_KEY__INIT;
	struct buffer answer = {0};

	body.table = table_encode(&keys, survey->arena);
	if (home)
		TRY(member_ask(home, job, RPC_MESSAGE(0, FIND_KEY, find_key, &body), NO_PAYLOAD,
			       &answer, err));

	struct field_reader fields = {answer.data, answer.size};
	uint64_t rows = field_get(&fields, sizeof(rows));

	if (rows > survey->lots[bucket].rows / 2) {
		g_autofree char *key = g_utf8_make_valid((const char *)fields.next,
							 (gssize)MIN(fields.left, KEY_TEXT_MAX));

		buffer_printf(text, "the key %s = %s is too hot to balance", keys.columns->name,
			      key);
	} else {
		rows = survey->lots[bucket].rows;
		buffer_printf(text, "bucket %zu is too large to balance", bucket);
	}
	buffer_printf(text, ": it has %" PRIu64 " rows, %.1f%% of the table", rows,
		      100 * (double)rows / (double)survey->table->rows);
	buffer_free(&answer);
	return 0;
}

int hot_keys_describe(struct job *job, const GPtrArray *members, const struct survey *survey,
		      size_t node_count, struct buffer *text, struct error *err)
{
	for (size_t bucket = 0; bucket < survey->bucket_count; bucket++) {
		if (!is_hot(survey, bucket, node_count))
			continue;
		buffer_printf(text, "%s", text->size ? "; " : "");
		TRY(describe_bucket(job, members_find(members, survey->lots[bucket].node), survey,
				    bucket, text, err));
	}
	return 0;
}
