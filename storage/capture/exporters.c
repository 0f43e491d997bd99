#include "storage/capture/exporters.h"

#define EXPORTERS_SIZE_MAX (32 * MIB)
/* With its table. */
#define EXPORTER_SIZE 512
/* A sequence number that is further from the expected one than these shows a restart. */
#define SEQUENCE_GAP_MAX (1 << 24)
#define SEQUENCE_LATENESS_MAX 4096

static guint hash_key(const void *key)
{
	guint hash = 0;

	for (size_t i = 0; i < sizeof(struct exporter_key); i++)
		hash = hash * 257 + ((const uint8_t *)key)[i];
	return hash;
}

static gboolean keys_equal(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct exporter_key)) == 0;
}

static void free_exporter(void *exporter)
{
	g_hash_table_unref(((struct exporter *)exporter)->templates);
	g_free(exporter);
}

void exporters_init(struct exporters *exporters)
{
	*exporters = (struct exporters){
		g_hash_table_new_full(hash_key, keys_equal, NULL, free_exporter)};
}

void exporters_free(struct exporters *exporters)
{
	g_hash_table_unref(exporters->by_key);
}

static struct exporter_key key_of(const struct export_header *header)
{
	_Static_assert(sizeof(struct exporter_key) == sizeof(struct udp_sender) + 5, "no padding");
	return (struct exporter_key){header->sender, header->version, header->domain};
}

struct exporter *exporters_hear(struct exporters *exporters, const struct export_header *header)
{
	struct exporter_key key = key_of(header);
	struct exporter *exporter;

	while (exporters->size > EXPORTERS_SIZE_MAX) {
		exporter = g_queue_pop_head_link(&exporters->by_recency)->data;
		exporters->size -= exporter->size;
		g_hash_table_remove(exporters->by_key, &exporter->key);
	}
	exporter = g_hash_table_lookup(exporters->by_key, &key);
	if (exporter) {
		g_queue_unlink(&exporters->by_recency, &exporter->recency);
	} else {
		exporter = g_new(struct exporter, 1);
		*exporter = (struct exporter){key, g_hash_table_new_full(NULL, NULL, NULL, g_free),
					      .size = EXPORTER_SIZE, .recency = {exporter}};
		exporters->size += exporter->size;
		g_hash_table_insert(exporters->by_key, &exporter->key, exporter);
	}
	g_queue_push_tail_link(&exporters->by_recency, &exporter->recency);
	return exporter;
}

static void *id_key(unsigned id)
{
	return GUINT_TO_POINTER(id); // NOLINT(performance-no-int-to-ptr)
}

const struct record_template *exporter_template(const struct exporter *exporter, unsigned id)
{
	return g_hash_table_lookup(exporter->templates, id_key(id));
}

static size_t footprint(const struct record_template *layout)
{
	return layout ? 2 * sizeof(*layout) + layout->field_count * sizeof(*layout->fields) : 0;
}

void exporters_define(struct exporters *exporters, struct exporter *exporter, unsigned id,
		      struct record_template *layout)
{
	size_t growth = footprint(layout) - footprint(exporter_template(exporter, id));

	exporter->size += growth;
	exporters->size += growth;
	g_hash_table_insert(exporter->templates, id_key(id), layout);
}

int64_t exporter_follow(struct exporter *exporter, uint32_t sequence, int64_t used)
{
	int64_t gap = exporter->knows_sequence ? (int32_t)(sequence - exporter->next_sequence) : 0;

	if (gap < 0 && gap >= -SEQUENCE_LATENESS_MAX && used >= 0 && used <= -gap &&
	    exporter->missed >= (uint64_t)MAX(used, 1)) {
		exporter->missed -= (uint64_t)used;
		return -used;
	}

	/* softflowd's number counts the datagram's own flows too, though not an options record. */
	int64_t excess = used - (int32_t)(sequence - exporter->last_sequence);

	if (gap < 0 || gap > SEQUENCE_GAP_MAX || excess == 0 || excess == 1)
		gap = 0;
	exporter->missed += (uint64_t)gap;
	exporter->knows_sequence = used >= 0;
	exporter->last_sequence = sequence;
	exporter->next_sequence = sequence + (uint32_t)used;
	return gap;
}
