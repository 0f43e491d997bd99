/* A spill is a log. Bytes gather in a window, which is written behind the caller once it is full,
 * while the next one fills. Window n holds the file's bytes from n * WINDOW_SIZE. */
#include "weir/storage/io/spill.h"

#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

#include "storage/io/checksum.h"
#include "storage/io/ring.h"

#define WINDOW_SIZE (256 * KIB)
#define WINDOW_COUNT ((unsigned)(SPILL_MEMORY / WINDOW_SIZE))
#define EXTENT_SIZE_MAX GIB

struct spill_area {
	char *folder;
	uint64_t limit;
	_Atomic uint64_t used;
};

struct spill {
	struct job *job;
	pthread_mutex_t lock;
	int fd;
	struct ring *ring;
	uint8_t *windows;
	struct transfer writes[WINDOW_COUNT];
	uint64_t size;
	uint64_t reserved; /* of the area's limit */
	int failure;	   /* of a write; it leaves a hole, so it is final */
};

static int file_error(const struct spill_area *area, int rc, const char *action, struct error *err)
{
	return error_set(err, rc == -ENOSPC || rc == -EDQUOT ? rc : -EIO,
			 "cannot %s a spill file in %s: %s", action, area->folder, strerror(-rc));
}

static int open_unnamed(const struct spill_area *area, struct error *err)
{
	int fd = open(area->folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);

	return fd >= 0 ? fd : file_error(area, -errno, "make", err);
}

int spill_area_open(const char *folder, uint64_t limit, struct spill_area **area, struct error *err)
{
	if (g_mkdir_with_parents(folder, 0700) < 0)
		return error_set(err, -EIO, "cannot make the spill folder %s: %s", folder,
				 strerror(errno));
	*area = g_new0(struct spill_area, 1);
	(*area)->folder = g_strdup(folder);
	(*area)->limit = limit;
	return 0;
}

void spill_area_close(struct spill_area *area)
{
	if (area)
		g_free(area->folder);
	g_free(area);
}

uint64_t spill_area_room(const struct spill_area *area)
{
	return area->limit - area->used;
}

static int reserve(struct spill *spill, size_t size, struct error *err)
{
	struct spill_area *area = spill->job->spill;
	uint64_t used = area->used;

	do {
		if (size > area->limit - used)
			return error_set(
				err, -ENOSPC,
				"the spill files in %s have reached their limit of %" PRIu64 " MiB",
				area->folder, area->limit / MIB);
	} while (!atomic_compare_exchange_weak(&area->used, &used, used + size));
	spill->reserved += size;
	return 0;
}

struct spill *spill_create(struct job *job)
{
	struct spill *spill = memory_alloc(&job->budget, sizeof(*spill));

	*spill = (struct spill){.job = job, .fd = -1};
	pthread_mutex_init(&spill->lock, NULL);
	return spill;
}

static void finish_write(struct spill *spill, struct transfer *write)
{
	int rc = ring_wait(spill->ring, write);

	if (rc < 0)
		spill->failure = rc;
}

void spill_destroy(struct spill *spill)
{
	if (!spill)
		return;
	for (size_t i = 0; i < WINDOW_COUNT; i++)
		finish_write(spill, &spill->writes[i]);
	ring_destroy(spill->ring);
	if (spill->fd >= 0) {
		close(spill->fd);
		spill->job->spill->used -= spill->reserved;
	}
	pthread_mutex_destroy(&spill->lock);
	memory_free(&spill->job->budget, spill->windows);
	memory_free(&spill->job->budget, spill);
}

static int open_file(struct spill *spill, struct error *err)
{
	if (!spill->job->spill)
		return error_set(err, -ENOMEM, "out of memory, with no folder to spill to");
	if (!spill->ring)
		TRY(ring_create(WINDOW_COUNT, &spill->ring, err));
	TRY(spill->fd = open_unnamed(spill->job->spill, err));
	spill->windows = memory_alloc(&spill->job->budget, WINDOW_COUNT * WINDOW_SIZE);
	return 0;
}

static uint8_t *window_byte(const struct spill *spill, uint64_t offset)
{
	return spill->windows + offset % (WINDOW_COUNT * WINDOW_SIZE);
}

static struct transfer *window_write(struct spill *spill, uint64_t offset)
{
	return &spill->writes[offset / WINDOW_SIZE % WINDOW_COUNT];
}

static void append(struct spill *spill, const uint8_t *bytes, size_t size)
{
	while (size > 0) {
		uint64_t start = spill->size - spill->size % WINDOW_SIZE;
		size_t taken = MIN(size, start + WINDOW_SIZE - spill->size);
		struct transfer *write = window_write(spill, start);

		finish_write(spill, write);
		memcpy(window_byte(spill, spill->size), bytes, taken);
		spill->size += taken;
		bytes += taken;
		size -= taken;
		if (spill->size == start + WINDOW_SIZE) {
			*write = (struct transfer){spill->fd, true, window_byte(spill, start),
						   WINDOW_SIZE, start};
			ring_start(spill->ring, write);
		}
	}
}

static int check_writes(const struct spill *spill, struct error *err)
{
	return spill->failure < 0 ? file_error(spill->job->spill, spill->failure, "write", err) : 0;
}

static int write_locked(struct spill *spill, const struct span *parts, size_t part_count,
			struct spill_extent *extent, struct error *err)
{
	if (spill->fd < 0)
		TRY(open_file(spill, err));
	TRY(check_writes(spill, err));
	TRY(reserve(spill, extent->size, err));
	extent->offset = spill->size;
	for (size_t i = 0; i < part_count; i++)
		append(spill, parts[i].data, parts[i].size);
	spill->job->counters.spill_bytes += extent->size;
	return check_writes(spill, err);
}

int spill_write(struct spill *spill, const struct span *parts, size_t part_count,
		struct spill_extent *extent, struct error *err)
{
	*extent = (struct spill_extent){0};
	for (size_t i = 0; i < part_count; i++) {
		if (parts[i].size > EXTENT_SIZE_MAX - extent->size)
			return error_set(err, -E2BIG, "cannot spill more than 1 GiB in one piece");
		extent->size += (uint32_t)parts[i].size;
		extent->checksum = checksum(extent->checksum, parts[i].data, parts[i].size);
	}
	pthread_mutex_lock(&spill->lock);
	int rc = write_locked(spill, parts, part_count, extent, err);
	pthread_mutex_unlock(&spill->lock);
	return rc;
}

void spill_prefetch(struct spill *spill, const struct spill_extent *extent)
{
	if (extent->size)
		posix_fadvise(spill->fd, (off_t)extent->offset, extent->size, POSIX_FADV_WILLNEED);
}

/* Copies the part of the extent that is in the open window, and waits for the rest to be in the
 * file. Returns the size of that rest. */
static size_t settle(struct spill *spill, const struct spill_extent *extent, uint8_t *bytes)
{
	uint64_t end = extent->offset + extent->size;
	uint64_t open_start = spill->size - spill->size % WINDOW_SIZE;
	uint64_t split = MIN(end, MAX(open_start, extent->offset));

	if (split < end)
		memcpy(bytes + (split - extent->offset), window_byte(spill, split), end - split);
	for (size_t i = 0; i < WINDOW_COUNT; i++) {
		struct transfer *write = &spill->writes[i];

		if (write->offset < split && write->offset + WINDOW_SIZE > extent->offset)
			finish_write(spill, write);
	}
	return split - extent->offset;
}

int spill_read(struct spill *spill, const struct spill_extent *extent, void *bytes,
	       struct error *err)
{
	pthread_mutex_lock(&spill->lock);
	size_t filed = settle(spill, extent, bytes);
	int rc = check_writes(spill, err);
	pthread_mutex_unlock(&spill->lock);
	TRY(rc);

	/* The caller needs the bytes now, so there is nothing to overlap, and no need to share the
	 * ring's lock. */
	ssize_t got = filed ? pread(spill->fd, bytes, filed, (off_t)extent->offset) : 0;

	if (got < 0)
		return file_error(spill->job->spill, -errno, "read", err);
	if ((size_t)got < filed || checksum(0, bytes, extent->size) != extent->checksum)
		return error_set(err, -EBADMSG, "a spill file in %s is damaged at offset %" PRIu64,
				 spill->job->spill->folder, extent->offset);
	return 0;
}
