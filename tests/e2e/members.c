#include "tests/e2e/members.h"

#include <stdlib.h>

char *cluster_path(const struct target *target, const char *name)
{
	return g_build_filename(target->data, name, NULL);
}

char *file_text(const char *path)
{
	char *text = NULL;

	assert_true(g_file_get_contents(path, &text, NULL, NULL));
	return text;
}

pid_t member_pid(const struct target *target, const char *name)
{
	g_autofree char *path = g_strdup_printf("%s/%s.pid", target->data, name);
	g_autofree char *text = file_text(path);
	pid_t pid = (pid_t)strtol(text, NULL, 10);

	assert_true(pid > 1);
	return pid;
}

uint64_t member_cpu_ticks(const struct target *target, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/stat", member_pid(target, name));
	g_autofree char *text = file_text(path);
	g_auto(GStrv) fields = g_strsplit(text, " ", 0);

	return g_ascii_strtoull(fields[13], NULL, 10) + g_ascii_strtoull(fields[14], NULL, 10);
}

static bool every_thread_is_stopped(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);

	for (const char *name; (name = g_dir_read_name(threads));) {
		g_autofree char *file = g_build_filename(path, name, "status", NULL);
		g_autofree char *status = NULL;

		if (g_file_get_contents(file, &status, NULL, NULL) && !strstr(status, "(stopped)"))
			return false;
	}
	return true;
}

void member_signal(const struct target *target, const char *name, int signal)
{
	pid_t pid = member_pid(target, name);

	assert_int_equal(kill(pid, signal), 0);
	/* On a busy machine, threads go on for a while after the signal. */
	await(signal != SIGSTOP || every_thread_is_stopped(pid));
}

void member_configure(const struct target *target, const char *name, const char *section,
		      const char *key, const char *value)
{
	g_autofree char *path = g_strdup_printf("%s/%s.conf", target->data, name);
	g_autoptr(GKeyFile) file = g_key_file_new();

	assert_true(g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL));
	g_key_file_set_value(file, section, key, value);
	assert_true(g_key_file_save_to_file(file, path, NULL));
}

unsigned member_segment_files(const struct target *target, const char *name)
{
	g_autofree char *path = g_build_filename(target->data, name, "segments", NULL);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	unsigned count = 0;

	assert_non_null(folder);
	while (g_dir_read_name(folder))
		count++;
	return count;
}

void assert_ends(struct outcome outcome, int status, const char *fragment)
{
	assert_status(&outcome, status);
	if (!strstr(outcome.errors, fragment))
		fail_msg("it did not say \"%s\":\n%s", fragment, outcome.errors);
	outcome_free(&outcome);
}

void cluster_run(const struct target *target, const char *action, const char *refusal)
{
	assert_ends(weir_run(NULL, "cluster", action, "--dir", target->data), refusal != NULL,
		    refusal ?: "");
}

void cluster_reconfigure(const struct target *target, const char *section, const char *key,
			 const char *value)
{
	cluster_run(target, "down", NULL);
	member_configure(target, "appliance", section, key, value);
	cluster_run(target, "up", NULL);
}

struct target *cluster_open_steady(unsigned nodes, const char *const *options)
{
	struct target *target = target_open_cluster(nodes, options);

	cluster_reconfigure(target, "rebalance", "delay", "1000000");
	return target;
}

void cluster_close(struct target *target)
{
	g_autoptr(GDir) folder = g_dir_open(target->data, 0, NULL);

	cluster_run(target, "down", NULL);
	for (const char *name; (name = g_dir_read_name(folder));) {
		g_autofree char *path = cluster_path(target, name);
		g_autofree char *log = g_str_has_suffix(name, ".log") ? file_text(path) : NULL;

		if (log && (!g_str_has_suffix(log, "stopped\n") || strstr(log, "Sanitizer")))
			fail_msg("%s:\n%s", name, log);
	}
	target_close(target);
}

void load_events(const struct target *target, unsigned rows)
{
	g_autofree char *count = g_strdup_printf("%u", rows);
	const char *script = "\"$0\" gen --rows \"$1\" | \"$0\" load \"$2\" event_base -";

	assert_ends(
		process_run(ARGUMENTS("sh", "-c", script, weir_program(), count, target->argument),
			    NULL),
		0, "");
}

struct process start_sql(const struct target *target, const char *sql)
{
	return process_start(
		ARGUMENTS(weir_program(), "sql", target->argument, "--format=csv", "-c", sql), "");
}

static bool gives(const struct target *target, const char *sql, const char *expected)
{
	g_autofree char *rows = target_rows(target, sql);

	return strcmp(rows, expected) == 0;
}

void await_rows(const struct target *target, const char *sql, const char *expected)
{
	int64_t end_us = g_get_monotonic_time() + AWAIT_US;

	for (; g_get_monotonic_time() < end_us; g_usleep(20000))
		if (gives(target, sql, expected))
			return;
	assert_rows(target, sql, expected);
}
