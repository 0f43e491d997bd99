#include "tests/soak/gauges.h"

#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "tests/soak/trend.h"
#include "tests/soak/upheaval.h"

static double status_mib(pid_t pid, const char *label)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
	g_autofree char *status = file_text(path);
	const char *line = strstr(status, label);

	assert_non_null(line);
	return g_ascii_strtod(line + strlen(label), NULL) / KIB;
}

static double memory_mib(const struct target *target, const char *member)
{
	pid_t pid = member_pid(target, member);
	double peak = status_mib(pid, "VmHWM:");

	if (peak > MEMORY_LIMIT_MIB)
		fail_msg("%s has had %.0f MiB resident, which is over its limit", member, peak);
	return status_mib(pid, "VmRSS:");
}

struct files {
	unsigned count;
	double named_mib;
	double unnamed_mib;
};

/* Only those on the cluster's file system have a size: the link's shared memory is a file too. */
static struct files find_files(const struct target *target, const char *pattern)
{
	struct files files = {0};
	glob_t found = {0};
	struct stat folder, status;

	assert_int_equal(stat(target->data, &folder), 0);
	glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (stat(found.gl_pathv[i], &status) < 0)
			continue;
		files.count++;
		if (S_ISREG(status.st_mode) && status.st_dev == folder.st_dev)
			*(status.st_nlink ? &files.named_mib : &files.unnamed_mib) +=
				(double)status.st_size / MIB;
	}
	globfree(&found);
	return files;
}

static struct files open_files(const struct target *target, const char *member)
{
	g_autofree char *pattern = g_strdup_printf("/proc/%d/fd/*", member_pid(target, member));

	return find_files(target, pattern);
}

static double descriptors(const struct target *target, const char *member)
{
	return open_files(target, member).count;
}

/* Spill files have no names, nor has a removed segment that is still open. */
static double unnamed_mib(const struct target *target, const char *member)
{
	return open_files(target, member).unnamed_mib;
}

static struct files stored_files(const struct target *target, const char *members)
{
	g_autofree char *pattern = g_strdup_printf("%s/%s/{*,*/*}", target->data, members);

	return find_files(target, pattern);
}

static double stored_mib(const struct target *target, const char *members)
{
	return stored_files(target, members).named_mib;
}

static double stored_count(const struct target *target, const char *members)
{
	return stored_files(target, members).count;
}

static struct gauge {
	const char *name;
	double (*read)(const struct target *target, const char *members);
	const char *members;
	double fraction; /* with the slack, the growth that is put down to chance */
	double slack;
	GArray *readings;
} gauges[] = {
	{"appliance: resident MiB", memory_mib, "appliance", 0.05, 2},
	{"appliance: descriptors", descriptors, "appliance", 0, 4},
	{"appliance: spill MiB", unnamed_mib, "appliance", 0, 1},
	{"node1: resident MiB", memory_mib, "node1", 0.05, 2},
	{"node1: descriptors", descriptors, "node1", 0, 4},
	{"node1: spill MiB", unnamed_mib, "node1", 0, 1},
	{"catalog MiB", stored_mib, "appliance", 0.1, 0.5},
	{"tables and views: MiB", stored_mib, "node*", 0.15, 0},
	{"tables and views: files", stored_count, "node*", 0.15, 0},
};

void gauges_read(const struct target *target, double progress)
{
	for (struct gauge *gauge = gauges; gauge < gauges + COUNT_OF(gauges); gauge++) {
		double reading = gauge->read(target, gauge->members);

		gauge->readings = gauge->readings ?: g_array_new(false, false, sizeof(double));
		if (appliance_is_spared(progress) || !g_str_has_prefix(gauge->name, "appliance"))
			g_array_append_val(gauge->readings, reading);
	}
}

unsigned gauges_report(void)
{
	unsigned growing = 0;

	printf("Medians, by quarter of the time that each was watched:\n");
	for (const struct gauge *gauge = gauges; gauge < gauges + COUNT_OF(gauges); gauge++) {
		if (!gauge->readings || gauge->readings->len < TREND_PARTS)
			continue;
		struct trend trend =
			trend_of((double *)gauge->readings->data, gauge->readings->len);
		bool is_flat = trend_is_flat(trend, gauge->fraction, gauge->slack);

		printf("  %-28s", gauge->name);
		for (size_t i = 0; i < TREND_PARTS; i++)
			printf(" %8.1f", trend.medians[i]);
		printf("  %s\n", is_flat ? "flat" : "GROWS");
		growing += !is_flat;
	}
	return growing;
}
