/* Finds what this host lacks for a config that is sound in itself. */
#include <glib.h>
#include <sched.h>
#include <unistd.h>

#include "weir/control/config/config.h"

/* A folder that is missing will be made in the nearest one above it. */
static unsigned check_folder(const char *folder, struct buffer *report)
{
	if (!folder)
		return 0;
	if (access(folder, F_OK) < 0 && errno == ENOENT) {
		g_autofree char *parent = g_path_get_dirname(folder);

		return check_folder(parent, report);
	}
	if (g_file_test(folder, G_FILE_TEST_IS_DIR) && access(folder, W_OK | X_OK) == 0)
		return 0;
	buffer_printf(report, "%s is not a folder that this user can write in: make it so\n",
		      folder);
	return 1;
}

static unsigned check_cores(const struct core_list *list, struct buffer *report)
{
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (unsigned i = 0; i < list->count; i++)
		if (!CPU_ISSET(list->cores[i], &allowed)) {
			buffer_printf(report,
				      "this process may not run on core %u: change \"cores\"\n",
				      list->cores[i]);
			return 1;
		}
	return 0;
}

static unsigned check_keys(const struct config *config, struct buffer *report)
{
	struct error err;

	if (!config->store.url || s3_check_keys(&err) == 0)
		return 0;
	buffer_printf(report, "%s\n", err.message);
	return 1;
}

unsigned config_check_host(const struct config *config, struct buffer *report)
{
	unsigned count = check_folder(config->folder, report);

	count += check_folder(config->resources.spill_folder, report);
	count += check_cores(&config->cores, report);
	count += check_keys(config, report);
	return count + link_check_host(&config->link, report);
}
