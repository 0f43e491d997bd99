/* Each shortcut against the parser that it stands in for. */
#include "storage/ingest/quick.h"

#include <glib.h>

#include "tests/support/test.h"
#include "weir/storage/base/random.h"
#include "weir/storage/types/value.h"

static void make_number(uint64_t *seed, GString *text)
{
	g_string_printf(text, "%0*u", (int)random_below(seed, 4),
			(unsigned)random_below(seed, 100000000) >> random_below(seed, 28));
}

static void make_address(uint64_t *seed, GString *text)
{
	g_string_truncate(text, 0);
	for (int i = 0; i < 4; i++)
		g_string_append_printf(text, i ? ".%0*u" : "%0*u", (int)random_below(seed, 4),
				       (unsigned)random_below(seed, 256) >> random_below(seed, 8));
}

static const struct shortcut_case {
	const char *name;
	enum type type;
	bool (*shortcut)(const struct field *field, datum *value);
	void (*make)(uint64_t *seed, GString *text);
} shortcut_cases[] = {
	{"digits", TYPE_INT8, quick_digits, make_number},
	{"dotted quads", TYPE_INET, quick_ipv4, make_address},
};

/* Returns whether the shortcut took the text, which more digits and dots follow. */
static bool check(const struct shortcut_case *test, const GString *text)
{
	char padded[2 * TEXT_SLACK] = "1.2.3.4.5.6.7.8.9.0.1.2.3.4.5.6.7";
	struct field field = {memcpy(padded, text->str, text->len), (uint32_t)text->len};
	struct arena arena = {0};
	struct error err;
	datum quick;
	datum proper;

	if (!test->shortcut(&field, &quick))
		return false;
	assert_ok(value_parse(test->type, (struct span){text->str, text->len}, NULL, &arena,
			      &proper, &err),
		  &err);
	assert_int_equal(quick, proper);
	return true;
}

static void a_shortcut_agrees_or_declines(void **state)
{
	static const char strays[] = "0123456789...:/- \xb0\xff";
	const struct shortcut_case *test = *state;
	g_autoptr(GString) text = g_string_new("");
	uint64_t seed = 1;

	for (int round = 0; round < 100000; round++) {
		test->make(&seed, text);
		assert_true(check(test, text));
		for (int change = 0; change < 3 && text->len > 0; change++) {
			gssize at = (gssize)random_below(&seed, text->len);
			uint64_t kind = random_below(&seed, 3);

			if (kind != 0)
				g_string_erase(text, at, 1);
			if (kind != 1)
				g_string_insert_c(text, at,
						  strays[random_below(&seed, sizeof(strays))]);
			check(test, text);
		}
	}
}

int main(void)
{
	return run_cases(shortcut_cases, a_shortcut_agrees_or_declines);
}
