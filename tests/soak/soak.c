#include "tests/soak/soak.h"

#include <unistd.h>

#include "weir/storage/base/random.h"

struct soak soak = {
	.tables = {{"spread", "order_by = 'ts'"},
		   {"hashed", "distribute_by = 'source', buckets = 64, bloom = 'port'"}},
	.node_count = NODES_IN_USE,
};

unsigned soak_draw_node(uint64_t *random, bool is_drained)
{
	for (;;) {
		unsigned node = 2 + (unsigned)random_below(random, soak.node_count - 1);

		if (soak.is_drained[node] == is_drained)
			return node;
	}
}

void soak_fail(const char *format, ...)
{
	va_list arguments;
	char *none = NULL;

	va_start(arguments, format);
	atomic_compare_exchange_strong(&soak.failure, &none, g_strdup_vprintf(format, arguments));
	va_end(arguments);
	for (;;)
		pause();
}
