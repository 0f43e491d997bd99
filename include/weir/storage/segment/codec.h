/* Batches as bytes, for spools, for rows on the wire and for loads over a connection. The bytes
 * hold no types, checksum or version: the format that carries them does. */
#pragma once

#include "weir/storage/types/batch.h"

/* Changes whenever the bytes do. */
#define BATCH_CODEC_VERSION 1

/* An encoded batch starts with its whole size, in this many bytes. */
#define BATCH_PREFIX_SIZE 4

static inline size_t batch_encoded_size(const void *prefix)
{
	uint32_t size;

	memcpy(&size, prefix, sizeof(size));
	return size;
}

/* Appends the batch, whose distinct blobs must take under 2 GiB. Any thread may call this. */
void batch_encode(const struct batch *batch, struct buffer *bytes);

/* One thread at a time uses a decoder. */
struct batch_decoder;

struct batch_decoder *batch_decoder_create(struct budget *budget, const enum type *types,
					   size_t column_count);
void batch_decoder_destroy(struct batch_decoder *decoder);

/* Reads exactly one batch from untrusted bytes, which are borrowed for the call and need no
 * alignment or slack. The batch lives until the next call. Fails with -EBADMSG. */
WEIR_MUST_CHECK int batch_decode(struct batch_decoder *decoder, struct span bytes,
				 struct batch *batch, struct error *err);
/* Decoding shows that every blob is whole. This also shows that every value is one of its type,
 * which is worth its cost for bytes that Weir's own processes did not checksum. */
WEIR_MUST_CHECK int batch_validate(const struct batch *batch, struct error *err);
