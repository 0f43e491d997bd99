/* A node's life: it opens its folder, joins the appliance, serves it, and joins again. */
#include "weir/control/node/node.h"

#include <unistd.h>

#include "control/node/identity.h"
#include "control/node/service.h"
#include "control/rpc/convert.h"
#include "weir/storage/base/log.h"
#include "weir/storage/io/file.h"

#define RETRY_NS (200 * NS_PER_MS)
#define RETRY_AFTER_REFUSAL_NS (5 * NS_PER_S)

struct node {
	const struct config *config;
	struct identity identity;
	struct workplace workplace;
	uint64_t pause_ns; /* before the next attempt to join */
	struct error last_logged;
};

static int accept_welcome(struct node *node, const Rpc__Message *reply, struct error *err)
{
	if (reply->body_case == RPC__MESSAGE__BODY_OUTCOME && reply->outcome->failure)
		return failure_decode(reply->outcome->failure, err);
	if (reply->body_case != RPC__MESSAGE__BODY_WELCOME)
		return error_set(err, -EPROTO, "it sent a message out of turn");

	const Rpc__Welcome *welcome = reply->welcome;

	node->workplace.intake =
		(struct sockaddr_in){AF_INET,
				     htons((uint16_t)welcome->link_port),
				     {welcome->link_host ?: node->config->control.sin_addr.s_addr}};
	return identity_join(&node->identity, welcome->database_identity, err);
}

static int join(struct node *node, struct error *err)
{
	const struct config *config = node->config;
	struct workplace *workplace = &node->workplace;
	Rpc__Hello hello = RPC__HELLO__INIT;
	struct delivery reply;

	hello.name = (char *)config->name;
	hello.folder_identity = node->identity.folder_identity;
	hello.database_identity = node->identity.database_identity;
	hello.pid = (uint32_t)getpid();
	hello.link_kind = config->link.kind;
	hello.memif_port = config->link.memif_port;
	TRY(channel_dial(&config->control, config->secret, &workplace->channel, err));
	TRY(channel_handshake(workplace->channel, err));
	TRY(channel_send(workplace->channel, RPC_MESSAGE(0, HELLO, hello, &hello), NO_PAYLOAD,
			 err));
	TRY(channel_receive(workplace->channel, NULL, &reply, err));

	int rc = accept_welcome(node, reply.message, err);

	delivery_free(&reply);
	return rc;
}

/* Whether trying again can help, with nothing mended. */
static bool is_passing(int rc)
{
	return rc == -ECONNRESET || rc == -ETIMEDOUT || rc == -EAGAIN;
}

/* Fails only if the node must stop. */
static int attend(struct node *node, int stop, struct error *err)
{
	struct address_text appliance = address_to_text(&node->config->control);
	int rc = join(node, err);
	bool is_refused = rc < 0 && !is_passing(rc);

	node->pause_ns = is_refused ? RETRY_AFTER_REFUSAL_NS : RETRY_NS;
	if (rc < 0) {
		error_prefix(err, "cannot join the appliance at %s", appliance.text);
		if (is_refused && !node->workplace.uplink) /* it has never joined */
			return rc;
		if (strcmp(err->message, node->last_logged.message) != 0)
			log_warning("%s", err->message);
		node->last_logged = *err;
		return 0;
	}
	if (!node->workplace.uplink)
		TRY(uplink_open(&node->config->link, &node->workplace.uplink, err));
	node->last_logged.message[0] = 0;
	log_info("%s joined the appliance at %s", node->config->name, appliance.text);
	if (service_run(&node->workplace, stop, err) < 0)
		log_warning("lost the appliance: %s", err->message);
	return 0;
}

static int keep_attending(struct node *node, int stop, struct error *err)
{
	struct resource_options options = node->config->resources;
	struct resources resources;
	int rc;

	options.memory_reserved = link_resident_bytes(&node->config->link, 1);
	TRY(resources_open(&resources, &options, node->config->folder, err));
	node->workplace.resources = &resources;
	do {
		rc = attend(node, stop, err);
		g_clear_pointer(&node->workplace.channel, channel_free);
	} while (rc == 0 && !stop_is_asked(stop, node->pause_ns));
	g_clear_pointer(&node->workplace.uplink, uplink_close);
	node->workplace.resources = NULL;
	resources_close(&resources);
	return rc;
}

int node_run(const struct config *config, int stop, struct error *err)
{
	g_autofree char *segment_folder = g_build_filename(config->folder, "segments", NULL);

	TRY(folder_make(segment_folder, err));

	struct node node = {config, .workplace.store = store_of_folder(segment_folder)};
	int rc = identity_open(&node.identity, config->folder, err);

	if (rc == 0)
		rc = keep_attending(&node, stop, err);
	identity_close(&node.identity);
	store_close(node.workplace.store);
	return rc;
}
