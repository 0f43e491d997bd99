/* Templates, which give the layout of NetFlow and IPFIX records, and the rows that records make. */
#pragma once

#include "weir/storage/capture/netflow.h"
#include "weir/storage/types/builder.h"

enum netflow_version {
	NETFLOW_V5 = 5,
	NETFLOW_V9 = 9,
	NETFLOW_IPFIX = 10,
};

/* What a datagram's header tells its records. */
struct export_header {
	struct udp_sender sender;
	uint8_t version;
	uint32_t domain;
	uint32_t sequence;
	uint32_t uptime_ms;
	uint32_t sampling_interval; /* 0 if it does not say */
	int64_t time_us;	    /* since 1970 */
};

struct template_field {
	uint16_t size;
	const struct element *element; /* NULL if it is passed over */
};

/* Freed with g_free(). */
struct record_template {
	bool is_options;
	size_t least_size; /* of a record; more than 0 */
	size_t field_count;
	struct template_field fields[];
};

/* Takes `count` field specifiers, of which the first `scope_count` are an options template's scope.
 * Returns NULL if they are cut short, or describe no bytes. */
struct record_template *template_take(struct span *bytes, enum netflow_version version,
				      size_t count, size_t scope_count);
struct record_template *template_of_v5(void);

enum record_kind {
	RECORD_FLOW,
	RECORD_OTHER,
	RECORD_CUT,
	RECORD_OUT_OF_RANGE,
};

/* Takes a record, and if it is a flow, sets the builder's next row but does not end it. `boot_ms`
 * is when the exporter started, or 0; records that say so set it. */
enum record_kind template_take_record(const struct record_template *layout, struct span *bytes,
				      const struct export_header *header, uint64_t *boot_ms,
				      struct batch_builder *builder);
