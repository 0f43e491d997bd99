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
};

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
	g_autofree char *segment_folder = g_build_filename(config->folder, "segments", NULL);

	TRY(folder_make(segment_folder, err));

	struct node node = {
		config, .workplace = {store_of_folder(segment_folder), .identity = &node.identity}};
	int rc = identity_open(&node.identity, config->folder, err);

	if (rc == 0)
		rc = keep_attending(&node, stop, err);
	identity_close(&node.identity);
	store_close(node.workplace.store);
	return rc;
}
