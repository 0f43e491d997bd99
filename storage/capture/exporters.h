/* What is remembered of each exporter and domain. The least recently heard are forgotten first. */
#pragma once

#include <glib.h>

#include "storage/capture/template.h"

/* It has no padding. */
struct exporter_key {
	struct udp_sender sender;
	uint8_t version;
	uint32_t domain;
};

struct exporter {
	struct exporter_key key;
	GHashTable *templates; /* by id */
	uint64_t boot_ms;
	bool knows_sequence;
	uint32_t last_sequence;
	uint32_t next_sequence;
	uint64_t missed;
	size_t size;
	GList recency;
};

struct exporters {
	GHashTable *by_key;
	GQueue by_recency;
	size_t size;
};

void exporters_init(struct exporters *exporters);
void exporters_free(struct exporters *exporters);

/* NULL if there is none. */
const struct record_template *exporter_template(const struct exporter *exporter, unsigned id);

/* Finds or adds the header's exporter, which lives until the next call. */
struct exporter *exporters_hear(struct exporters *exporters, const struct export_header *header);
/* Takes the template, in place of any with that id. With NULL, it only forgets. */
void exporters_define(struct exporters *exporters, struct exporter *exporter, unsigned id,
		      struct record_template *layout);

/* Follows the sequence numbers, given how many the datagram used up, or -1 if that is not known.
 * Returns the change in the number missed, which falls when a datagram was only late. */
int64_t exporter_follow(struct exporter *exporter, uint32_t sequence, int64_t used);
