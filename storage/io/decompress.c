#include "storage/io/decompress.h"

#include <glib.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define PACKED_SIZE (128 * KIB)
/* The window of zstd -19, and the largest that zstd itself reads without being told to. */
#define WINDOW_LOG_MIN 23
#define WINDOW_LOG_MAX 27
#define GZIP_MAGIC 0x8b1f

struct decompressor {
	struct byte_source source;
	struct lookahead raw;
	const char *name;
	/* Takes from `unread`, sets `is_whole`, and returns how many bytes it made. */
	int (*step)(struct decompressor *own, void *bytes, size_t capacity, struct error *err);
	struct inflate_state *gzip;
	struct isal_gzip_header header; /* isal_inflate() forgets one that two reads divide */
	bool is_past_header;
	ZSTD_DCtx *zstd;
	struct budget *budget;
	size_t charged;
	unsigned window_log;
	bool is_whole; /* the stream may end here */
	struct span unread;
	uint8_t *packed;
};

static int step_gzip(struct decompressor *own, void *bytes, size_t capacity, struct error *err)
{
	struct inflate_state *state = own->gzip;

	if (own->is_whole) {
		if (*(const uint8_t *)own->unread.data != (uint8_t)GZIP_MAGIC)
			return error_set(err, -EBADMSG,
					 "%s is damaged: other bytes follow its gzip data",
					 own->name);
		isal_inflate_reset(state);
		isal_gzip_header_init(&own->header);
		own->is_past_header = false;
	}
	state->crc_flag = ISAL_GZIP_NO_HDR_VER;
	state->next_in = (uint8_t *)own->unread.data;
	state->avail_in = (uint32_t)own->unread.size;
	state->next_out = bytes;
	state->avail_out = (uint32_t)capacity;

	int rc = own->is_past_header ? isal_inflate(state)
				     : isal_read_gzip_header(state, &own->header);

	own->is_past_header |= rc == ISAL_DECOMP_OK;
	if (rc != ISAL_DECOMP_OK && rc != ISAL_END_INPUT)
		return error_set(err, -EBADMSG, "%s is damaged: %s", own->name,
				 rc == ISAL_INCORRECT_CHECKSUM ? "its gzip checksum is wrong"
							       : "its gzip data is not valid");
	own->unread = (struct span){state->next_in, state->avail_in};
	own->is_whole = state->block_state == ISAL_BLOCK_FINISH;
	return (int)(capacity - state->avail_out);
}

static void charge(struct decompressor *own, size_t size)
{
	budget_refund(own->budget, own->charged);
	budget_charge(own->budget, own->charged = size);
}

static int step_zstd(struct decompressor *own, void *bytes, size_t capacity, struct error *err)
{
	ZSTD_inBuffer in = {own->unread.data, own->unread.size};
	ZSTD_outBuffer out = {bytes, capacity};
	size_t rc = ZSTD_decompressStream(own->zstd, &out, &in);

	charge(own, ZSTD_sizeof_DCtx(own->zstd));
	if (ZSTD_getErrorCode(rc) == ZSTD_error_frameParameter_windowTooLarge)
		return error_set(err, -E2BIG, "%s needs a zstd window of more than %zu MiB%s",
				 own->name, ((size_t)1 << own->window_log) / MIB,
				 own->window_log < WINDOW_LOG_MAX
					 ? ": raise the memory limit"
					 : ": pipe it through zstd -d --long=31");
	if (ZSTD_isError(rc))
		return error_set(err, -EBADMSG, "%s is damaged, or is zstd that cannot be read: %s",
				 own->name, ZSTD_getErrorName(rc));
	span_take(&own->unread, in.pos);
	own->is_whole = rc == 0;
	return (int)out.pos;
}

static int read_plain(struct byte_source *source, void *bytes, size_t capacity, struct error *err)
{
	struct decompressor *own = CONTAINER_OF(source, struct decompressor, source);
	struct byte_source *raw = &own->raw.source;

	if (!own->step)
		return raw->read(raw, bytes, capacity, err);
	for (;;) {
		if (own->unread.size > 0 || !own->is_whole) {
			int made = own->step(own, bytes, capacity, err);

			if (made != 0)
				return made;
		}
		if (own->unread.size > 0)
			continue;

		int got = raw->read(raw, own->packed, PACKED_SIZE, err);

		if (got == 0 && !own->is_whole)
			return error_set(err, -EBADMSG, "%s is cut short: its %s data has no end",
					 own->name, own->gzip ? "gzip" : "zstd");
		if (got <= 0)
			return got;
		own->unread = (struct span){own->packed, (size_t)got};
	}
}

/* A window can be larger than a load's whole grant, so it comes from the process's budget. */
static void start_zstd(struct decompressor *own, struct budget *budget)
{
	while (budget && budget->parent)
		budget = budget->parent;
	own->budget = budget;
	own->window_log = CLAMP(bit_width(budget_room(budget) / 4), WINDOW_LOG_MIN, WINDOW_LOG_MAX);
	own->zstd = ZSTD_createDCtx();
	ZSTD_DCtx_setParameter(own->zstd, ZSTD_d_windowLogMax, (int)own->window_log);
	own->step = step_zstd;
}

int decompress_open(struct byte_source *raw, const char *name, struct budget *budget,
		    struct byte_source **plain, struct error *err)
{
	struct decompressor *own = g_new(struct decompressor, 1);
	uint32_t magic = 0;

	*own = (struct decompressor){{read_plain}, .name = name, .packed = g_malloc(PACKED_SIZE)};
	own->unread.data = own->packed;
	*plain = &own->source;
	lookahead_init(&own->raw, raw);
	TRY(lookahead_fill(&own->raw, sizeof(magic), err));
	memcpy(&magic, own->raw.start.data, own->raw.start.size);
	if ((uint16_t)magic == GZIP_MAGIC) {
		own->gzip = g_new(struct inflate_state, 1);
		isal_inflate_init(own->gzip);
		isal_gzip_header_init(&own->header);
		own->step = step_gzip;
	} else if (magic == ZSTD_MAGICNUMBER ||
		   (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
		start_zstd(own, budget);
	}
	return 0;
}

void decompress_close(struct byte_source *plain)
{
	if (!plain)
		return;

	struct decompressor *own = CONTAINER_OF(plain, struct decompressor, source);

	charge(own, 0);
	ZSTD_freeDCtx(own->zstd);
	g_free(own->gzip);
	g_free(own->packed);
	lookahead_free(&own->raw);
	g_free(own);
}
