#include "control/coordinator/workroom.h"

#include "control/coordinator/run.h"
#include "weir/storage/base/clock.h"

static struct workroom *room_of(struct workshop *workshop)
{
	return CONTAINER_OF(workshop, struct workroom, workshop);
}

static struct query *query_of(struct workroom *room)
{
	struct session *session = room->session;

	if (!room->query) {
		room->query = query_begin(session->database->roster, session, session->user,
					  room->text, 0);
		room->query->parent_id = room->parent_id;
	}
	return room->query;
}

static void end_query(struct workroom *room, const struct error *failure)
{
	if (room->query)
		session_end_query(room->session, g_steal_pointer(&room->query), failure);
}

static struct job *idle_job(struct workshop *workshop)
{
	struct workroom *room = room_of(workshop);

	if (room->query && room->query->grant_bytes)
		end_query(room, NULL);
	return &query_of(room)->job;
}

static int begin_run(struct workroom *room, const struct sql_query *query, struct run *run,
		     struct error *err)
{
	*run = (struct run){room->session, query_of(room)};
	binding_init(&run->binding, room->session, &run->query->job.budget);
	run->binding.command.query = query;
	return run_start_query(run, err);
}

static int end_run(struct workroom *room, struct run *run, int rc, const struct error *err)
{
	run_stop_query(run);
	binding_finish(&run->binding);
	if (rc < 0)
		end_query(room, err);
	return MIN(rc, 0);
}

static int read_rows(struct workshop *workshop, const struct sql_query *query,
		     struct row_sink *sink, struct error *err)
{
	struct run run;
	int rc = begin_run(room_of(workshop), query, &run, err);

	if (rc >= 0)
		rc = run_drain(&run, sink, err);
	return end_run(room_of(workshop), &run, rc, err);
}

static int fill_table(struct run *run, struct table_write *write, struct catalog_table *table,
		      struct arena *arena, struct error *err)
{
	const struct segment_info *written;
	struct segment_info *segments;
	size_t count;

	TRY(run_write_rows(run, write->sink, err));
	run_stop_query(run);
	TRY(write->finish(write, &written, &count, err));

	struct buffer bytes = {0}; /* which copies all that they point to */

	segment_infos_encode(written, count, &bytes);

	int rc = segment_infos_decode((struct span){bytes.data, bytes.size}, arena, &segments,
				      &count, err);

	buffer_free(&bytes);
	TRY(rc);
	catalog_table_set_segments(table, segments, count, arena);
	return 0;
}

static int write_rows(struct workshop *workshop, const struct sql_query *query, uint64_t id,
		      struct catalog_table *table, struct arena *arena, struct error *err)
{
	struct workroom *room = room_of(workshop);
	struct backend *backend = room->session->database->backend;
	struct table_write *write;
	struct run run;
	int rc = begin_run(room, query, &run, err);

	/* So that it is not run again: its write would have lost the node too. */
	run.has_given_rows = true;
	if (rc >= 0)
		rc = backend->begin_write(backend, &run.query->job, id, table, &write, err);
	if (rc >= 0) {
		rc = fill_table(&run, write, table, arena, err);
		write->destroy(write);
	}
	return end_run(room, &run, rc, err);
}

static void warn(struct workshop *workshop, const struct error *warning)
{
	session_notify(room_of(workshop)->session, "WARNING", warning->sqlstate, "%s",
		       warning->message);
}

struct workroom workroom_open(struct session *session, const char *text, const struct query *parent)
{
	struct database *database = session->database;

	return (struct workroom){
		{database->catalog, &database->resources.budget, .idle_job = idle_job,
		 .read = read_rows, .write = write_rows, .warn = warn},
		session,
		text,
		parent ? parent->id : 0,
	};
}

int workroom_close(struct workroom *room, int rc, const struct error *err)
{
	struct database *database = room->session->database;

	end_query(room, rc < 0 ? err : NULL);
	if (room->workshop.leaves_garbage) {
		database->last_drop_ns = clock_now_ns();
		database_collect(database);
	}
	return rc;
}
