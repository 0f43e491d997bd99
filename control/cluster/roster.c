/* Accepts the nodes' connections, and gives each a thread for as long as it lasts. */
#include "control/cluster/roster.h"

#include <poll.h>
#include <unistd.h>

#include "control/rpc/convert.h"
#include "weir/storage/base/log.h"

/* Connections that have yet to prove the secret. Past this many, the oldest is dropped. */
#define STRANGERS_MAX 256
/* Between the welcome and its first heartbeat, a node starts DPDK and waits for its port. */
#define LINK_START_NS (30 * NS_PER_S)

struct roster {
	struct roster_settings settings;
	int listener;
	GThread *acceptor;
	GThreadPool *threads;

	GMutex admission_lock; /* one node is admitted at a time; guards the next two */
	GPtrArray *admitted;
	uint32_t memif_ports; /* a bit for each that has been added */

	GMutex lock; /* guards the lists below, and is never held for long */
	GPtrArray *connected;
	GPtrArray *strangers; /* oldest first */
	GPtrArray *up;
};

static void change_list(struct roster *roster, GPtrArray *list, struct member *member, bool adds)
{
	g_mutex_lock(&roster->lock);
	if (adds)
		g_ptr_array_add(list, member);
	else
		g_ptr_array_remove(list, member);
	g_mutex_unlock(&roster->lock);
}

static int check_hello(const struct roster *roster, const Rpc__Hello *hello, struct error *err)
{
	enum link_kind link = roster->settings.config->link.kind;

	if (!node_name_is_valid(hello->name) || hello->link_kind > LINK_DPDK ||
	    hello->memif_port >= LINK_MEMIF_PORTS_MAX)
		return error_set(err, -EBADMSG, "the node's greeting is malformed");
	if ((hello->link_kind == LINK_MEMIF) != (link == LINK_MEMIF))
		return error_set(err, -EINVAL, "the link of %s is %s, which cannot reach %s",
				 hello->name, link_kind_name(hello->link_kind),
				 link_kind_name(link));
	if (hello->database_identity &&
	    strcmp(hello->database_identity, catalog_identity(roster->settings.catalog)) != 0)
		return error_set(err, -EINVAL, "the folder of %s belongs to another cluster",
				 hello->name);
	return 0;
}

/* Sets `id` if the catalog has the node. */
static int match_node(const Rpc__Hello *hello, const struct catalog_node *nodes, size_t count,
		      uint32_t *id, struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		if (strcmp(nodes[i].identity, hello->folder_identity) != 0)
			continue;
		if (strcmp(nodes[i].name, hello->name) != 0)
			return error_set(err, -EINVAL, "%s was given the folder of %s", hello->name,
					 nodes[i].name);
		*id = nodes[i].id;
		return 0;
	}
	for (size_t i = 0; i < count; i++)
		if (strcmp(nodes[i].name, hello->name) == 0)
			return error_set(
				err, -EINVAL,
				"the folder of %s is not the one that it joined with, which "
				"held %" PRIu64 " rows: put that back, or give this node "
				"another name",
				hello->name, nodes[i].rows);
	/* The catalog is older than the folder, and would take its segments for garbage. */
	if (hello->database_identity)
		return error_set(err, -EINVAL, "%s has joined before, but the catalog lacks it",
				 hello->name);
	return 0;
}

static int find_node(struct catalog *catalog, const Rpc__Hello *hello, uint32_t *id,
		     struct error *err)
{
	struct arena arena = {0};
	struct catalog_node *nodes;
	size_t count;
	int rc = catalog_list_nodes(catalog, &arena, &nodes, &count, err);

	if (rc == 0)
		rc = match_node(hello, nodes, count, id, err);
	arena_free(&arena);
	return rc;
}

static int check_alone(const struct roster *roster, const struct member *member, struct error *err)
{
	for (unsigned i = 0; i < roster->admitted->len; i++) {
		const struct member *other = roster->admitted->pdata[i];

		/* If that is a connection whose host has died, it will soon fall silent. */
		if (other->id == member->id)
			return error_set(err, -EAGAIN, "%s is connected already", member->name);
		if (member->link == LINK_MEMIF && other->memif_port == member->memif_port)
			return error_set(err, -EINVAL, "%s and %s have the same memif port",
					 member->name, other->name);
	}
	return 0;
}

static int add_port(struct roster *roster, unsigned port, struct error *err)
{
	const struct link_settings *link = &roster->settings.config->link;
	unsigned count = (unsigned)__builtin_popcount(roster->memif_ports);

	if (link->kind != LINK_MEMIF || roster->memif_ports >> port & 1)
		return 0;

	size_t size = link_resident_bytes(link, count + 1) - link_resident_bytes(link, count);

	if (size * (count + 1) > roster->settings.budget->limit / 2)
		return error_set(
			err, -ENOMEM,
			"the appliance's memory limit is too small for %u nodes over memif",
			count + 1);
	TRY(intake_add_port(roster->settings.intake, port, err));
	budget_charge(roster->settings.budget, size);
	roster->memif_ports |= 1U << port;
	return 0;
}

static int admit(struct roster *roster, struct member *member, const Rpc__Hello *hello,
		 struct error *err)
{
	struct catalog *catalog = roster->settings.catalog;

	TRY(check_hello(roster, hello, err));
	g_strlcpy(member->name, hello->name, sizeof(member->name));
	member->pid = (int)hello->pid;
	member->link = hello->link_kind;
	member->memif_port = hello->memif_port;
	TRY(find_node(catalog, hello, &member->id, err));
	TRY(check_alone(roster, member, err));
	TRY(add_port(roster, member->memif_port, err));
	if (!member->id)
		TRY(catalog_add_node(catalog, hello->name, hello->folder_identity, &member->id,
				     err));
	g_ptr_array_add(roster->admitted, member);
	return 0;
}

static int send_refusal(struct member *member, int rc, const struct error *why)
{
	Rpc__Outcome outcome = RPC__OUTCOME__INIT;
	Rpc__Failure failure = failure_encode(rc, why);
	struct error unsent;

	outcome.failure = &failure;
	if (channel_send(member->channel, RPC_MESSAGE(0, OUTCOME, outcome, &outcome), NO_PAYLOAD,
			 &unsent) < 0)
		log_warning("cannot tell a node why it is refused: %s", unsent.message);
	return rc;
}

static int send_welcome(const struct roster *roster, struct member *member, struct error *err)
{
	struct sockaddr_in intake = intake_address(roster->settings.intake);
	Rpc__Welcome welcome = RPC__WELCOME__INIT;

	welcome.database_identity = (char *)catalog_identity(roster->settings.catalog);
	welcome.link_host = intake.sin_addr.s_addr;
	welcome.link_port = ntohs(intake.sin_port);
	return channel_send(member->channel, RPC_MESSAGE(0, WELCOME, welcome, &welcome), NO_PAYLOAD,
			    err);
}

static int receive_only(struct member *member, Rpc__Message__BodyCase kind,
			struct delivery *delivery, struct error *err)
{
	TRY(channel_receive(member->channel, NULL, delivery, err));
	if (delivery->message->body_case == kind)
		return 0;
	delivery_free(delivery);
	return error_set(err, -EPROTO, "it sent a message out of turn");
}

static int greet(struct roster *roster, struct member *member, struct error *err)
{
	struct delivery delivery;
	int rc = channel_handshake(member->channel, err);

	change_list(roster, roster->strangers, member, false);
	TRY(rc);
	TRY(receive_only(member, RPC__MESSAGE__BODY_HELLO, &delivery, err));
	g_mutex_lock(&roster->admission_lock);
	rc = admit(roster, member, delivery.message->hello, err);
	g_mutex_unlock(&roster->admission_lock);
	delivery_free(&delivery);
	if (rc < 0)
		return send_refusal(member, rc, err);
	TRY(send_welcome(roster, member, err));
	if (!channel_readable(member->channel, -1, LINK_START_NS))
		return error_set(err, -ETIMEDOUT, "the link of %s did not come up", member->name);
	TRY(receive_only(member, RPC__MESSAGE__BODY_HEARTBEAT, &delivery, err));
	delivery_free(&delivery);
	return 0;
}

static void attend(void *pointer, void *context)
{
	struct roster *roster = context;
	struct member *member = pointer;
	struct error err;

	if (greet(roster, member, &err) < 0) {
		log_warning("refused %s: %s", channel_peer(member->channel), err.message);
	} else {
		log_info("node %s joined from %s", member->name, channel_peer(member->channel));
		change_list(roster, roster->up, member, true);
		roster->settings.on_join(roster->settings.context, member);
		member_serve(member);
		change_list(roster, roster->up, member, false);
		log_warning("%s", member->departure.message);
	}
	g_mutex_lock(&roster->admission_lock);
	g_ptr_array_remove(roster->admitted, member);
	g_mutex_unlock(&roster->admission_lock);
	change_list(roster, roster->connected, member, false);
	member_release(member);
}

static void disconnect(void *member, void *context)
{
	(void)context;
	channel_shutdown(((struct member *)member)->channel);
}

static void add_stranger(struct roster *roster, struct member *member)
{
	g_mutex_lock(&roster->lock);
	if (roster->strangers->len == STRANGERS_MAX)
		disconnect(g_ptr_array_remove_index(roster->strangers, 0), NULL);
	g_ptr_array_add(roster->strangers, member);
	g_ptr_array_add(roster->connected, member);
	g_mutex_unlock(&roster->lock);
	g_thread_pool_push(roster->threads, member, NULL);
}

static void *accept_nodes(void *context)
{
	struct roster *roster = context;
	struct pollfd watched = {roster->listener, POLLIN};

	while (poll(&watched, 1, -1) < 0 || !(watched.revents & POLLHUP)) {
		struct channel *channel =
			channel_accept(roster->listener, roster->settings.config->secret);

		if (channel)
			add_stranger(roster, member_create(channel));
		else
			g_usleep(10000); /* out of descriptors, most likely */
	}
	return NULL;
}

int roster_open(const struct roster_settings *settings, struct roster **result, struct error *err)
{
	int listener = channel_listen(&settings->config->control, err);

	TRY(listener);

	struct roster *roster = g_new0(struct roster, 1);

	roster->settings = *settings;
	roster->listener = listener;
	g_mutex_init(&roster->admission_lock);
	g_mutex_init(&roster->lock);
	roster->admitted = g_ptr_array_new();
	roster->connected = g_ptr_array_new();
	roster->strangers = g_ptr_array_new();
	roster->up = g_ptr_array_new();
	roster->threads = g_thread_pool_new(attend, roster, -1, false, NULL);
	roster->acceptor = g_thread_new("roster", accept_nodes, roster);
	*result = roster;
	return 0;
}

void roster_close(struct roster *roster)
{
	const struct link_settings *link = &roster->settings.config->link;

	shutdown(roster->listener, SHUT_RDWR);
	g_thread_join(roster->acceptor);
	close(roster->listener);
	g_mutex_lock(&roster->lock);
	g_ptr_array_foreach(roster->connected, disconnect, NULL);
	g_mutex_unlock(&roster->lock);
	g_thread_pool_free(roster->threads, false, true);
	budget_refund(roster->settings.budget,
		      link_resident_bytes(link, (unsigned)__builtin_popcount(roster->memif_ports)) -
			      link_resident_bytes(link, 0));
	g_ptr_array_unref(roster->admitted);
	g_ptr_array_unref(roster->connected);
	g_ptr_array_unref(roster->strangers);
	g_ptr_array_unref(roster->up);
	g_mutex_clear(&roster->admission_lock);
	g_mutex_clear(&roster->lock);
	g_free(roster);
}

static int compare_ids(const void *left, const void *right)
{
	uint32_t left_id = (*(struct member *const *)left)->id;
	uint32_t right_id = (*(struct member *const *)right)->id;

	return (left_id > right_id) - (left_id < right_id);
}

GPtrArray *roster_members(struct roster *roster)
{
	GPtrArray *members = g_ptr_array_new_with_free_func(member_release);

	g_mutex_lock(&roster->lock);
	for (unsigned i = 0; i < roster->up->len; i++)
		g_ptr_array_add(members, member_hold(roster->up->pdata[i]));
	g_mutex_unlock(&roster->lock);
	g_ptr_array_sort(members, compare_ids);
	return members;
}

struct member *members_find(const GPtrArray *members, uint32_t id)
{
	struct member key = {.id = id};
	struct member **found = members->len ? bsearch(&(struct member *){&key}, members->pdata,
						       members->len, sizeof(*found), compare_ids)
					     : NULL;

	return found ? *found : NULL;
}
