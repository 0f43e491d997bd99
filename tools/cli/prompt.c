#include "tools/cli/prompt.h"

#include <glib.h>
#include <histedit.h>
#include <locale.h>

#define HISTORY_ENTRIES_MAX 1000

struct prompt {
	EditLine *editor;
	History *history;
	char *history_file;
	const char *label;
	/* libedit decodes by the locale. It is set only around its calls, since the rest of the
	 * program expects the C locale. */
	locale_t utf8;
};

static char *current_label(EditLine *editor)
{
	struct prompt *prompt;

	el_get(editor, EL_CLIENTDATA, &prompt);
	return (char *)prompt->label;
}

static History *load_history(const char *file)
{
	History *entries = history_init();
	HistEvent event;

	history(entries, &event, H_SETSIZE, HISTORY_ENTRIES_MAX);
	history(entries, &event, H_SETUNIQUE, 1);
	history(entries, &event, H_LOAD, file);
	return entries;
}

static void bind_keys(EditLine *editor)
{
	static const char *const keys[][2] = {
		{"^R", "em-inc-search-prev"},	   {"^W", "ed-delete-prev-word"},
		{"\\e[3~", "ed-delete-next-char"}, {"\\e[1~", "ed-move-to-beg"},
		{"\\e[4~", "ed-move-to-end"},	   {"\\e[1;5C", "em-next-word"},
		{"\\e[1;5D", "ed-prev-word"},	   {"^I", "ed-insert"},
	};

	el_set(editor, EL_EDITOR, "emacs");
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		el_set(editor, EL_BIND, keys[i][0], keys[i][1], NULL);
	el_source(editor, NULL);
}

struct prompt *prompt_open(void)
{
	struct prompt *prompt = g_new0(struct prompt, 1);

	prompt->history_file = g_strdup(g_getenv("WEIR_HISTORY"))
				       ?: g_build_filename(g_get_home_dir(), ".weir_history", NULL);
	prompt->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

	locale_t usual = uselocale(prompt->utf8);

	prompt->history = load_history(prompt->history_file);
	prompt->editor = el_init("weir", stdin, stderr, stderr);
	el_set(prompt->editor, EL_CLIENTDATA, prompt);
	el_set(prompt->editor, EL_PROMPT, current_label);
	el_set(prompt->editor, EL_HIST, history, prompt->history);
	/* EL_SIGNAL stays off: its handlers pass a SIGTERM on to the whole process group. */
	bind_keys(prompt->editor);
	uselocale(usual);
	return prompt;
}

void prompt_close(struct prompt *prompt)
{
	el_end(prompt->editor);
	history_end(prompt->history);
	if (prompt->utf8)
		freelocale(prompt->utf8);
	g_free(prompt->history_file);
	g_free(prompt);
}

int prompt_read(struct prompt *prompt, const char *label, struct span *line)
{
	locale_t usual = uselocale(prompt->utf8);
	int count;

	prompt->label = label;
	/* libedit shows the label first, and a Ctrl-D typed before it leaves line mode is lost. */
	el_set(prompt->editor, EL_PREP_TERM, 1);

	const char *text = el_gets(prompt->editor, &count);
	bool interrupted = count < 0 && errno == EINTR;

	uselocale(usual);
	if (!text) {
		fputc('\n', stderr);
		return interrupted ? -EINTR : 0;
	}
	*line = (struct span){text, strlen(text)};
	return 1;
}

void prompt_remember(struct prompt *prompt, const char *entry)
{
	if (strcasestr(entry, "password") || strstr(entry, "://"))
		return;

	locale_t usual = uselocale(prompt->utf8);
	/* Read afresh, so as to keep what other prompts have added. */
	History *saved = load_history(prompt->history_file);
	HistEvent event;

	history(prompt->history, &event, H_ENTER, entry);
	history(saved, &event, H_ENTER, entry);
	/* libedit changes the file's mode, which must not happen to /dev/null. */
	if (g_file_test(prompt->history_file, G_FILE_TEST_IS_REGULAR) ||
	    !g_file_test(prompt->history_file, G_FILE_TEST_EXISTS))
		history(saved, &event, H_SAVE, prompt->history_file);
	history_end(saved);
	uselocale(usual);
}
