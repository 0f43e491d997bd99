/* Decodes NetFlow v5, v9 and IPFIX datagrams into a row for each flow. It does no I/O, and its
 * memory is bounded whatever it is sent. One thread at a time uses a decoder. */
#pragma once

#include "weir/storage/capture/packet.h"
#include "weir/storage/types/batch.h"

/* The flow columns, and then the other elements that are kept. */
extern const struct column netflow_columns[];
extern const size_t netflow_column_count;

struct netflow_counts {
	uint64_t datagrams;
	uint64_t flows;
	uint64_t other_records; /* options, and records with no address or size */
	uint64_t undecodable;	/* datagrams and sets */
	/* By the gaps in sequence numbers, which v9 gives to datagrams and the others to records.
	 */
	uint64_t missed_records;
	uint64_t missed_datagrams;
};

struct netflow_output {
	struct row_sink *sink; /* is pushed to as worker 0 */
	/* Hears of bytes that cannot be decoded, which came in the datagram that was given `tag`.
	 * The cause is in `err`. Returns 0 to go on, or a negative errno. */
	int (*reject)(struct netflow_output *output, uint64_t tag, struct span bytes,
		      struct error *err);
};

/* Whether the datagram's version and lengths are those of an export. */
bool netflow_is_export(const struct datagram *datagram);
/* Whether its version alone is. */
bool netflow_has_version(const struct datagram *datagram);

struct netflow_decoder;

/* The output outlives the decoder. */
struct netflow_decoder *netflow_decoder_create(struct netflow_output *output);
void netflow_decoder_destroy(struct netflow_decoder *decoder);
const struct netflow_counts *netflow_counts(const struct netflow_decoder *decoder);

/* Tags never fall. Data that comes before its template is held for it. These fail only if the
 * output does. */
WEIR_MUST_CHECK int netflow_decode(struct netflow_decoder *decoder, const struct datagram *datagram,
				   uint64_t tag, struct error *err);
/* Rejects the data that is still held, and has a lower tag than this. */
WEIR_MUST_CHECK int netflow_give_up(struct netflow_decoder *decoder, uint64_t tag,
				    struct error *err);
/* Pushes the rows that do not yet fill a batch. */
WEIR_MUST_CHECK int netflow_flush(struct netflow_decoder *decoder, struct error *err);
