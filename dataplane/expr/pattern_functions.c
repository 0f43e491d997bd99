/* LIKE and ILIKE. A mismatch goes back only to the latest %, since whatever an earlier % could
 * still swallow, the latest can too; so the time is at worst the product of the two lengths. */
#include <glib.h>

#include "dataplane/expr/function.h"
#include "weir/storage/types/text.h"

enum pattern_option {
	NEGATED = 1,
	IGNORES_CASE = 2,
};

struct place {
	const char *at;
	const char *end;
};

static struct place start_of(const datum *value)
{
	struct span text = datum_to_text(value);

	return (struct place){text.data, (const char *)text.data + text.size};
}

/* Matches one character or byte against the pattern's next element, which is not a %. */
static bool step(struct place *text, struct place *pattern, bool ignores_case)
{
	if (pattern->at == pattern->end)
		return false;
	if (*pattern->at == '_') {
		text->at = g_utf8_next_char(text->at);
		pattern->at++;
		return true;
	}
	pattern->at += *pattern->at == '\\';

	char wanted = *pattern->at++;
	char found = *text->at++;

	return wanted == found ||
	       (ignores_case && g_ascii_tolower(wanted) == g_ascii_tolower(found));
}

static int match(const struct call *call, struct place text, struct place pattern)
{
	const char *retry_pattern = NULL;
	const char *retry_text = NULL;

	for (size_t steps = 0; steps < TEXT_STEPS_MAX; steps++) {
		if (pattern.at < pattern.end && *pattern.at == '%') {
			retry_pattern = ++pattern.at;
			retry_text = text.at;
			if (pattern.at == pattern.end)
				return true;
		} else if (text.at == text.end) {
			return pattern.at == pattern.end;
		} else if (pattern.at + 1 == pattern.end && *pattern.at == '\\') {
			return error_sql(call->err, "22025",
					 "LIKE pattern must not end with escape character");
		} else if (!step(&text, &pattern, call->variant & IGNORES_CASE)) {
			if (!retry_pattern)
				return false;
			retry_text = g_utf8_next_char(retry_text);
			text.at = retry_text;
			pattern.at = retry_pattern;
		}
	}
	return error_set(call->err, -E2BIG, "a LIKE pattern took more than %d steps on one value",
			 TEXT_STEPS_MAX);
}

ROW_KERNEL(like)
{
	int matched = match(call, start_of(&in[0]), start_of(&in[1]));

	return matched < 0 ? matched : give(out, matched ^ (call->variant & NEGATED));
}

/* Rewrites a pattern that has another escape character, or none, to use the backslash. */
ROW_KERNEL(change_escape)
{
	struct span escape = datum_to_text(&in[1]);
	bool escaped = false;

	if (text_length(escape) > 1)
		return error_sql(call->err, "22025",
				 "an escape string must be empty or one character");
	for (struct place pattern = start_of(in); pattern.at < pattern.end;) {
		size_t size = (size_t)(g_utf8_next_char(pattern.at) - pattern.at);
		bool escapes =
			!escaped && size == escape.size && !memcmp(pattern.at, escape.data, size);

		if (escapes || (!escaped && *pattern.at == '\\'))
			buffer_append(call->scratch, "\\", 1);
		if (!escapes)
			buffer_append(call->scratch, pattern.at, size);
		escaped = escapes;
		pattern.at += size;
	}
	return give_scratch(call, out);
}

#define MATCH(name, kernel) FUNCTION(name, kernel, TYPE_BOOL, TYPE_TEXT, TYPE_TEXT)

const struct function pattern_functions[] = {
	{MATCH("~~", like)},
	{MATCH("!~~", like), .variant = NEGATED},
	{MATCH("~~*", like), .variant = IGNORES_CASE},
	{MATCH("!~~*", like), .variant = NEGATED | IGNORES_CASE},
	{FUNCTION("like_escape", change_escape, TYPE_TEXT, TYPE_TEXT, TYPE_TEXT)},
	{MATCH("~", NULL)},
	{0},
};
