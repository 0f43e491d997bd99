/* `weir cluster`: the appliance and its nodes as processes on this machine. */
#include <fcntl.h>
#include <glib.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/cli/action.h"
#include "tools/cli/cluster_folder.h"
#include "tools/cli/cluster_process.h"
#include "tools/cli/command.h"
#include "tools/cli/options.h"
#include "tools/cli/remote.h"
#include "weir/control/config/config.h"
#include "weir/storage/base/clock.h"

#define READY_NS (60 * NS_PER_S)
#define ANSWER_NS (5 * NS_PER_S) /* for an appliance that was running already */
#define LOOK_INTERVAL_US 40000
#define LOCAL_NODES_MAX 256

struct arguments {
	struct action_choice choice;
	const char *folder;
	struct cluster_wishes wishes;
};

/* A cluster that is being started. The appliance is member 0. */
struct start {
	const char *folder;
	const char *url;
	char **names;
	pid_t *children; /* 0 for a member that this command has not started */
	PGconn *connection;
};

/* Starts the member if it is down, but only once. */
static int keep_running(struct start *start, size_t member, struct error *err)
{
	const char *name = start->names[member];
	pid_t *child = &start->children[member];

	if (*child && waitpid(*child, NULL, WNOHANG) != 0)
		return member_failure(start->folder, name, "did not start", err);
	if (!*child && !member_is_running(start->folder, name))
		*child = member_start(start->folder, name, err);
	return MIN(*child, 0);
}

/* The appliance may still list the process that a new node replaces. */
static bool lists_member(const PGresult *result, const char *name, pid_t child)
{
	for (int row = 0; row < PQntuples(result); row++)
		if (strcmp(PQgetvalue(result, row, 0), name) == 0)
			return !child || !member_is_node(name) ||
			       strtol(PQgetvalue(result, row, 1), NULL, 10) == child;
	return false;
}

/* Finds the first member that is not ready, or none. Fails if the appliance cannot be asked. */
static int find_laggard(struct start *start, const char **laggard, struct error *err)
{
	PGresult *result;
	size_t member = 1;

	*laggard = APPLIANCE_NAME;
	if (PQstatus(start->connection) != CONNECTION_OK) {
		g_clear_pointer(&start->connection, PQfinish);
		TRY(remote_try_connect(start->url, &start->connection, err));
	}
	TRY(remote_query(start->connection,
			 "SELECT name, pid FROM weir.nodes WHERE state <> 'down' UNION ALL"
			 " SELECT role, 0 FROM weir.appliances WHERE role = '" STANDBY_NAME "'",
			 0, NULL, &result, err));
	while (start->names[member] &&
	       lists_member(result, start->names[member], start->children[member]))
		member++;
	*laggard = start->names[member];
	PQclear(result);
	return 0;
}

static int start_and_wait(struct start *start, struct error *err)
{
	uint64_t start_ns = clock_now_ns();

	for (;; g_usleep(LOOK_INTERVAL_US)) {
		const char *laggard;

		TRY(keep_running(start, 0, err));

		int rc = find_laggard(start, &laggard, err);
		bool started = false;

		/* Nodes start once the appliance answers, so that its failure leaves none behind.
		 */
		for (size_t member = 1; rc == 0 && start->names[member]; member++) {
			pid_t before = start->children[member];

			TRY(keep_running(start, member, err));
			started |= start->children[member] != before;
		}
		if (!laggard && !started)
			return 0;

		uint64_t waited_ns = clock_now_ns() - start_ns;

		if (rc < 0 && waited_ns > (start->children[0] ? READY_NS : ANSWER_NS))
			return rc;
		if (laggard && waited_ns > READY_NS)
			return member_failure(start->folder, laggard, "has not joined", err);
	}
}

static int bring_up(const char *folder, struct cluster_wishes wishes, struct error *err)
{
	g_autofree char *url = NULL;

	TRY(cluster_folder_prepare(folder, &wishes, err));
	TRY(cluster_folder_url(folder, &url, err));

	g_auto(GStrv) names = cluster_folder_members(folder);
	unsigned count = g_strv_length(names);
	struct start start = {folder, url, names, g_new0(pid_t, count)};
	int rc = start_and_wait(&start, err);
	unsigned started = 0;

	PQfinish(start.connection);
	for (unsigned member = 0; member < count; member++)
		started += start.children[member] != 0;
	g_free(start.children);
	TRY(rc);

	unsigned nodes = cluster_folder_node_count(folder);

	command_note("The appliance%s and %u node%s are up (%u started now).",
		     count > nodes + 1 ? ", its standby" : "", nodes, nodes == 1 ? "" : "s",
		     started);

	g_autofree char *status_url = cluster_folder_status_url(folder);

	if (status_url)
		command_note("The status page is at %s", status_url);
	puts(url);
	return 0;
}

static int add_node(const char *folder, struct cluster_wishes wishes, struct error *err)
{
	wishes.nodes = cluster_folder_node_count(folder) + 1;
	return bring_up(folder, wishes, err);
}

static int bring_down(const char *folder, struct cluster_wishes wishes, struct error *err)
{
	g_auto(GStrv) names = cluster_folder_members(folder);

	(void)wishes;
	/* The leader's last word to the nodes is the catalog's version. */
	int rc = members_stop(folder, (char *[]){STANDBY_NAME, APPLIANCE_NAME, NULL}, err);

	return members_stop(folder, names, err) ?: rc;
}

static const struct action {
	struct action_syntax syntax;
	int (*run)(const char *folder, struct cluster_wishes wishes, struct error *err);
} actions[] = {{{"up"}, bring_up}, {{"add-node"}, add_node}, {{"down"}, bring_down}};

/* Commands on one folder take turns. */
static int run_locked(const struct arguments *arguments, struct error *err)
{
	const struct action *action = arguments->choice.action;
	g_autofree char *folder = g_canonicalize_filename(arguments->folder, NULL);

	if (action->run != bring_up && !cluster_folder_exists(folder))
		return error_set(err, -ENOENT, "there is no cluster in %s", folder);

	int lock = g_mkdir_with_parents(folder, 0700) < 0 ? -1 : open(folder, O_RDONLY | O_CLOEXEC);

	if (lock < 0)
		return error_set(err, -errno, "cannot use the folder %s: %m", folder);
	flock(lock, LOCK_EX);

	int rc = action->run(folder, arguments->wishes, err);

	close(lock);
	return rc;
}

enum {
	OPTION_DIR = 256,
	OPTION_NODES,
	OPTION_LINK,
	OPTION_MEMORY_LIMIT,
	OPTION_CATALOG,
	OPTION_STANDBY,
	OPTION_STORE,
	OPTION_PORT
};

static const struct argp_option options[] = {
	{"dir", OPTION_DIR, "DIR", 0, "The cluster's folder, which remembers its settings"},
	{0, 0, 0, 0, "For up:"},
	{"nodes", OPTION_NODES, "N", 0, "The number of storage nodes (4)"},
	{"link", OPTION_LINK, "memif|udp", 0, "What carries the tuples (memif)"},
	{"memory-limit", OPTION_MEMORY_LIMIT, "SIZE", 0,
	 "Each process's resident memory (a share of the machine's)"},
	{"port", OPTION_PORT, "P", 0, "The loopback port for clients (a free one)"},
	{"store", OPTION_STORE, "URL", 0,
	 "s3://BUCKET/PREFIX for the rows, reached as the AWS_* variables say (none: the nodes' "
	 "disks)"},
	{"catalog", OPTION_CATALOG, "URL", 0,
	 "An empty PostgreSQL database for the catalog (a file)"},
	{"standby", OPTION_STANDBY, 0, 0,
	 "Run a second appliance, to take over; it needs --catalog"},
	{0},
};

static void check_arguments(struct argp_state *state)
{
	const struct arguments *arguments = state->input;
	const struct action *action = arguments->choice.action;
	const struct cluster_wishes *wishes = &arguments->wishes;

	if (!arguments->folder || !*arguments->folder)
		argp_error(state, "--dir is needed");
	else if (action->run != bring_up &&
		 (wishes->nodes || wishes->link || wishes->memory_limit || wishes->port ||
		  wishes->catalog || wishes->store || wishes->standby))
		argp_error(state, "%s takes only --dir", action->syntax.name);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	struct cluster_wishes *wishes = &arguments->wishes;

	switch (key) {
	case OPTION_DIR:
		arguments->folder = text;
		return 0;
	case OPTION_NODES:
		wishes->nodes = (unsigned)option_number(state, "--nodes", text, 1, LOCAL_NODES_MAX);
		return 0;
	case OPTION_LINK:
		if (strcmp(text, link_kind_name(LINK_MEMIF)) != 0 &&
		    strcmp(text, link_kind_name(LINK_UDP)) != 0)
			argp_error(state, "--link takes memif or udp, not \"%s\"", text);
		wishes->link = text;
		return 0;
	case OPTION_MEMORY_LIMIT:
		wishes->memory_limit = option_size(state, "--memory-limit", text);
		if (wishes->memory_limit < MEMBER_MEMORY_MIN)
			argp_error(state, "--memory-limit must be at least %zuM",
				   MEMBER_MEMORY_MIN / MIB);
		return 0;
	case OPTION_PORT:
		wishes->port = (uint16_t)option_number(state, "--port", text, 1, UINT16_MAX);
		return 0;
	case OPTION_CATALOG:
		wishes->catalog = option_url(state, "--catalog", text);
		return 0;
	case OPTION_STORE:
		wishes->store = text;
		return 0;
	case OPTION_STANDBY:
		wishes->standby = true;
		return 0;
	default:
		return action_parse(&arguments->choice, key, text, state);
	}
}

int command_cluster(int argc, char **argv)
{
	static const struct argp argp = {
		options, parse_option, "up\nadd-node\ndown",
		"Runs a cluster of separate processes on this machine.\v"
		"up starts the members that are down, waits until the cluster is ready, and prints "
		"its URL. add-node does the same with one more node. down stops every member and "
		"keeps the data."};
	struct arguments arguments = {.choice = ACTION_CHOICE(actions, check_arguments)};
	struct error err;

	argp_parse(&argp, argc, argv, 0, NULL, &arguments);
	return command_exit_code(run_locked(&arguments, &err), &err);
}
