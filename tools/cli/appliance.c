/* `weir appliance`: the daemon that serves clients and merges the nodes' tuples. */
#include "weir/control/cluster/appliance.h"
#include "tools/cli/command.h"
#include "tools/cli/daemon.h"

int command_appliance(int argc, char **argv)
{
	static const struct daemon appliance = {
		ROLE_APPLIANCE,
		"Runs the appliance, which serves clients and merges what the nodes send, until "
		"SIGTERM.",
		appliance_check, appliance_run};

	return daemon_main(&appliance, argc, argv);
}
