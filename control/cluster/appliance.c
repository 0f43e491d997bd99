/* Puts the appliance together: the link, the membership, the database and its server. */
#include "weir/control/cluster/appliance.h"

#include <poll.h>

#include "control/cluster/attendance.h"
#include "control/cluster/balance_watch.h"
#include "control/cluster/balancer.h"
#include "control/cluster/collector.h"
#include "control/cluster/standby.h"
#include "control/cluster/sweeper.h"
#include "control/monitor/monitor.h"
#include "weir/control/coordinator/database.h"
#include "weir/control/server/server.h"
#include "weir/storage/base/log.h"

#define ANNOUNCE_INTERVAL_MS 1000
#define NODES_WAIT_NS (2 * NS_PER_S)
#define NODES_LOOK_US 10000

static void on_join(void *context, struct member *member)
{
	struct cluster *cluster = context;

	if (cluster->depot) {
		attendance_take(cluster->attendance, false);
		sweeper_wake(cluster->sweeper);
	} else {
		collector_visit(cluster->collector, member);
	}
	balance_watch_wake(cluster->watch);
}

static int attach(struct backend *backend, struct catalog *catalog, struct resources *resources,
		  struct error *err)
{
	struct cluster *cluster = cluster_of(backend);
	const struct config *config = cluster->config;

	cluster->catalog = catalog;
	cluster->resources = resources;
	TRY(depot_open(config, catalog, &cluster->depot, err));
	if (cluster->depot) {
		cluster->sweeper = sweeper_create(cluster->depot);
		cluster->attendance = attendance_create(cluster);
	}
	cluster->collector = collector_create(catalog);
	cluster->balancer = balancer_create(cluster);
	cluster->watch = balance_watch_create(cluster);
	TRY(intake_open(&config->link, resources->threads, config->cores.cores, &cluster->intake,
			err));
	TRY(membership_open(&(struct membership_settings){config, catalog, cluster->intake,
							  resources, on_join, cluster},
			    &cluster->membership, err));
	balance_watch_start(cluster->watch);
	return 0;
}

static int collect(struct backend *backend, struct error *err)
{
	struct cluster *cluster = cluster_of(backend);
	g_autoptr(GPtrArray) members = membership_list(cluster->membership);

	(void)err;
	/* A node that has joined has found the catalog up to date. */
	if (cluster->depot && members->len)
		sweeper_wake(cluster->sweeper);
	for (unsigned i = 0; !cluster->depot && i < members->len; i++)
		collector_visit(cluster->collector, members->pdata[i]);
	collector_settle(cluster->collector);
	return 0;
}

static struct node_status node_status(struct backend *backend, const struct catalog_node *node,
				      struct arena *arena)
{
	g_autoptr(GPtrArray) members = membership_list(cluster_of(backend)->membership);
	struct member *member = members_find(members, node->id);

	(void)arena;
	if (!member)
		return (struct node_status){"down"};

	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&member->lock);

	return (struct node_status){node->is_draining ? "draining" : "up",
				    link_kind_name(member->link), member->pid,
				    clock_now_ns() - member->heartbeat_ns, member->link_counters};
}

static struct link_counters link_counters(struct backend *backend)
{
	return intake_counters(cluster_of(backend)->intake);
}

static int rebalance(struct backend *backend, struct job *job, const char *table,
		     const char *reason, struct migration_status *outcome, struct error *err)
{
	struct cluster *cluster = cluster_of(backend);
	int rc = balancer_run(cluster->balancer, job, table, reason, true, outcome, err);

	balance_watch_wake(cluster->watch); /* to look for what is left */
	return rc;
}

static void nodes_changed(struct backend *backend)
{
	balance_watch_wake(cluster_of(backend)->watch);
}

static size_t list_migrations(struct backend *backend, struct arena *arena,
			      struct migration_status **migrations)
{
	return balancer_list_migrations(cluster_of(backend)->balancer, arena, migrations);
}

static void close_cluster(struct backend *backend)
{
	struct cluster *cluster = cluster_of(backend);

	if (cluster->depot)
		depot_stop(cluster->depot);
	if (cluster->watch)
		balance_watch_stop(cluster->watch);
	g_clear_pointer(&cluster->membership, membership_close);
	g_clear_pointer(&cluster->watch, balance_watch_destroy);
	g_clear_pointer(&cluster->balancer, balancer_destroy);
	g_clear_pointer(&cluster->collector, collector_destroy);
	g_clear_pointer(&cluster->attendance, attendance_destroy);
	g_clear_pointer(&cluster->sweeper, sweeper_destroy);
	g_clear_pointer(&cluster->depot, depot_close);
	g_clear_pointer(&cluster->intake, intake_close);
}

static struct server_options server_options_of(const struct config *config)
{
	return (struct server_options){config->clients.host, config->clients.port,
				       config->tls_certificate_file, config->tls_key_file,
				       config->connections_max};
}

static struct server_options monitor_options_of(const struct config *config)
{
	return (struct server_options){config->status.host, config->status.port,
				       config->tls_certificate_file, config->tls_key_file};
}

int appliance_check(const struct config *config, struct error *err)
{
	struct server_options server = server_options_of(config);
	struct server_options monitor = monitor_options_of(config);

	TRY(server_check(&server, err));
	if (monitor.host)
		TRY(server_check(&monitor, err));
	return config->catalog_url.data ? leadership_check_url(config->catalog_url.data, err) : 0;
}

/* A client that came before the nodes would only be told that they are down. */
static int await_nodes(struct cluster *cluster, struct error *err)
{
	uint64_t deadline_ns = clock_now_ns() + NODES_WAIT_NS;
	struct arena arena = {0};
	struct catalog_node *nodes;
	size_t count;
	int rc = catalog_list_node_states(cluster->catalog, &arena, &nodes, &count, err);

	arena_free(&arena);
	for (; rc == 0 && clock_now_ns() < deadline_ns; g_usleep(NODES_LOOK_US)) {
		g_autoptr(GPtrArray) members = membership_list(cluster->membership);

		if (members->len >= count)
			break;
	}
	return rc;
}

/* Lets the nodes tell an old copy of the catalog from this one. A failure here shows elsewhere. */
static void announce_version(struct cluster *cluster)
{
	g_autoptr(GPtrArray) members = membership_list(cluster->membership);
	struct error ignored;
	int64_t version;

	if (catalog_newest_version(cluster->catalog, &version, &ignored) < 0)
		return;
	for (unsigned i = 0; i < members->len; i++) {
		struct member *member = members->pdata[i];

		if (member->version_told < version &&
		    channel_send(member->channel,
				 RPC_MESSAGE(0, CATALOG_VERSION, catalog_version, version),
				 NO_PAYLOAD, &ignored) == 0)
			member->version_told = version;
	}
}

/* What an appliance serves under. */
struct term {
	int stop;
	struct leadership *leadership; /* NULL if the catalog is in the folder */
	bool is_takeover;
	struct monitor *monitor; /* NULL if the config asks for none */
};

static int serve(struct database *database, struct cluster *cluster, const struct term *term,
		 struct error *err)
{
	const struct config *config = cluster->config;
	struct server_options options = server_options_of(config);
	struct pollfd ends[] = {
		{term->stop, POLLIN},
		{term->leadership ? leadership_loss(term->leadership) : -1, POLLIN}};
	struct server *server;

	TRY(database_set_administrator(database, config->user, config->password.data, err));
	if (term->is_takeover)
		TRY(await_nodes(cluster, err));
	TRY(server_start(database, &options, &server, err));
	log_info("the appliance serves clients on %s:%u, and awaits nodes on %s", options.host,
		 options.port, address_to_text(config->appliances.addresses).text);
	if (term->monitor)
		monitor_watch(term->monitor, database);
	while (poll(ends, COUNT_OF(ends), ANNOUNCE_INTERVAL_MS) <= 0)
		announce_version(cluster);
	if (term->monitor)
		monitor_watch(term->monitor, NULL);
	server_stop(server);
	announce_version(cluster);
	return ends[0].revents ? 0 : APPLIANCE_DEPOSED;
}

static int lead(const struct config *config, const struct term *term, struct error *err)
{
	struct cluster cluster = {
		{.attach = attach,
		 .begin_read = cluster_begin_read,
		 .end_read = cluster_end_read,
		 .begin_write = cluster_begin_write,
		 .collect = collect,
		 .node_status = node_status,
		 .link_counters = link_counters,
		 .rebalance = rebalance,
		 .nodes_changed = nodes_changed,
		 .list_migrations = list_migrations,
		 .close = close_cluster},
		config,
	};
	struct database_options options = {config->folder, config->resources, &cluster.backend,
					   .compaction = config->compaction};
	struct database *database;

	options.resources.memory_reserved = link_resident_bytes(&config->link, 0);
	if (config->store.url)
		options.resources.memory_reserved += s3_store_resident_bytes(NULL);
	options.slow_ms = config->slow_ms;
	if (term->leadership)
		options.catalog = leadership_catalog(term->leadership);
	TRY(database_open(&options, &database, err));

	int rc = serve(database, &cluster, term, err);

	database_close(database);
	return rc;
}

int appliance_run(const struct config *config, int stop, struct error *err)
{
	struct server_options options = monitor_options_of(config);
	struct term term = {stop};

	if (options.host)
		TRY(monitor_start(&options, &term.monitor, err));

	int rc = config->catalog_url.data ? standby_wait(config, stop, &term.leadership, err)
					  : STANDBY_LEADS;

	term.is_takeover = rc == STANDBY_TOOK_OVER;
	if (rc > STANDBY_STOPPED)
		rc = lead(config, &term, err);
	if (rc == -ECONNRESET && term.leadership) {
		log_warning("%s", err->message);
		rc = APPLIANCE_DEPOSED;
	}
	leadership_close(term.leadership);
	g_clear_pointer(&term.monitor, monitor_stop);
	return rc;
}
