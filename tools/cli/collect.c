/* `weir collect`: receives NetFlow and IPFIX over UDP. This thread decodes and never waits for the
 * database, which the backlog's thread talks to. */
#include <glib.h>
#include <linux/filter.h>
#include <linux/sock_diag.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "tools/cli/backlog.h"
#include "tools/cli/command.h"
#include "weir/storage/base/clock.h"
#include "weir/storage/base/log.h"
#include "weir/storage/capture/netflow.h"

#define BURST 32
#define DATAGRAM_SIZE_MAX 65536
#define SOCKET_BUFFER_SIZE (32 * (int)MIB)
#define DEFAULT_BACKLOG (256 * MIB)
/* Exporters repeat their templates at least this often by default. */
#define TEMPLATE_WAIT_NS (1800 * NS_PER_S)
#define REPORT_NS (10 * NS_PER_S)

struct collect {
	struct backlog_options options;
	struct udp_endpoint listen;
	uint64_t interval_ns;

	int socket;
	int signals;
	struct backlog *backlog;
	struct netflow_output output;
	struct netflow_decoder *decoder;
	uint8_t *datagrams;
	uint64_t report_due_ns;
	char *last_report;
	bool has_warned; /* since the last report */
};

static int reject(struct netflow_output *output, uint64_t tag, struct span bytes, struct error *err)
{
	struct collect *collect = CONTAINER_OF(output, struct collect, output);

	(void)tag, (void)bytes;
	if (!collect->has_warned)
		log_warning("%s", err->message);
	collect->has_warned = true;
	return 0;
}

static int open_socket(struct collect *collect, struct error *err)
{
	struct udp_endpoint *listen = &collect->listen;
	int size = SOCKET_BUFFER_SIZE;

	collect->socket =
		socket(listen->address.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (collect->socket < 0 ||
	    bind(collect->socket, (void *)&listen->address, listen->size) < 0 ||
	    getsockname(collect->socket, (void *)&listen->address, &listen->size) < 0)
		return error_set(err, -EIO, "cannot listen on %s: %m", listen->text);
	/* Only a privileged process may pass net.core.rmem_max. */
	if (setsockopt(collect->socket, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)) < 0)
		setsockopt(collect->socket, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	return 0;
}

static struct udp_sender sender_of(const struct sockaddr_in6 *from)
{
	struct udp_sender sender = {{4}};

	if (from->sin6_family == AF_INET) {
		memcpy(sender.address.bytes, &((const struct sockaddr_in *)from)->sin_addr, 4);
	} else if (IN6_IS_ADDR_V4MAPPED(&from->sin6_addr)) {
		memcpy(sender.address.bytes, from->sin6_addr.s6_addr + 12, 4);
	} else {
		sender.address.size = 16;
		memcpy(sender.address.bytes, &from->sin6_addr, 16);
	}
	memcpy(sender.port, &from->sin6_port, sizeof(sender.port));
	return sender;
}

/* Returns how many datagrams there were. */
static int receive(struct collect *collect, struct error *err)
{
	struct mmsghdr messages[BURST];
	struct sockaddr_in6 senders[BURST];
	struct iovec rooms[BURST];

	for (size_t i = 0; i < BURST; i++) {
		rooms[i] = (struct iovec){collect->datagrams + i * DATAGRAM_SIZE_MAX,
					  DATAGRAM_SIZE_MAX};
		messages[i] = (struct mmsghdr){{&senders[i], sizeof(senders[i]), &rooms[i], 1}};
	}

	int count = recvmmsg(collect->socket, messages, BURST, 0, NULL);
	uint64_t now_ns = clock_now_ns();

	if (count < 0 && errno != EAGAIN && errno != EINTR)
		return error_set(err, -EIO, "cannot receive on %s: %m", collect->listen.text);
	for (int i = 0; i < count; i++)
		TRY(netflow_decode(collect->decoder,
				   &(struct datagram){sender_of(&senders[i]),
						      {rooms[i].iov_base, messages[i].msg_len}},
				   now_ns, err));
	return MAX(count, 0);
}

/* Says nothing if no count has changed. */
static void report(struct collect *collect, struct backlog_counts flows)
{
	const struct netflow_counts *decoded = netflow_counts(collect->decoder);
	uint32_t memory[SK_MEMINFO_VARS] = {0};

	getsockopt(collect->socket, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof(memory)});

	g_autofree char *line = g_strdup_printf(
		"datagrams=%" PRIu64 " flows=%" PRIu64 " committed=%" PRIu64 " waiting=%" PRIu64
		" dropped=%" PRIu64 " refused=%" PRIu64 " undecodable=%" PRIu64 " non_flow=%" PRIu64
		" missed_records=%" PRIu64 " missed_datagrams=%" PRIu64 " socket_drops=%" PRIu32,
		decoded->datagrams, decoded->flows, flows.committed, flows.waiting, flows.dropped,
		flows.refused, decoded->undecodable, decoded->other_records,
		decoded->missed_records, decoded->missed_datagrams, memory[SK_MEMINFO_DROPS]);

	if (g_strcmp0(line, collect->last_report) != 0)
		log_info("%s", line);
	g_free(collect->last_report);
	collect->last_report = g_steal_pointer(&line);
	collect->has_warned = false;
}

static int tick(struct collect *collect, uint64_t now_ns, struct error *err)
{
	TRY(netflow_give_up(collect->decoder, now_ns - MIN(now_ns, TEMPLATE_WAIT_NS), err));
	TRY(netflow_flush(collect->decoder, err));
	backlog_commit(collect->backlog);
	if (now_ns >= collect->report_due_ns) {
		report(collect, backlog_counts(collect->backlog));
		collect->report_due_ns = now_ns + REPORT_NS;
	}
	return 0;
}

/* What came before the signal is still in the socket. A filter keeps out the rest. */
static int receive_last(struct collect *collect, struct error *err)
{
	struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
	struct sock_fprog filter = {1, &drop};
	int count;

	if (setsockopt(collect->socket, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) < 0)
		return error_set(err, -EIO, "cannot stop receiving on %s: %m",
				 collect->listen.text);
	while ((count = receive(collect, err)) > 0)
		;
	return count;
}

static int receive_until_stopped(struct collect *collect, struct error *err)
{
	struct pollfd watched[] = {{collect->socket, POLLIN}, {collect->signals, POLLIN}};
	uint64_t due_ns = clock_now_ns() + collect->interval_ns;

	collect->report_due_ns = clock_now_ns() + REPORT_NS;
	while (!watched[1].revents) {
		uint64_t now_ns = clock_now_ns();

		if (now_ns >= due_ns) {
			TRY(tick(collect, now_ns, err));
			due_ns = now_ns + collect->interval_ns;
		}
		poll(watched, COUNT_OF(watched), (int)((due_ns - now_ns) / NS_PER_MS + 1));
		TRY(receive(collect, err));
	}
	TRY(receive_last(collect, err));
	TRY(netflow_give_up(collect->decoder, UINT64_MAX, err));
	return netflow_flush(collect->decoder, err);
}

static void announce(const struct udp_endpoint *listen)
{
	char port[NI_MAXSERV];

	getnameinfo((const void *)&listen->address, listen->size, NULL, 0, port, sizeof(port),
		    NI_NUMERICSERV);
	log_info("listening on %.*s:%s", (int)(strrchr(listen->text, ':') - listen->text),
		 listen->text, port);
}

static int run(struct collect *collect, struct error *err)
{
	sigset_t stops;

	TRY(open_socket(collect, err));
	/* Threads inherit this, so it comes before any is made. */
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGHUP);
	sigprocmask(SIG_BLOCK, &stops, NULL);
	collect->signals = signalfd(-1, &stops, SFD_CLOEXEC);
	if (collect->signals < 0)
		return error_set(err, -EIO, "cannot watch for signals: %m");
	TRY(backlog_start(&collect->options, &collect->backlog, err));
	collect->output = (struct netflow_output){backlog_sink(collect->backlog), reject};
	collect->decoder = netflow_decoder_create(&collect->output);
	announce(&collect->listen);

	int rc = receive_until_stopped(collect, err);
	struct backlog_counts flows = backlog_stop(collect->backlog);

	g_clear_pointer(&collect->last_report, g_free);
	report(collect, flows);
	if (flows.waiting > 0) {
		log_error("stopped with %" PRIu64 " flows that were not known to be committed",
			  flows.waiting);
		_exit(EXIT_FAILURE);
	}
	netflow_decoder_destroy(collect->decoder);
	return rc;
}

enum {
	OPTION_LISTEN = 256,
	OPTION_BACKLOG,
	OPTION_INTERVAL
};

static const struct argp_option options[] = {
	{"listen", OPTION_LISTEN, "HOST:PORT", 0, "The UDP address that exporters send to"},
	{"backlog", OPTION_BACKLOG, "SIZE", 0, "Room for flows that wait for the database (256M)"},
	{"interval", OPTION_INTERVAL, "MS", 0, "Milliseconds between commits (1000)"},
	{0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct collect *collect = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &collect->options.target;
		return 0;
	case OPTION_LISTEN:
		collect->listen = option_endpoint(state, "--listen", text);
		return 0;
	case OPTION_BACKLOG:
		collect->options.limit_bytes = option_size(state, "--backlog", text);
		return 0;
	case OPTION_INTERVAL:
		collect->interval_ns =
			option_number(state, "--interval", text, 10, 3600000) * NS_PER_MS;
		return 0;
	case ARGP_KEY_ARG:
		if (collect->options.table)
			argp_error(state, "give one TABLE");
		collect->options.table = option_table(state, text);
		return 0;
	case ARGP_KEY_END:
		if (!collect->options.target.folder && !collect->options.target.url)
			argp_error(state, "--db or --connect is needed");
		if (!collect->options.table || !collect->listen.text)
			argp_error(state, "a TABLE and --listen are needed");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int command_collect(int argc, char **argv)
{
	static const struct argp_child children[] = {{&target_argp}, {0}};
	static const struct argp argp = {
		options, parse_option, "TABLE --listen HOST:PORT",
		"Receives NetFlow v5, v9 and IPFIX over UDP, and commits the flows to a table.\v"
		"A missing table is made. It runs until it is interrupted, and logs what it has "
		"committed, lost and could not decode.",
		children};
	struct collect collect = {{.resources.threads = 1, .limit_bytes = DEFAULT_BACKLOG},
				  .interval_ns = NS_PER_S};
	struct error err;

	argp_parse(&argp, argc, argv, 0, NULL, &collect);
	collect.datagrams = g_malloc((size_t)BURST * DATAGRAM_SIZE_MAX);

	int rc = run(&collect, &err);

	g_free(collect.datagrams);
	g_free(collect.last_report);
	return command_exit_code(rc, &err);
}
