/* The wire format of frames, and their protection. */
#include "dataplane/stream/frame.h"

#include <intel-ipsec-mb.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <pthread.h>
#include <stdlib.h>

#include "dataplane/stream/digest.h"
#include "weir/storage/base/memory.h"

#define FRAME_MAGIC 'W'
#define HEADER_SIZE sizeof(struct frame_header)

struct frame_key {
	struct gcm_key_data schedule;
};

/* The two ends share a key, so the direction is part of the nonce. */
struct __attribute__((packed)) nonce {
	uint32_t from_receiver;
	uint64_t sequence;
};

/* Only its table of the routines that suit this CPU is used, which threads may share. */
static IMB_MGR *ciphers;

static void choose_ciphers(void)
{
	ciphers = imb_set_pointers_mb_mgr(memory_zalloc(NULL, imb_get_mb_mgr_size()), 0, 1);
	init_mb_mgr_auto(ciphers, NULL);
}

struct stage_id stage_id_random(void)
{
	struct stage_id id;

	arc4random_buf(&id, sizeof(id));
	return id;
}

struct frame_key *frame_key_derive(struct span secret, const struct stage_id *id, unsigned stream)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const struct {
		char label[16];
		struct stage_id id;
		uint32_t stream;
	} input = {"weir frame key", *id, stream};
	uint8_t bytes[32];

	if (secret.size == 0)
		return NULL;
	pthread_once(&once, choose_ciphers);

	struct frame_key *key = memory_alloc(NULL, sizeof(*key));

	/* It fails only when memory does. */
	if (!HMAC(EVP_sha256(), secret.data, (int)secret.size, (const uint8_t *)&input,
		  sizeof(input), bytes, NULL))
		abort();
	IMB_AES256_GCM_PRE(ciphers, bytes, &key->schedule);
	explicit_bzero(bytes, sizeof(bytes));
	return key;
}

void frame_key_free(struct frame_key *key)
{
	if (key)
		explicit_bzero(key, sizeof(*key));
	memory_free(NULL, key);
}

static struct nonce nonce_of(const struct frame_header *header)
{
	return (struct nonce){header->kind == FRAME_GRANT, header->sequence};
}

static void checksum(const uint8_t *bytes, size_t size, uint8_t *trailer)
{
	XXH128_hash_t sum = XXH3_128bits(bytes, size);

	memcpy(trailer, &sum, FRAME_TRAILER_SIZE);
}

size_t frame_write(uint8_t *out, struct frame_header header, struct span body,
		   const struct frame_key *key)
{
	uint8_t *trailer = out + HEADER_SIZE + body.size;

	header.magic = FRAME_MAGIC;
	header.version = FRAME_VERSION;
	header.encrypted = key != NULL;
	header.size = (uint16_t)(FRAME_OVERHEAD + body.size);
	memcpy(out, &header, HEADER_SIZE);
	if (key) {
		struct nonce nonce = nonce_of(&header);
		struct gcm_context_data context;

		IMB_AES256_GCM_ENC(ciphers, &key->schedule, &context, out + HEADER_SIZE, body.data,
				   body.size, (uint8_t *)&nonce, out, HEADER_SIZE, trailer,
				   FRAME_TRAILER_SIZE);
	} else {
		if (body.size)
			memcpy(out + HEADER_SIZE, body.data, body.size);
		checksum(out, HEADER_SIZE + body.size, trailer);
	}
	return header.size;
}

bool frame_next(struct span *datagram, struct frame *frame)
{
	const struct frame_header *header = &frame->header;

	if (datagram->size < FRAME_OVERHEAD)
		return false;
	memcpy(&frame->header, datagram->data, HEADER_SIZE);
	if (header->magic != FRAME_MAGIC || header->version != FRAME_VERSION ||
	    header->kind >= FRAME_KIND_COUNT || header->size < FRAME_OVERHEAD ||
	    header->size > datagram->size || header->stream >= STREAMS_MAX ||
	    header->offset > INT64_MAX)
		return false;
	frame->bytes = (struct span){datagram->data, header->size};
	datagram->data = (const uint8_t *)datagram->data + header->size;
	datagram->size -= header->size;
	return true;
}

bool frame_open(struct frame *frame, const struct frame_key *key, uint8_t *scratch)
{
	const uint8_t *bytes = frame->bytes.data;
	size_t size = frame->bytes.size - FRAME_OVERHEAD;
	uint8_t trailer[FRAME_TRAILER_SIZE];

	if (frame->header.encrypted != (key != NULL))
		return false;
	if (key) {
		struct nonce nonce = nonce_of(&frame->header);
		struct gcm_context_data context;

		IMB_AES256_GCM_DEC(ciphers, &key->schedule, &context, scratch, bytes + HEADER_SIZE,
				   size, (uint8_t *)&nonce, bytes, HEADER_SIZE, trailer,
				   sizeof(trailer));
	} else {
		checksum(bytes, HEADER_SIZE + size, trailer);
	}
	frame->body = (struct span){key ? scratch : bytes + HEADER_SIZE, size};
	return CRYPTO_memcmp(trailer, bytes + HEADER_SIZE + size, sizeof(trailer)) == 0;
}

struct span grant_body(const struct grant *grant)
{
	return (struct span){grant, offsetof(struct grant, ranges) +
					    grant->range_count * sizeof(grant->ranges[0])};
}

bool grant_read(struct span body, struct grant *grant)
{
	if (body.size < offsetof(struct grant, ranges) || body.size > sizeof(*grant))
		return false;
	memcpy(grant, body.data, body.size);
	return grant_body(grant).size == body.size && grant->frame_size >= FRAME_SIZE_MIN;
}
