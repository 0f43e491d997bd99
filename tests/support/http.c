#include "tests/support/http.h"

#include <glib.h>

char *http_ask(const char *url, const char *const *options)
{
	need_program("curl");

	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_strv_builder_add_many(builder, "curl", "--disable", "--silent", "--include", "--noproxy",
				"*", "--max-time", "60", url, NULL);
	if (options)
		g_strv_builder_addv(builder, (const char **)options);

	g_auto(GStrv) command = g_strv_builder_end(builder);
	struct outcome outcome = process_run((const char *const *)command, NULL);
	char *reply = g_strdup(outcome.output);

	outcome_free(&outcome);
	return reply;
}

void assert_reply(const char *reply, int status, const char *fragment)
{
	g_autofree char *start = g_strdup_printf("HTTP/1.1 %d ", status);

	if (!g_str_has_prefix(reply, start) || !strstr(reply, fragment))
		fail_msg("the reply is no %d with \"%s\":\n%s", status, fragment, reply);
}
