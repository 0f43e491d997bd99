/* Accepts the nodes' connections, and gives each a thread for as long as it lasts. */
#include "control/cluster/membership.h"

#include <poll.h>
#include <unistd.h>

#include "control/catalog/store.h"
#include "control/rpc/convert.h"
#include "weir/storage/base/log.h"

/* Connections that have yet to prove the secret. Past this many, the oldest is dropped. */
#define STRANGERS_MAX 64
/* Between the welcome and its first heartbeat, a node starts DPDK and waits for its port. */
#define LINK_START_NS (30 * NS_PER_S)

struct membership {
	struct membership_settings settings;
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

static void change_list(struct membership *membership, GPtrArray *list, struct member *member,
			bool adds)
{
	g_mutex_lock(&membership->lock);
	if (adds)
		g_ptr_array_add(list, member);
	else
		g_ptr_array_remove(list, member);
	g_mutex_unlock(&membership->lock);
}

static int check_hello(const struct membership *membership, const Rpc__Hello *hello,
		       struct error *err)
{
	enum link_kind link = membership->settings.config->link.kind;
	const char *store = membership->settings.config->store.place;

	if (!node_name_is_valid(hello->name) || hello->link_kind >= LINK_KIND_COUNT ||
	    hello->memif_port >= LINK_MEMIF_PORTS_MAX)
		return error_set(err, -EBADMSG, "the node's greeting is malformed");
	if ((hello->link_kind == LINK_MEMIF) != (link == LINK_MEMIF))
		return error_set(err, -EINVAL, "the link of %s is %s, which cannot reach %s",
				 hello->name, link_kind_name(hello->link_kind),
				 link_kind_name(link));
	if (g_strcmp0(hello->store, store) != 0)
		return error_set(err, -EINVAL,
				 "the store of %s is %s, and the appliance's is %s: give them the "
				 "same [store]",
				 hello->name, hello->store ?: "its own disk",
				 store ?: "the nodes' disks");
	if (hello->database_identity &&
	    strcmp(hello->database_identity, catalog_identity(membership->settings.catalog)) != 0)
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
	for (size_t i = 0; i < count; i++) {
		if (strcmp(nodes[i].name, hello->name) != 0)
			continue;
		*id = nodes[i].id;
		if (hello->store) /* the folder held only a cache */
			return 0;
		return error_set(err, -EINVAL,
				 "the folder of %s is not the one that it joined with, which "
				 "held %" PRIu64 " rows: put that back, or give this node "
				 "another name",
				 hello->name, nodes[i].rows);
	}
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

/* Collection would remove the files of the commits that an old copy of the catalog lacks. */
static int check_up_to_date(struct catalog *catalog, const Rpc__Hello *hello, struct error *err)
{
	int64_t version;

	TRY(catalog_newest_version(catalog, &version, err));
	if (version >= hello->catalog_version && catalog_epoch(catalog) >= hello->epoch)
		return 0;
	return error_set(err, -EINVAL,
			 "the catalog is an old copy: it has version %" PRId64 " of epoch %" PRId64
			 ", and %s has seen version %" PRId64 " of epoch %" PRId64
			 ". To give up what was stored since, remove " NODE_SEEN_FILE
			 " from each node's folder while it is down",
			 version, catalog_epoch(catalog), hello->name, hello->catalog_version,
			 hello->epoch);
}

static int check_alone(const struct membership *membership, const struct member *member,
		       struct error *err)
{
	for (unsigned i = 0; i < membership->admitted->len; i++) {
		const struct member *other = membership->admitted->pdata[i];

		/* If that is a connection whose host has died, it will soon fall silent. */
		if (other->id == member->id)
			return error_set(err, -EAGAIN, "%s is connected already", member->name);
		if (member->link == LINK_MEMIF && other->memif_port == member->memif_port)
			return error_set(err, -EINVAL, "%s and %s have the same memif port",
					 member->name, other->name);
	}
	return 0;
}

static int add_port(struct membership *membership, unsigned port, struct error *err)
{
	const struct link_settings *link = &membership->settings.config->link;
	struct resources *resources = membership->settings.resources;
	unsigned count = (unsigned)__builtin_popcount(membership->memif_ports);

	if (link->kind != LINK_MEMIF || membership->memif_ports >> port & 1)
		return 0;

	size_t size = link_resident_bytes(link, count + 1) - link_resident_bytes(link, count);

	if (resources->set_aside + size > resources->budget.limit / 2)
		return error_set(
			err, -ENOMEM,
			"the appliance's memory limit is too small for %u nodes over memif",
			count + 1);
	TRY(intake_add_port(membership->settings.intake, port, err));
	budget_charge(&resources->budget, size);
	resources->set_aside += size;
	membership->memif_ports |= 1U << port;
	return 0;
}

static int admit(struct membership *membership, struct member *member, const Rpc__Hello *hello,
		 struct error *err)
{
	struct catalog *catalog = membership->settings.catalog;

	TRY(check_hello(membership, hello, err));
	g_strlcpy(member->name, hello->name, sizeof(member->name));
	member->pid = (int)hello->pid;
	member->link = hello->link_kind;
	member->memif_port = hello->memif_port;
	TRY(find_node(catalog, hello, &member->id, err));
	TRY(check_up_to_date(catalog, hello, err));
	TRY(check_alone(membership, member, err));
	TRY(add_port(membership, member->memif_port, err));
	if (!member->id)
		TRY(catalog_add_node(catalog, hello->name, hello->folder_identity, &member->id,
				     err));
	else if (hello->store)
		TRY(catalog_set_node_identity(catalog, member->id, hello->folder_identity, err));
	g_ptr_array_add(membership->admitted, member);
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

static int send_welcome(const struct membership *membership, struct member *member,
			struct error *err)
{
	struct sockaddr_in intake = intake_address(membership->settings.intake);
	Rpc__Welcome welcome = RPC__WELCOME__INIT;

	welcome.database_identity = (char *)catalog_identity(membership->settings.catalog);
	welcome.epoch = catalog_epoch(membership->settings.catalog);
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

static int greet(struct membership *membership, struct member *member, struct error *err)
{
	struct delivery delivery;
	int rc = channel_handshake(member->channel, err);

	change_list(membership, membership->strangers, member, false);
	TRY(rc);
	TRY(receive_only(member, RPC__MESSAGE__BODY_HELLO, &delivery, err));
	g_mutex_lock(&membership->admission_lock);
	rc = admit(membership, member, delivery.message->hello, err);
	g_mutex_unlock(&membership->admission_lock);
	delivery_free(&delivery);
	if (rc < 0)
		return send_refusal(member, rc, err);
	TRY(send_welcome(membership, member, err));
	if (!channel_readable(member->channel, -1, LINK_START_NS))
		return error_set(err, -ETIMEDOUT, "the link of %s did not come up", member->name);
	TRY(receive_only(member, RPC__MESSAGE__BODY_HEARTBEAT, &delivery, err));
	delivery_free(&delivery);
	return 0;
}

static void attend(void *pointer, void *context)
{
	struct membership *membership = context;
	struct member *member = pointer;
	struct error err;

	if (greet(membership, member, &err) < 0) {
		/* That the catalog is away has been logged, and nodes try five times a second. */
		if (strcmp(err.sqlstate, SQLSTATE_CANNOT_SERVE) != 0)
			log_warning("refused %s: %s", channel_peer(member->channel), err.message);
	} else {
		log_info("node %s joined from %s", member->name, channel_peer(member->channel));
		change_list(membership, membership->up, member, true);
		membership->settings.on_join(membership->settings.context, member);
		member_serve(member);
		change_list(membership, membership->up, member, false);
		log_warning("%s", member->departure.message);
	}
	g_mutex_lock(&membership->admission_lock);
	g_ptr_array_remove(membership->admitted, member);
	g_mutex_unlock(&membership->admission_lock);
	change_list(membership, membership->connected, member, false);
	member_release(member);
}

static void disconnect(void *member, void *context)
{
	(void)context;
	channel_shutdown(((struct member *)member)->channel);
}

static void add_stranger(struct membership *membership, struct member *member)
{
	g_mutex_lock(&membership->lock);
	if (membership->strangers->len == STRANGERS_MAX)
		disconnect(g_ptr_array_remove_index(membership->strangers, 0), NULL);
	g_ptr_array_add(membership->strangers, member);
	g_ptr_array_add(membership->connected, member);
	g_mutex_unlock(&membership->lock);
	g_thread_pool_push(membership->threads, member, NULL);
}

static void *accept_nodes(void *context)
{
	struct membership *membership = context;
	struct pollfd watched = {membership->listener, POLLIN};

	while (poll(&watched, 1, -1) < 0 || !(watched.revents & POLLHUP)) {
		struct channel *channel =
			channel_accept(membership->listener, membership->settings.config->secret);

		if (channel)
			add_stranger(membership, member_create(channel));
		else
			g_usleep(10000); /* out of descriptors, most likely */
	}
	return NULL;
}

int membership_open(const struct membership_settings *settings, struct membership **result,
		    struct error *err)
{
	int listener = channel_listen(settings->config->appliances.addresses, err);

	TRY(listener);

	struct membership *membership = g_new0(struct membership, 1);

	membership->settings = *settings;
	membership->listener = listener;
	g_mutex_init(&membership->admission_lock);
	g_mutex_init(&membership->lock);
	membership->admitted = g_ptr_array_new();
	membership->connected = g_ptr_array_new();
	membership->strangers = g_ptr_array_new();
	membership->up = g_ptr_array_new();
	membership->threads = g_thread_pool_new(attend, membership, -1, false, NULL);
	*result = membership; /* before a node can join, and have it asked for */
	membership->acceptor = g_thread_new("membership", accept_nodes, membership);
	return 0;
}

void membership_close(struct membership *membership)
{
	struct resources *resources = membership->settings.resources;

	shutdown(membership->listener, SHUT_RDWR);
	g_thread_join(membership->acceptor);
	close(membership->listener);
	g_mutex_lock(&membership->lock);
	g_ptr_array_foreach(membership->connected, disconnect, NULL);
	g_mutex_unlock(&membership->lock);
	g_thread_pool_free(membership->threads, false, true);
	budget_refund(&resources->budget, atomic_exchange(&resources->set_aside, 0));
	g_ptr_array_unref(membership->admitted);
	g_ptr_array_unref(membership->connected);
	g_ptr_array_unref(membership->strangers);
	g_ptr_array_unref(membership->up);
	g_mutex_clear(&membership->admission_lock);
	g_mutex_clear(&membership->lock);
	g_free(membership);
}

static int compare_ids(const void *left, const void *right)
{
	uint32_t left_id = (*(struct member *const *)left)->id;
	uint32_t right_id = (*(struct member *const *)right)->id;

	return (left_id > right_id) - (left_id < right_id);
}

GPtrArray *membership_list(struct membership *membership)
{
	GPtrArray *members = g_ptr_array_new_with_free_func(member_release);

	g_mutex_lock(&membership->lock);
	for (unsigned i = 0; i < membership->up->len; i++)
		g_ptr_array_add(members, member_hold(membership->up->pdata[i]));
	g_mutex_unlock(&membership->lock);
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
