/* A node's life: it opens its folder, joins the appliance, serves it, and joins again. */
#include "weir/control/node/node.h"

#include "control/node/joining.h"
#include "control/node/service.h"
#include "weir/storage/base/log.h"
#include "weir/storage/io/file.h"

struct node {
	const struct config *config;
	struct identity identity;
	struct workplace workplace;
	struct s3_cache_settings cache;
	struct s3 *s3;
};

/* An object store's folder is named for the database, which a new node learns from its welcome. */
static int open_store(struct node *node, const char *database_identity, struct error *err)
{
	g_autofree char *folder = g_build_filename(node->config->folder, "segments", NULL);

	if (node->config->store.url) {
		TRY(s3_open(&node->config->store, database_identity, &node->s3, err));
		return s3_store_open(node->s3, &node->cache, &node->workplace.store, err);
	}
	node->workplace.store = store_of_folder(folder);
	return folder_make(folder, err);
}

/* Fails only if the node must stop. */
static int attend(struct node *node, const struct reception *reception, int stop, struct error *err)
{
	const Rpc__Welcome *welcome = reception->welcome.message->welcome;
	struct workplace *workplace = &node->workplace;

	workplace->channel = reception->channel;
	workplace->intake =
		(struct sockaddr_in){AF_INET,
				     htons((uint16_t)welcome->link_port),
				     {welcome->link_host ?: reception->address->sin_addr.s_addr}};
	if (!workplace->store)
		TRY(open_store(node, welcome->database_identity, err));
	if (workplace->uplink)
		uplink_redirect(workplace->uplink);
	else
		TRY(uplink_open(&node->config->link, &workplace->uplink, err));
	log_info("%s joined the appliance at %s", node->config->name,
		 address_to_text(reception->address).text);
	if (service_run(workplace, stop, err) < 0)
		log_warning("lost the appliance: %s", err->message);
	return 0;
}

static int follow_leaders(struct node *node, int stop, struct error *err)
{
	struct joining *joining = joining_start(node->config, &node->identity);
	const struct reception *reception;
	int rc;

	do {
		rc = joining_next(joining, stop, &reception, err);
		if (reception)
			rc = attend(node, reception, stop, err);
	} while (rc == 0 && reception);
	joining_stop(joining);
	return rc;
}

static int keep_attending(struct node *node, int stop, struct error *err)
{
	struct resource_options options = node->config->resources;
	struct resources resources;
	int rc;

	options.memory_reserved = link_resident_bytes(&node->config->link, 1);
	node->cache = (struct s3_cache_settings){node->config->folder, node->config->cache_size,
						 resources_memory_limit(&options)};
	if (node->config->store.url)
		options.memory_reserved += s3_store_resident_bytes(&node->cache);
	TRY(resources_open(&resources, &options, node->config->folder, err));
	node->workplace.resources = &resources;
	rc = follow_leaders(node, stop, err);
	g_clear_pointer(&node->workplace.uplink, uplink_close);
	node->workplace.resources = NULL;
	resources_close(&resources);
	return rc;
}

int node_run(const struct config *config, int stop, struct error *err)
{
	if (config->store.url)
		TRY(s3_check_keys(err));
	TRY(folder_make(config->folder, err));

	struct node node = {config, .workplace.identity = &node.identity};
	int rc = identity_open(&node.identity, config->folder, err);

	if (rc == 0)
		rc = keep_attending(&node, stop, err);
	identity_close(&node.identity);
	if (node.s3)
		s3_stop(node.s3);
	store_close(node.workplace.store);
	s3_close(node.s3);
	return rc;
}
