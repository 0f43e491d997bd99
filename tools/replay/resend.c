#include "tools/replay/resend.h"

#include <glib.h>
#include <unistd.h>

#include "weir/storage/base/clock.h"
#include "weir/storage/capture/exports.h"
#include "weir/storage/io/input.h"

struct resender {
	const struct resend_options *options;
	struct resend_totals *totals;
	GHashTable *sockets; /* by the bytes of a udp_sender */
	int64_t first_us;    /* on the capture's clock */
	uint64_t start_ns;   /* when that was sent; 0 until then */
};

static void close_socket(void *fd)
{
	if (*(int *)fd >= 0)
		close(*(int *)fd);
	g_free(fd);
}

/* A connected socket hears that nothing listens. */
static int socket_for(struct resender *resender, const struct udp_sender *sender, struct error *err)
{
	const struct resend_options *options = resender->options;
	g_autoptr(GBytes) key = g_bytes_new(sender, sizeof(*sender));
	int *fd = g_hash_table_lookup(resender->sockets, key);

	if (fd)
		return *fd;
	fd = g_new(int, 1);
	*fd = socket(options->collector->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	g_hash_table_insert(resender->sockets, g_steal_pointer(&key), fd);
	if (*fd < 0 || connect(*fd, options->collector, options->collector_size) < 0)
		return error_set(err, -EIO, "cannot send to the collector: %m");
	resender->totals->exporters++;
	return *fd;
}

static void keep_pace(struct resender *resender, int64_t time_us)
{
	uint64_t now_ns = clock_now_ns();

	if (!resender->start_ns) {
		resender->start_ns = now_ns;
		resender->first_us = time_us;
	}

	int64_t early_us =
		time_us - resender->first_us - (int64_t)((now_ns - resender->start_ns) / NS_PER_US);

	if (early_us > 0)
		g_usleep((gulong)early_us);
}

static int send_export(void *context, const struct packet *packet, const struct datagram *datagram,
		       struct error *err)
{
	struct resender *resender = context;

	if (datagram->is_cut) {
		resender->totals->cut_datagrams++;
		return 0;
	}

	int fd = socket_for(resender, &datagram->sender, err);

	TRY(fd);
	if (resender->options->keeps_pace)
		keep_pace(resender, packet->time_us);
	if (send(fd, datagram->payload.data, datagram->payload.size, 0) < 0)
		return error_set(err, -EIO, "cannot send to the collector: %m");
	resender->totals->datagrams++;
	resender->totals->bytes += datagram->payload.size;
	return 0;
}

static int send_file(struct resender *resender, struct error *err)
{
	struct passed_over others = {0};
	struct input_file *file;
	int rc = input_file_open(resender->options->path, NULL, NULL, &file, err);

	resender->start_ns = 0;
	if (rc == 0)
		rc = exports_read(&file->source, file->name, send_export, resender, &others, err);
	if (rc == 0 && resender->totals->datagrams == 0)
		rc = error_set(err, -ENODATA, "%s holds no whole NetFlow or IPFIX export",
			       file->name);
	resender->totals->other_packets += others.packets;
	input_file_close(file);
	return rc;
}

int resend_exports(const struct resend_options *options, struct resend_totals *totals,
		   struct error *err)
{
	g_autoptr(GHashTable) sockets = g_hash_table_new_full(
		g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, close_socket);
	struct resender resender = {options, totals, sockets};

	*totals = (struct resend_totals){0};
	for (uint64_t loop = 0; loop < options->loops; loop++)
		TRY(send_file(&resender, err));
	return 0;
}
