#include "tests/support/test.h"
#include "weir/storage/base/size.h"

#define REFUSED SIZE_MAX

static const struct size_case {
	const char *text;
	size_t size;
} cases[] = {
	{"4096", 4096},	    {"256M", 256 * MIB}, {"4g", 4 * GIB},   {"1.5GiB", 1536 * MIB},
	{"64kB", 64 * KIB}, {"2T", 2048 * GIB},	 {"", REFUSED},	    {"M", REFUSED},
	{"-1M", REFUSED},   {"1e3", REFUSED},	 {"0x10", REFUSED}, {"1.2.3G", REFUSED},
	{"1 M", REFUSED},   {"1MM", REFUSED},	 {"1P", REFUSED},   {"16777216T", REFUSED},
};

static void test_size(void **state)
{
	const struct size_case *row = *state;
	size_t size = REFUSED;
	struct error err;

	assert_int_equal(size_parse(row->text, &size, &err), row->size == REFUSED ? -EINVAL : 0);
	assert_int_equal(size, row->size);
}

int main(void)
{
	return run_cases(cases, test_size);
}
