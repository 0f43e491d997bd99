/* `weir node`: the daemon that stores and scans rows. */
#include "weir/control/node/node.h"
#include "tools/cli/command.h"
#include "tools/cli/daemon.h"

int command_node(int argc, char **argv)
{
	static const struct daemon node = {
		ROLE_NODE,
		"Runs a storage node, which joins the appliance by itself, until SIGTERM.",
		.run = node_run};

	return daemon_main(&node, argc, argv);
}
