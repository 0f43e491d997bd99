/* EXPLAIN, which may also run its query, to measure it or to capture its frames. */
#include "control/coordinator/standing_commands.h"

static int run_capture(struct run *run, struct error *err)
{
	run->capture = capture_create(&run->query->job);
	TRY(run_start_query(run, err));
	TRY(run_drain(run, NULL, err));
	run_stop_query(run);
	return job_check(&run->query->job, err);
}

int run_explain(struct run *run, const struct sql_command *command, struct error *err)
{
	struct buffer text = {0};
	struct catalog_node *nodes;
	const char *views;
	size_t node_count;

	if (command->capture)
		return run_capture(run, err);
	TRY(catalog_list_node_states(run->session->database->catalog, &run->binding.arena, &nodes,
				     &node_count, err));
	TRY(run_explain_views(run, &views, err));
	TRY(command->analyze ? run_start_query(run, err) : run_plan(run, command->query, err));
	if (command->analyze)
		TRY(run_drain(run, NULL, err));
	plan_explain(&run->planned, (unsigned)node_count,
		     command->analyze ? execution_figures(run->execution) : NULL, &text);
	run_stop_query(run);

	buffer_append(&text, views, strlen(views));
	text.data[text.size - 1] = '\0';

	g_auto(GStrv) lines = g_strsplit((char *)text.data, "\n", 0);

	run_return_text(run, (const char *const *)lines, g_strv_length(lines));
	buffer_free(&text);
	return 0;
}
