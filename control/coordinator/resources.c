#include "weir/control/coordinator/resources.h"

#include <glib.h>
#include <unistd.h>

#include "weir/storage/io/spill.h"
#include "weir/storage/segment/cache.h"

/* What no budget counts: code, stacks and the catalog's cache, and then the allocator's slack. */
#define FIXED_ALLOWANCE (20 * MIB)
#define SLACK_DIVISOR 16
#define BUDGET_MIN (32 * MIB)
#define WORKER_MEMORY (20 * MIB)
#define CACHE_DIVISOR 4
#define CACHE_SIZE_MAX (512 * MIB)

/* jemalloc reads this as the program starts. By default it keeps freed pages for ten seconds,
 * during which the budget hands out their room again; and each thread, so each client, keeps freed
 * blocks of up to 32 KiB. */
const char *malloc_conf = "dirty_decay_ms:0,muzzy_decay_ms:0,tcache_max:1024";

/* A file that is missing, or that says "max", sets no limit. */
static size_t limit_in_file(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename("/sys/fs/cgroup", folder, name, NULL);
	g_autofree char *text = NULL;

	if (!g_file_get_contents(path, &text, NULL, NULL) || !g_ascii_isdigit(text[0]))
		return SIZE_MAX;
	return g_ascii_strtoull(text, NULL, 10);
}

/* The tightest limit of a control group and its ancestors. It cuts `group` short. */
static size_t limit_of_group(const char *hierarchy, char *group, const char *file)
{
	size_t limit = SIZE_MAX;

	for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
		*end = '\0';

		g_autofree char *folder = g_strconcat(hierarchy, group, NULL);

		limit = MIN(limit, limit_in_file(folder, file));
	}
	return limit;
}

static size_t available_memory(void)
{
	size_t size = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
	g_autofree char *text = NULL;

	if (!g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL))
		return size;

	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);

	for (char **line = lines; *line; line++) {
		char *group = strchr(*line, '/');
		size_t limit = SIZE_MAX;

		if (group && g_str_has_prefix(*line, "0::"))
			limit = limit_of_group("", group, "memory.max");
		else if (group && strstr(*line, ":memory:"))
			limit = limit_of_group("memory", group, "memory.limit_in_bytes");
		size = MIN(size, limit);
	}
	return size;
}

static size_t least_limit(const struct resource_options *options)
{
	size_t needed = FIXED_ALLOWANCE + options->memory_reserved + BUDGET_MIN;

	return MAX(MEMORY_LIMIT_MIN, align_up(needed + needed / (SLACK_DIVISOR - 1), MIB));
}

size_t resources_memory_limit(const struct resource_options *options)
{
	return options->memory_limit ?: MAX(available_memory() / 2, least_limit(options));
}

int resources_open(struct resources *resources, const struct resource_options *options,
		   const char *data_folder, struct error *err)
{
	size_t least = least_limit(options);
	size_t limit = resources_memory_limit(options);
	g_autofree char *spill_folder = g_build_filename(data_folder, "spill", NULL);

	*resources = (struct resources){.threads = options->threads ?: cpu_count(),
					.memory_limit = limit};
	if (limit < least)
		return error_set(err, -EINVAL, "the memory limit must be at least %zuM",
				 least / MIB);
	budget_init(&resources->budget, NULL,
		    limit - limit / SLACK_DIVISOR - FIXED_ALLOWANCE - options->memory_reserved);
	TRY(spill_area_open(options->spill_folder ?: spill_folder,
			    options->spill_limit ?: UINT64_MAX, &resources->spill, err));
	resources->cache = block_cache_create(
		&resources->budget, MIN(resources->budget.limit / CACHE_DIVISOR, CACHE_SIZE_MAX));
	return 0;
}

void resources_close(struct resources *resources)
{
	g_clear_pointer(&resources->cache, block_cache_destroy);
	g_clear_pointer(&resources->spill, spill_area_close);
}

unsigned resources_workers(const struct resources *resources, size_t memory_bytes)
{
	return (unsigned)CLAMP(memory_bytes / WORKER_MEMORY, 1, resources->threads);
}
