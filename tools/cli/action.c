#include "tools/cli/action.h"

#include <glib.h>
#include <string.h>

static const struct action_syntax *entry_at(const struct action_choice *choice, size_t index)
{
	return (const void *)((const char *)choice->table + index * choice->entry_size);
}

/* `wrong` is the name that was given, or NULL. */
static void ask_for_action(const struct action_choice *choice, const char *wrong,
			   const struct argp_state *state)
{
	g_autoptr(GString) text = g_string_new(entry_at(choice, 0)->name);

	for (size_t i = 1; i < choice->count; i++)
		g_string_append_printf(text, "%s%s", i + 1 < choice->count ? ", " : " or ",
				       entry_at(choice, i)->name);
	if (wrong)
		g_string_append_printf(text, ", not \"%s\"", wrong);
	argp_error(state, "write %s", text->str);
}

static void take_argument(struct action_choice *choice, const char *text,
			  const struct argp_state *state)
{
	const struct action_syntax *action = choice->action;

	if (action && (!action->operand || choice->operand))
		argp_error(state, "\"%s\" is one argument too many", text);
	if (action) {
		choice->operand = text;
		return;
	}
	for (size_t i = 0; i < choice->count; i++)
		if (strcmp(entry_at(choice, i)->name, text) == 0)
			choice->action = entry_at(choice, i);
	if (!choice->action)
		ask_for_action(choice, text, state);
}

error_t action_parse(struct action_choice *choice, int key, const char *text,
		     struct argp_state *state)
{
	const struct action_syntax *action = choice->action;

	if (key == ARGP_KEY_ARG)
		take_argument(choice, text, state);
	else if (key != ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	else if (!action)
		ask_for_action(choice, NULL, state);
	else if (action->operand && !choice->operand)
		argp_error(state, "%s needs its %s", action->name, action->operand);
	else
		choice->check(state);
	return 0;
}
