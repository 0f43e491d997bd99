/* A node's side of an execution: it runs one stage's inputs, as the appliance's request says. */
#include "dataplane/exec/request.h"
#include "dataplane/exec/stage.h"

static int serve(struct job *job, const struct request *request, const struct segment_set *tables,
		 struct stream_writer *writer, struct progress *progress, struct error *err)
{
	struct environment environment;

	environment_init(&environment, job, request->plan, tables);

	int rc = request_restore(request, &environment, err);

	if (rc == 0)
		rc = stage_send(&(struct stage_run){&environment, request->stage, progress}, writer,
				err);
	environment_free(&environment);
	return rc;
}

int execution_serve(struct job *job, struct span request, const struct segment_set *tables,
		    size_t table_count, struct stream_writer *writer, struct progress *progress,
		    struct error *err)
{
	struct arena arena = {.budget = &job->budget};
	struct request checked;
	int rc = request_read(request, &arena, &checked, err);

	if (rc == 0 && checked.plan->table_count != table_count)
		rc = error_set(err, -EBADMSG, "the plan has %zu tables, but files came for %zu",
			       checked.plan->table_count, table_count);
	if (rc == 0)
		rc = serve(job, &checked, tables, writer, progress, err);
	arena_free(&arena);
	return rc;
}
