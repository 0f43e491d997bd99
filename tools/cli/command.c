#include "tools/cli/command.h"

#include <glib.h>
#include <stdio.h>

#include "tools/cli/display.h"

void command_note(const char *format, ...)
{
	struct buffer line = {0};
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	display_append_lines(&line, (struct span){text, strlen(text)});
	buffer_append(&line, "\n", 1);
	fwrite(line.data, 1, line.size, stderr);
	buffer_free(&line);
}

int command_exit_code(int rc, const struct error *err)
{
	if (rc >= 0)
		return EXIT_SUCCESS;
	command_note("weir: error: %s", err->message);
	return EXIT_FAILURE;
}
