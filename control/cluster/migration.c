/* Each segment that has rows to move gives one new segment to each node that they go to, so spans
 * of time stay apart. The rows pass through the appliance, a parcel at a time, which paces them.
 * The old file is not touched: the commit lists it again with fewer portions, or not at all. */
#include "control/cluster/migration.h"

#include "control/cluster/handover.h"
#include "control/rpc/convert.h"
#include "weir/storage/base/pace.h"
#include "weir/storage/segment/transfer.h"

struct migration {
	struct cluster *cluster;
	struct job *job;
	const GPtrArray *members;
	const struct survey *survey;
	struct migration_report report;
	uint64_t write;
	struct pace pace;
	/* Arrays of struct segment_info. */
	GArray *removed;
	GArray *remnants;
	GArray *copies;
};

void migration_enter(struct migration_report report, enum migration_state state)
{
	g_mutex_lock(report.lock);
	report.status->state = state;
	g_mutex_unlock(report.lock);
}

static struct span describe(struct migration *migration, const struct segment_info *segment)
{
	struct buffer bytes = {0};

	segment_infos_encode(segment, 1, &bytes);

	struct span kept = {arena_copy(migration->survey->arena, bytes.data, bytes.size),
			    bytes.size};

	buffer_free(&bytes);
	return kept;
}

static int pass_parcel(struct migration *migration, struct member *source, struct span segment,
		       Rpc__ExportBlocks *blocks, struct call *import, struct error *err)
{
	struct buffer parcel;

	TRY(member_ask(source, migration->job, RPC_MESSAGE(0, EXPORT_BLOCKS, export_blocks, blocks),
		       segment, &parcel, err));

	size_t size = parcel.size;
	int rc = call_send_rows(import, buffer_to_span(&parcel), err);

	buffer_free(&parcel);
	TRY(rc);
	g_mutex_lock(migration->report.lock);
	migration->report.status->bytes_copied += size;
	g_mutex_unlock(migration->report.lock);
	return pace_wait(&migration->pace, migration->job, size, err);
}

static int fill_import(struct migration *migration, const struct segment_info *part,
		       struct call *import, struct error *err)
{
	struct member *source = members_find(migration->members, part->node);
	struct span segment = describe(migration, part);
	Rpc__BeginImport begin = RPC__BEGIN_IMPORT__INIT;
	Rpc__ExportBlocks blocks = RPC__EXPORT_BLOCKS__INIT;
	Rpc__Empty finish = RPC__EMPTY__INIT;
	struct segment_info *copy;
	size_t count;

	begin.write = migration->write;
	TRY(call_send(import, RPC_MESSAGE(import->id, BEGIN_IMPORT, begin_import, &begin), segment,
		      err));
	blocks.count = (uint32_t)segment_parcel_blocks(part);
	for (; blocks.first < part->block_count; blocks.first += blocks.count)
		TRY(pass_parcel(migration, source, segment, &blocks, import, err));
	TRY(call_send(import, RPC_MESSAGE(import->id, FINISH_WRITE, finish_write, &finish),
		      NO_PAYLOAD, err));
	TRY(call_wait(import, err));
	TRY(segment_infos_decode(buffer_to_span(&import->answer), migration->survey->arena, &copy,
				 &count, err));
	if (count != 1 || copy->rows != part->rows)
		return error_set(err, -EBADMSG, "node %s did not store the rows that it was sent",
				 import->member->name);
	copy->node = import->member->id;
	copy->position = part->position;
	g_array_append_vals(migration->copies, copy, 1);
	g_mutex_lock(migration->report.lock);
	migration->report.status->rows_copied += copy->rows;
	g_mutex_unlock(migration->report.lock);
	return 0;
}

/* The segment's rows that are meant to be on a node. */
static struct segment_info part_for(const struct survey *survey, size_t index, uint32_t node)
{
	const struct segment_info *segment = &survey->table->segments[index];
	bool *keeps = g_new(bool, segment->portion_count);

	for (size_t i = 0; i < segment->portion_count; i++)
		keeps[i] = survey_home(survey, index, i) == node;

	struct segment_info part = segment_narrow(segment, keeps, survey->arena);

	g_free(keeps);
	return part;
}

static int copy_segment(struct migration *migration, size_t index, struct error *err)
{
	const struct segment_info *segment = &migration->survey->table->segments[index];
	struct segment_info remnant = part_for(migration->survey, index, segment->node);
	uint64_t rows = remnant.rows;

	if (rows == segment->rows)
		return 0;
	g_array_append_vals(migration->removed, segment, 1);
	g_array_append_vals(migration->remnants, &remnant, remnant.rows > 0);
	for (unsigned i = 0; i < migration->members->len; i++) {
		struct member *target = migration->members->pdata[i];
		struct segment_info part = part_for(migration->survey, index, target->id);
		struct call import;

		if (target->id == segment->node || !part.rows)
			continue;
		call_open(&import, target, migration->job, NULL);

		int rc = fill_import(migration, &part, &import, err);

		calls_close(&import, 1);
		TRY(rc);
		rows += part.rows;
	}
	return rows == segment->rows ? 0 : error_set(err, -EIO, "some rows have no node to go to");
}

static int verify_copy(struct migration *migration, const struct segment_info *copy,
		       struct error *err)
{
	Rpc__Empty body = RPC__EMPTY__INIT;
	struct buffer answer;

	TRY(pace_wait(&migration->pace, migration->job, copy->bytes, err));
	TRY(member_ask(members_find(migration->members, copy->node), migration->job,
		       RPC_MESSAGE(0, VERIFY_SEGMENT, verify_segment, &body),
		       describe(migration, copy), &answer, err));
	buffer_free(&answer);
	return 0;
}

static int take_steps(struct migration *migration, struct error *err)
{
	const struct catalog_table *table = migration->survey->table;
	GArray *copies = migration->copies, *added = migration->remnants;

	migration_enter(migration->report, MIGRATION_COPYING);
	for (size_t i = 0; i < table->segment_count; i++)
		TRY(copy_segment(migration, i, err));
	migration_enter(migration->report, MIGRATION_VERIFYING);
	for (unsigned i = 0; i < copies->len; i++)
		TRY(verify_copy(migration, &g_array_index(copies, struct segment_info, i), err));
	migration_enter(migration->report, MIGRATION_SWITCHING);
	g_array_append_vals(added, copies->data, copies->len);
	return catalog_replace_segments(
		migration->cluster->catalog, table, (const void *)migration->removed->data,
		migration->removed->len, (const void *)added->data, added->len, err);
}

static int copy_over(struct cluster *cluster, struct job *job, const GPtrArray *members,
		     const struct survey *survey, struct migration_report report, struct error *err)
{
	g_autoptr(GArray) removed = g_array_new(false, false, sizeof(struct segment_info));
	g_autoptr(GArray) remnants = g_array_new(false, false, sizeof(struct segment_info));
	g_autoptr(GArray) copies = g_array_new(false, false, sizeof(struct segment_info));
	struct catalog_write *hold;

	TRY(catalog_write_begin(cluster->catalog, &hold, err));

	int rc = take_steps(&(struct migration){cluster,
						job,
						members,
						survey,
						report,
						catalog_write_id(hold),
						{cluster->config->rebalance_rate},
						removed,
						remnants,
						copies},
			    err);

	catalog_write_end(hold);
	return rc;
}

int migration_run(struct cluster *cluster, struct job *job, const GPtrArray *members,
		  const struct survey *survey, struct migration_report report, struct error *err)
{
	if (!cluster->depot)
		return copy_over(cluster, job, members, survey, report, err);
	migration_enter(report, MIGRATION_SWITCHING);
	return handover_run(cluster->catalog, survey, err);
}
