/* Input at and past each stated limit, under the smallest memory limit and a cap on CPU time. The
 * servers' own limits are tested beside them. */
#include <glib.h>

#include "tests/e2e/harness.h"
#include "weir/control/coordinator/resources.h"

/* `repeat N TEXT` repeats the text, and `list N FORMAT` prints 1 to N, parted by commas. */
#define PRELUDE                                                                                    \
	"ulimit -t 30; weir=$0; target=$1; limit=$2\n"                                             \
	"repeat() { yes \"$2\" | tr -d '\\n' | head -c $(($1 * ${#2})); }\n"                       \
	"list() { seq -s, -f \"$2\" $1 | tr -d '\\n'; }\n"                                         \
	"table() { list $1 c%.0f; echo; yes \"$(list $1 \"$3\")\" | head -n $2; }\n"               \
	"load() { \"$weir\" load \"$target\" --memory-limit $limit t -; }\n"                       \
	"sql() { \"$weir\" sql \"$target\" --memory-limit $limit --format csv >&2; }\n"

/* A zstd frame that asks for a window of 128 MiB, and holds a header and two rows as they are. */
#define WIDE_WINDOW "printf '\\50\\265\\57\\375\\0\\210\\61\\0\\0a\\n1\\n2\\n'"

static const struct limit_case {
	const char *name;
	const char *script;
	int status;
	const char *fragment;
	size_t memory_limit; /* 0 for the smallest */
} cases[] = {
	{"a table has 1600 columns",
	 "table 1600 1500 %.0f | load && echo 'COPY t TO STDOUT' | sql 2>&1 | grep -c ^1 >&2", 0,
	 "\n1500\n"},
	{"and no more", "table 1601 1 %.0f | load", 1, "more than 1600 fields"},
	{"a row of long values loads",
	 "(echo a,b,c,d; for i in $(seq 20); do repeat 999999 x; [ $((i % 4)) = 0 ] && echo || "
	 "echo -n ,; done) | load",
	 0, "loaded 5 rows"},
	{"a value has a size", "(echo a,b; echo 1,x; echo -n 1,; repeat 2000000 x) | load", 1,
	 "past the limit of 1048576"},
	{"a row must fit the memory", "(echo a,b; echo 1,2; repeat 99000000 x) | load", 1,
	 "line 3: the row is longer than"},
	{"a row has a size", "(echo a,b; echo -n '1,\"'; yes) | load", 1,
	 "longer than 16 MiB, or opens a quote", 4 * GIB},
	{"a header has a size", "tr '\\0' x </dev/zero | load", 1, "first line is over 1 MiB"},
	{"blank lines are no header", "yes '' | load", 1, "there is no header"},
	{"JSON may be deep", "(repeat 50000 '{\"a\":'; echo -n 1; repeat 50000 '}') | load", 0,
	 "loaded 1 row"},
	{"an object has only so many keys",
	 "(yes '{\"a\":1}' | head -n 140000; echo \"{$(list 200000 '\"%.0f\":1')}\") | load", 1,
	 "more than 10000 keys"},
	{"a zstd window must fit the memory", WIDE_WINDOW " | load", 1, "raise the memory limit"},
	{"and then is read", WIDE_WINDOW " | load", 0, "loaded 2 rows", GIB},
	{"a line of SQL has a size", "tr '\\0' x </dev/zero | sql", 1, "longer than 16 MiB"},
	{"so has a statement", "yes 'SELECT 1,' | sql", 1, "longer than 4 MiB"},
	{"even on one line", "(echo -n SELECT 1; repeat 7000000 ,1) | sql", 1, "longer than 4 MiB"},
	{"a list may be long", "echo \"SELECT 1 IN ($(list 20000 %.0f))\" | sql", 0, "\nt\n"},
	{"parsing counts against the memory", "(echo -n SELECT true; repeat 50000 ' OR 1=1') | sql",
	 1, "53200"},
	{"a statement has only so many tokens", "(echo -n SELECT 1; repeat 250000 ,1) | sql", 1,
	 "the limit is 500000", 256 * MIB},
	{"it may be deep", "(echo -n SELECT 1; repeat 990 +1) | sql", 0, "\n991\n"},
	{"but not deeper", "(echo -n SELECT; repeat 100000 '(') | sql", 1, "1000 levels deep"},
	{"a result has only so many columns", "(echo -n SELECT 1; repeat 1664 ,1) | sql", 1,
	 "at most 1664"},
};

static void test_limit(void **state)
{
	const struct limit_case *row = *state;

	size_t limit = row->memory_limit ?: MEMORY_LIMIT_MIN;
	struct target *target = target_open_embedded();
	g_autofree char *script = g_strconcat(PRELUDE, row->script, NULL);
	g_autofree char *limit_text = g_strdup_printf("%zu", limit);
	struct outcome outcome = process_run(
		ARGUMENTS("sh", "-c", script, weir_program(), target->argument, limit_text), NULL);

	assert_status(&outcome, row->status);
	if (!strstr(outcome.errors, row->fragment))
		fail_msg("it did not say \"%s\":\n%.1000s", row->fragment, outcome.errors);
#ifndef __SANITIZE_ADDRESS__
	assert_in_range(outcome.peak_memory_bytes, MIB, limit);
#endif
	outcome_free(&outcome);
	target_close(target);
}

int main(void)
{
	return run_cases(cases, test_limit);
}
