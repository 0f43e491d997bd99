/* Each appliance has a thread, since one that is paused keeps its caller waiting. */
#include "control/node/joining.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "control/rpc/convert.h"
#include "weir/storage/base/log.h"

#define RETRY_US (200 * G_TIME_SPAN_MILLISECOND)
#define RETRY_AFTER_REFUSAL_US (5 * G_TIME_SPAN_SECOND)

struct caller {
	struct joining *joining;
	struct reception reception; /* its channel is set and cleared under the lock */
	GThread *thread;
	struct error last_logged;
};

struct joining {
	const struct config *config;
	struct caller *callers; /* one for each appliance */
	int news;		/* readable when there is an offer or a refusal */

	GMutex lock;
	GCond changed;
	struct identity *identity;
	struct caller *offered; /* admitted, and not yet served */
	struct caller *served;
	bool has_joined;
	bool is_stopping;
	int refusal;
	struct error why_refused;
};

/* This and the next are called with the lock held. */
static int dial(struct caller *caller, Rpc__Hello *hello, struct error *err)
{
	const struct config *config = caller->joining->config;
	const struct identity *identity = caller->joining->identity;

	hello->name = (char *)config->name;
	hello->folder_identity = identity->folder_identity;
	hello->database_identity = identity->database_identity;
	hello->pid = (uint32_t)getpid();
	hello->link_kind = config->link.kind;
	hello->memif_port = config->link.memif_port;
	hello->store = (char *)config->store.place;
	hello->epoch = identity->epoch;
	hello->catalog_version = identity->catalog_version;
	return channel_dial(caller->reception.address, config->secret, &caller->reception.channel,
			    err);
}

static int accept_welcome(struct caller *caller, struct error *err)
{
	struct joining *joining = caller->joining;
	const Rpc__Message *reply = caller->reception.welcome.message;
	const struct caller *rival = joining->offered ?: joining->served;

	if (reply->body_case == RPC__MESSAGE__BODY_OUTCOME && reply->outcome->failure)
		return failure_decode(reply->outcome->failure, err);
	if (reply->body_case != RPC__MESSAGE__BODY_WELCOME)
		return error_set(err, -EPROTO, "it sent a message out of turn");
	if (reply->welcome->epoch < joining->identity->epoch + (rival != NULL))
		return error_set(err, -EAGAIN, "another appliance leads");
	TRY(identity_join(joining->identity, reply->welcome->database_identity, err));
	identity_note(joining->identity, reply->welcome->epoch, 0);
	if (joining->served)
		channel_shutdown(joining->served->reception.channel);
	joining->offered = caller;
	joining->has_joined = true;
	eventfd_write(joining->news, 1);
	return 0;
}

static int greet(struct reception *reception, Rpc__Hello *hello, struct error *err)
{
	TRY(channel_handshake(reception->channel, err));
	TRY(channel_send(reception->channel, RPC_MESSAGE(0, HELLO, hello, hello), NO_PAYLOAD, err));
	return channel_receive(reception->channel, NULL, &reception->welcome, err);
}

/* The lock is held, except while it waits for the appliance. */
static int join(struct caller *caller, struct error *err)
{
	struct joining *joining = caller->joining;
	Rpc__Hello hello = RPC__HELLO__INIT;

	TRY(dial(caller, &hello, err));
	g_mutex_unlock(&joining->lock);

	int rc = greet(&caller->reception, &hello, err);

	g_mutex_lock(&joining->lock);
	return rc < 0 ? rc : accept_welcome(caller, err);
}

/* Whether trying again can help, with nothing mended. */
static bool is_passing(int rc)
{
	return rc == -ECONNRESET || rc == -ETIMEDOUT || rc == -EAGAIN;
}

static void report(struct caller *caller, int rc, struct error *err)
{
	struct joining *joining = caller->joining;

	error_prefix(err, "cannot join the appliance at %s",
		     address_to_text(caller->reception.address).text);
	if (!is_passing(rc) && !joining->has_joined) {
		joining->refusal = rc;
		joining->why_refused = *err;
		eventfd_write(joining->news, 1);
		return;
	}
	/* While another is served, it is as it should be that this one does not answer. */
	if (joining->is_stopping || (is_passing(rc) && joining->served) ||
	    strcmp(err->message, caller->last_logged.message) == 0)
		return;
	log_warning("%s", err->message);
	caller->last_logged = *err;
}

static void *keep_calling(void *context)
{
	struct caller *caller = context;
	struct joining *joining = caller->joining;
	struct error err;

	g_mutex_lock(&joining->lock);
	while (!joining->is_stopping) {
		int rc = join(caller, &err);

		if (rc < 0)
			report(caller, rc, &err);
		else
			caller->last_logged.message[0] = 0;
		g_cond_broadcast(
			&joining->changed); /* an earlier offer may have been passed over */
		while (joining->offered == caller || joining->served == caller) {
			if (joining->is_stopping)
				break;
			g_cond_wait(&joining->changed, &joining->lock);
		}
		delivery_free(&caller->reception.welcome);
		g_clear_pointer(&caller->reception.channel, channel_free);

		int64_t due_us = g_get_monotonic_time() +
				 (rc < 0 && !is_passing(rc) ? RETRY_AFTER_REFUSAL_US : RETRY_US);

		while (!joining->is_stopping &&
		       g_cond_wait_until(&joining->changed, &joining->lock, due_us))
			continue;
	}
	g_mutex_unlock(&joining->lock);
	return NULL;
}

struct joining *joining_start(const struct config *config, struct identity *identity)
{
	struct joining *joining = g_new(struct joining, 1);

	*joining = (struct joining){config, g_new0(struct caller, config->appliances.count),
				    eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), .identity = identity};
	g_mutex_init(&joining->lock);
	g_cond_init(&joining->changed);
	for (unsigned i = 0; i < config->appliances.count; i++) {
		struct caller *caller = &joining->callers[i];

		*caller = (struct caller){joining, {&config->appliances.addresses[i]}};
		caller->thread = g_thread_new("joining", keep_calling, caller);
	}
	return joining;
}

void joining_stop(struct joining *joining)
{
	unsigned count = joining->config->appliances.count;

	g_mutex_lock(&joining->lock);
	joining->is_stopping = true;
	for (unsigned i = 0; i < count; i++)
		if (joining->callers[i].reception.channel)
			channel_shutdown(joining->callers[i].reception.channel);
	g_cond_broadcast(&joining->changed);
	g_mutex_unlock(&joining->lock);
	for (unsigned i = 0; i < count; i++)
		g_thread_join(joining->callers[i].thread);
	close(joining->news);
	g_mutex_clear(&joining->lock);
	g_cond_clear(&joining->changed);
	g_free(joining->callers);
	g_free(joining);
}

static int take_offer(struct joining *joining, const struct reception **reception,
		      struct error *err)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&joining->lock);
	eventfd_t count;

	eventfd_read(joining->news, &count);
	joining->served = g_steal_pointer(&joining->offered);
	g_cond_broadcast(&joining->changed);
	if (joining->served)
		*reception = &joining->served->reception;
	if (joining->has_joined || !joining->refusal)
		return 0;
	*err = joining->why_refused;
	return joining->refusal;
}

int joining_next(struct joining *joining, int stop, const struct reception **reception,
		 struct error *err)
{
	struct pollfd watched[] = {{stop, POLLIN}, {joining->news, POLLIN}};

	*reception = NULL;
	for (int timeout_ms = 0; !*reception; timeout_ms = -1) {
		if (poll(watched, COUNT_OF(watched), timeout_ms) > 0 && watched[0].revents)
			break;
		TRY(take_offer(joining, reception, err));
	}
	return 0;
}
