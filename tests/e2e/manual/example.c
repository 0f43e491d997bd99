#include "tests/e2e/manual/example.h"

#include <signal.h>

#include "tests/e2e/harness.h"
#include "weir/control/config/config.h"

#define NOT_RUN "# Not run by the manual's test"
#define PATIENCE_US (60 * G_TIME_SPAN_SECOND)
#define POLL_US 10000

/* Each block has a shell of its own, which takes up the state that the last one saved. */
#define SHELL_START "touch ~/.shell; source ~/.shell; exec 2>&1; set -aeo pipefail\n"
#define SHELL_END "\n(export -p && printf 'cd %q\\n' \"$PWD\") >~/.shell"

static struct process start_shell(const struct reader *reader, const char *commands,
				  const char *input)
{
	g_autofree char *home = g_strconcat("HOME=", reader->home, NULL);
	g_autofree char *script = g_strconcat(SHELL_START, commands, SHELL_END, NULL);

	return process_start(ARGUMENTS("env", "--default-signal", "--chdir", reader->home, home,
				       "LC_ALL=C.UTF-8", "bash", "-c", script),
			     input);
}

static struct outcome run_shell(const struct reader *reader, const char *commands,
				const char *input)
{
	struct process process = start_shell(reader, commands, input);

	return process_wait(&process);
}

void reader_prepare(const struct reader *reader, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *commands = g_strdup_vprintf(format, arguments);

	va_end(arguments);

	struct outcome outcome = run_shell(reader, commands, "");

	if (outcome.status != 0)
		fail_msg("%s\n%s", commands, outcome.output);
	outcome_free(&outcome);
}

void reader_open(struct reader *reader)
{
	g_autofree char *checkout = g_get_current_dir();
	g_autofree char *quoted_checkout = g_shell_quote(checkout);
	g_autofree char *quoted_program = g_shell_quote(weir_program());

	*reader = (struct reader){test_make_folder(), g_ptr_array_new_with_free_func(g_free)};
	reader_prepare(reader, "mkdir build; ln -s %s build/weir; ln -s %s/docs docs; no_proxy='*'",
		       quoted_program, quoted_checkout);
}

void reader_close(struct reader *reader)
{
	reader_prepare(reader, "find ~ -name appliance.pid -printf '%%h\\0' |"
			       " xargs -0rn1 ~/build/weir cluster down --dir");
	test_remove_folder(reader->home);
	g_ptr_array_unref(reader->replacements);
}

void reader_replace(struct reader *reader, const char *written, const char *actual)
{
	g_ptr_array_add(reader->replacements, g_strdup(written));
	g_ptr_array_add(reader->replacements, g_strdup(actual));
}

static char *replaced(const struct reader *reader, const char *text)
{
	GString *result = g_string_new(text);
	char **pairs = (char **)reader->replacements->pdata;

	for (unsigned i = 0; i < reader->replacements->len; i += 2)
		g_string_replace(result, pairs[i], pairs[i + 1], 0);
	return g_string_free(result, FALSE);
}

/* "..." stands for any text in a line, or alone for any lines. */
static bool is_as_shown(const char *output, const char *shown)
{
	g_autofree char *escaped = g_regex_escape_string(shown, -1);
	g_autoptr(GString) pattern = g_string_new("\\A\n");
	g_autofree char *lines = g_strconcat("\n", output, NULL);

	g_string_append(pattern, escaped);
	g_string_replace(pattern, "\n\\.\\.\\.\n", "\n(?s:.*)(?<=\\n)", 0);
	g_string_replace(pattern, "\\.\\.\\.", ".*", 0);
	g_string_replace(pattern, "\n", " *\\n", 0);
	g_string_append(pattern, "\\n*\\z");
	return g_regex_match_simple(pattern->str, lines, 0, 0);
}

static char *output_so_far(const struct process *process)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", process->output);
	char *output = NULL;

	assert_true(g_file_get_contents(path, &output, NULL, NULL));
	return output;
}

/* The outcome has the output as it was before the signal. */
static struct outcome run_until_shown(const struct reader *reader, const char *command,
				      const char *shown)
{
	g_autofree char *script = g_strconcat("exec ", command, NULL);
	struct process process = start_shell(reader, script, "");
	gint64 deadline_us = g_get_monotonic_time() + PATIENCE_US;
	char *output = output_so_far(&process);

	while (!is_as_shown(output, shown) && !process_has_ended(&process) &&
	       g_get_monotonic_time() < deadline_us) {
		g_usleep(POLL_US);
		g_free(output);
		output = output_so_far(&process);
	}
	kill(process.pid, SIGINT);

	struct outcome outcome = process_wait(&process);

	g_free(outcome.output);
	outcome.output = output;
	return outcome;
}

/* Writes standard input to the working folder, and prints the file's path. */
#define SAVE(name) "cat >" name "; printf %s \"$PWD/" name "\""

/* The first line names the file, as in "# node.conf". */
static struct outcome save_config(const struct reader *reader, const char *text)
{
	bool is_node = g_str_has_prefix(text, "# node.conf");
	struct outcome saved =
		run_shell(reader, is_node ? SAVE("node.conf") : SAVE("appliance.conf"), text);
	struct config config;
	struct error err;
	bool fails =
		config_read(saved.output, is_node ? ROLE_NODE : ROLE_APPLIANCE, &config, &err) < 0;

	outcome_free(&saved);
	config_free(&config);
	return (struct outcome){fails, g_strdup(fails ? err.message : "")};
}

static struct outcome carry_out(const struct reader *reader, const struct block *block,
				const char *text, const char *shown)
{
	if (g_str_equal(block->language, "text"))
		return (struct outcome){0};
	if (g_str_equal(block->language, "ini"))
		return save_config(reader, text);
	if (g_str_equal(block->language, "sql"))
		return run_shell(reader, "weir sql --db flows.db", text);
	if (!g_str_equal(block->language, "sh"))
		return (struct outcome){2, g_strdup("no test knows this kind of block")};
	if (strstr(text, NOT_RUN))
		return run_shell(reader, "bash -n", text);
	if (g_str_equal(block->manner, "until-interrupted"))
		return run_until_shown(reader, text, shown);
	return run_shell(reader, text, "");
}

bool example_try(const struct reader *reader, const struct block *block, GString *faults)
{
	g_autofree char *text = replaced(reader, block->text);
	g_autofree char *shown = replaced(reader, block->shown ?: "...\n");
	struct outcome outcome = carry_out(reader, block, text, shown);
	const char *output = outcome.output ?: "";
	bool holds = outcome.status == g_str_equal(block->manner, "fails") &&
		     (!block->shown || is_as_shown(output, shown));

	if (!holds)
		g_string_append_printf(faults,
				       "the example at line %u ended with %d, and gave:\n%s\n",
				       block->line, outcome.status, output);
	outcome_free(&outcome);
	return holds;
}
