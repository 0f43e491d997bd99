#include "tools/cli/shell.h"

#include <glib.h>
#include <unistd.h>

#include "tools/cli/command.h"
#include "tools/cli/excerpt.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/prompt.h"
#include "tools/cli/script.h"
#include "weir/control/sql/limits.h"
#include "weir/storage/base/clock.h"

#define COPY_BLOCK_SIZE (256 * KIB)
/* No server takes a longer row for COPY. */
#define LINE_SIZE_MAX (16 * MIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Lines come from a file or from a prompt. */
struct input {
	struct shell *shell;
	const char *path; /* to name in errors, if there is one */
	FILE *file;
	struct prompt *prompt;
	struct buffer line;
	struct script script;

	struct console console;
	bool copies_standard_input; /* rather than the lines that follow the COPY */
	bool copy_ended;
	struct buffer copy;
};

static int check_interrupt(struct error *err)
{
	return interrupt_pending() ? error_set(err, -ECANCELED, "interrupted") : 0;
}

static int too_long(const char *what, size_t size_max, struct error *err)
{
	return error_set(err, -E2BIG, "the %s is longer than %zu MiB", what, size_max / MIB);
}

/* Returns 1 with a line that a NUL follows, or 0 at the end of the input. */
static int read_line(struct input *input, const char *label, struct span *line, struct error *err)
{
	if (input->script.text.size > SQL_SIZE_MAX)
		return too_long("statement", SQL_SIZE_MAX, err);
	if (input->prompt) {
		int rc = prompt_read(input->prompt, label, line);

		return rc < 0 ? error_set(err, rc, "interrupted") : rc;
	}

	struct buffer *text = &input->line;

	text->size = 0;
	for (int byte = 0; byte != '\n' && (byte = getc_unlocked(input->file)) != EOF;) {
		if (text->size == LINE_SIZE_MAX)
			return too_long("line", LINE_SIZE_MAX, err);
		*(char *)buffer_extend(text, 1) = (char)byte;
	}
	TRY(check_interrupt(err));
	if (ferror(input->file))
		return error_set(err, -errno, "cannot read %s: %m", input->path ?: "the input");
	*(char *)buffer_reserve(text, 1) = '\0';
	*line = (struct span){text->data, text->size};
	return text->size > 0;
}

static bool is_copy_end(struct span line)
{
	return line.size >= 2 && memcmp(line.data, "\\.", 2) == 0 &&
	       strspn((const char *)line.data + 2, "\r\n") == line.size - 2;
}

static int read_copy_lines(struct input *input, struct error *err)
{
	while (!input->copy_ended && input->copy.size < COPY_BLOCK_SIZE) {
		struct span line;
		int rc = read_line(input, ">> ", &line, err);

		TRY(rc);
		input->script.line++;
		input->copy_ended = rc == 0 || is_copy_end(line);
		if (!input->copy_ended)
			buffer_append(&input->copy, line.data, line.size);
	}
	return 0;
}

static int read_copy_block(struct input *input, struct error *err)
{
	ssize_t size =
		read(STDIN_FILENO, buffer_reserve(&input->copy, COPY_BLOCK_SIZE), COPY_BLOCK_SIZE);

	TRY(check_interrupt(err));
	if (size < 0)
		return error_set(err, -errno, "cannot read standard input: %m");
	input->copy.size = (size_t)size;
	return 0;
}

static int read_copy(struct console *console, struct span *data, struct error *err)
{
	struct input *input = CONTAINER_OF(console, struct input, console);

	if (isatty(STDIN_FILENO))
		console_begin_output(console);
	input->copy.size = 0;
	/* This may be a worker's thread, which the signal itself does not reach. */
	interrupt_reads(true);

	int rc = (input->copies_standard_input ? read_copy_block : read_copy_lines)(input, err);

	interrupt_reads(false);
	TRY(rc);
	*data = (struct span){input->copy.data, input->copy.size};
	return 0;
}

/* `sql` may be NULL. */
static void report(const struct input *input, size_t line, const char *sql, const struct error *err)
{
	struct buffer text = {0};

	if (input->path)
		buffer_printf(&text, "%s:%zu: ", input->path, line);
	buffer_printf(&text, "ERROR:  %s: %s", err->sqlstate, err->message);
	if (sql && err->position > 0) {
		buffer_printf(&text, "\n");
		excerpt_append(&text, sql, (size_t)err->position - 1, input->prompt ? 1 : line);
	}
	command_note("%s", (char *)text.data);
	buffer_free(&text);
}

static int run_sql(struct input *input, const char *sql, struct error *err)
{
	struct runner *runner = input->shell->runner;
	struct console *console = &input->console;
	uint64_t start_ns = clock_now_ns();

	TRY(check_interrupt(err));
	input->copy_ended = false;
	*console = (struct console){printer_create(input->shell->settings.format, stdout),
				    progress_start(NULL, runner->poll, runner), read_copy};

	int rc = runner->run(runner, sql, console, err);

	console_begin_output(console);
	rc = printer_end(console->printer, rc, err);
	printer_free(console->printer);
	if (rc == -EINTR)
		TRY(check_interrupt(err));
	TRY(rc);

	double elapsed_ms = (double)(clock_now_ns() - start_ns) / NS_PER_MS;

	if (*console->tag)
		command_note("%s", console->tag);
	if (input->shell->settings.timing)
		command_note("Time: %.3f ms", elapsed_ms);
	return 0;
}

static int check_statement(const struct buffer *text, struct error *err)
{
	if (text->size > SQL_SIZE_MAX)
		return too_long("statement", SQL_SIZE_MAX, err);
	if (memchr(text->data, '\0', text->size))
		return error_sql(err, "22021", "the statement holds a NUL byte");
	return 0;
}

static bool run_statement(struct input *input)
{
	struct script *script = &input->script;
	const char *sql = (const char *)script->text.data;
	struct error err;

	if (input->prompt)
		prompt_remember(input->prompt, sql);

	int rc = check_statement(&script->text, &err) ?: run_sql(input, sql, &err);

	if (rc < 0)
		report(input, script->first_line, sql, &err);
	script_clear(script);
	return rc >= 0;
}

static bool run_command(struct input *input, const char *command)
{
	g_autofree char *entry = g_strchomp(g_strconcat("\\", command, NULL));
	g_autofree char *sql = NULL;
	struct error err;
	int rc = backslash_run(&input->shell->settings, entry + 1, &sql, &err);

	if (input->prompt)
		prompt_remember(input->prompt, entry);
	if (rc >= 0 && sql)
		rc = run_sql(input, sql, &err);
	if (rc < 0)
		report(input, input->script.line, NULL, &err);
	return rc >= 0;
}

/* Runs what the line completes, up to the first error. */
static bool run_line(struct input *input, struct span line)
{
	struct script *script = &input->script;
	enum script_item item;

	if (script->line == 0 && g_str_has_prefix(line.data, BYTE_ORDER_MARK))
		line = (struct span){(const char *)line.data + 3, line.size - 3};
	script_add_line(script, line);
	while ((item = script_next(script)) != SCRIPT_NEEDS_LINE)
		if (!(item == SCRIPT_STATEMENT ? run_statement(input)
					       : run_command(input, (char *)script->command.data)))
			return false;
	return true;
}

static bool run_lines(struct input *input)
{
	struct error err;
	struct span line;
	int rc = 0;

	while (!input->shell->settings.quit && (rc = read_line(input, NULL, &line, &err)) > 0)
		if (!run_line(input, line))
			return false;
	if (rc == 0 && input->script.comment_depth)
		rc = error_sql(&err, "42601", "unterminated /* comment");
	if (rc < 0) {
		report(input, MAX(input->script.line, 1), NULL, &err);
		return false;
	}
	/* The last statement needs no semicolon. */
	return input->shell->settings.quit || input->script.text.size == 0 || run_statement(input);
}

static void input_free(struct input *input)
{
	if (input->file && input->file != stdin)
		fclose(input->file);
	if (input->prompt)
		prompt_close(input->prompt);
	buffer_free(&input->line);
	script_free(&input->script);
	buffer_free(&input->copy);
}

bool shell_run_text(struct shell *shell, const char *text)
{
	struct input input = {shell, .file = fmemopen((char *)text, strlen(text), "r"),
			      .copies_standard_input = true};
	bool succeeded = run_lines(&input);

	input_free(&input);
	return succeeded;
}

bool shell_run_file(struct shell *shell, const char *path)
{
	struct input input = {shell, .file = stdin};

	if (strcmp(path, "-") != 0)
		input = (struct input){shell, path, fopen(path, "re")};
	if (!input.file) {
		command_note("weir: error: cannot open %s: %m", path);
		return false;
	}

	bool succeeded = run_lines(&input);

	input_free(&input);
	return succeeded;
}

static bool is_word(struct span line, const char *word)
{
	size_t size = strlen(word);

	return g_ascii_strncasecmp(line.data, word, size) == 0 &&
	       size + strspn((const char *)line.data + size, "; \n") == line.size;
}

/* The words that someone who does not know the backslash commands will try. */
static struct span translate_words(struct span line)
{
	if (is_word(line, "quit") || is_word(line, "exit"))
		return (struct span){"\\q", 2};
	return is_word(line, "help") ? (struct span){"\\?", 2} : line;
}

bool shell_run_prompt(struct shell *shell)
{
	struct input input = {shell, .prompt = prompt_open()};

	command_note("Weir " WEIR_VERSION ". End a statement with a semicolon; \\? gives help.");
	while (!shell->settings.quit && !interrupt_pending()) {
		bool is_open = script_is_open(&input.script);
		struct span line;
		int rc = prompt_read(input.prompt, is_open ? "   -> " : "weir> ", &line);

		if (rc == 0)
			break;
		if (rc < 0 || !run_line(&input, is_open ? line : translate_words(line)))
			script_clear(&input.script);
		interrupt_clear();
		clearerr(stdout);
	}
	input_free(&input);
	return !interrupt_pending();
}
