/* Puts the appliance together: the link, the membership, the database and its server. */
#include "weir/control/cluster/appliance.h"

#include <poll.h>

#include "control/cluster/balancer.h"
#include "control/cluster/collector.h"
#include "weir/control/coordinator/database.h"
#include "weir/control/server/server.h"
#include "weir/storage/base/log.h"

static void on_join(void *context, struct member *member)
{
	struct cluster *cluster = context;

	collector_visit(cluster->collector, member);
	balancer_nodes_changed(&cluster->backend);
}

static int attach(struct backend *backend, struct catalog *catalog, struct resources *resources,
		  struct error *err)
{
	struct cluster *cluster = cluster_of(backend);
	const struct config *config = cluster->config;

	cluster->catalog = catalog;
	cluster->resources = resources;
	cluster->collector = collector_create(catalog);
	cluster->balancer = balancer_create(cluster);
	TRY(intake_open(&config->link, resources->threads, config->cores.cores, &cluster->intake,
			err));
	TRY(membership_open(&(struct membership_settings){config, catalog, cluster->intake,
							  resources, on_join, cluster},
			    &cluster->membership, err));
	balancer_start(cluster->balancer);
	return 0;
}

static int collect(struct backend *backend, struct error *err)
{
	struct cluster *cluster = cluster_of(backend);
	g_autoptr(GPtrArray) members = membership_list(cluster->membership);

	(void)err;
	for (unsigned i = 0; i < members->len; i++)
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

static void close_cluster(struct backend *backend)
{
	struct cluster *cluster = cluster_of(backend);

	if (cluster->balancer)
		balancer_stop(cluster->balancer);
	g_clear_pointer(&cluster->membership, membership_close);
	g_clear_pointer(&cluster->balancer, balancer_destroy);
	g_clear_pointer(&cluster->collector, collector_destroy);
	g_clear_pointer(&cluster->intake, intake_close);
}

static struct server_options server_options_of(const struct config *config)
{
	return (struct server_options){config->clients.host, config->clients.port,
				       config->tls_certificate_file, config->tls_key_file,
				       config->connections_max};
}

int appliance_check(const struct config *config, struct error *err)
{
	struct server_options options = server_options_of(config);

	return server_check(&options, err);
}

static int serve(struct database *database, const struct config *config, int stop,
		 struct error *err)
{
	struct server_options options = server_options_of(config);
	struct server *server;

	TRY(database_set_administrator(database, config->user, config->password.data, err));
	TRY(server_start(database, &options, &server, err));
	log_info("the appliance serves clients on %s:%u, and awaits nodes on %s", options.host,
		 options.port, address_to_text(&config->control).text);
	while (poll(&(struct pollfd){stop, POLLIN}, 1, -1) < 0)
		continue;
	server_stop(server);
	return 0;
}

int appliance_run(const struct config *config, int stop, struct error *err)
{
	struct cluster cluster = {
		{.attach = attach,
		 .begin_read = cluster_begin_read,
		 .end_read = cluster_end_read,
		 .begin_write = cluster_begin_write,
		 .collect = collect,
		 .node_status = node_status,
		 .link_counters = link_counters,
		 .rebalance = balancer_rebalance,
		 .nodes_changed = balancer_nodes_changed,
		 .list_migrations = balancer_list_migrations,
		 .close = close_cluster},
		config,
	};
	struct database_options options = {config->folder, config->resources, &cluster.backend};
	struct database *database;

	options.resources.memory_reserved = link_resident_bytes(&config->link, 0);
	TRY(database_open(&options, &database, err));

	int rc = serve(database, config, stop, err);

	database_close(database);
	return rc;
}
