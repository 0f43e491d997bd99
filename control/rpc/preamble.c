/* The preamble of a stage's first stream: a fixed header, then the plan. */
#include "weir/control/rpc/preamble.h"

#define PREAMBLE_VERSION 1
#define PLAN_SIZE_MAX (128 * MIB)

struct header {
	uint32_t version;
	uint32_t stage_index;
	uint32_t stream_count;
	uint32_t plan_size;
	struct stage_id query;
};

void preamble_encode(const struct preamble *preamble, struct buffer *bytes)
{
	struct header header = {PREAMBLE_VERSION, preamble->stage_index, preamble->stream_count,
				(uint32_t)preamble->plan.size, preamble->query};

	buffer_append(bytes, &header, sizeof(header));
	buffer_append(bytes, preamble->plan.data, preamble->plan.size);
}

int preamble_decode(struct span bytes, struct preamble *preamble, struct error *err)
{
	struct header header;

	if (bytes.size < sizeof(header))
		return 0;
	memcpy(&header, bytes.data, sizeof(header));
	if (header.version != PREAMBLE_VERSION)
		return error_set(err, -ENOTSUP,
				 "the streams have version %u, and this program reads version %u",
				 header.version, PREAMBLE_VERSION);
	if (!header.stream_count || header.stream_count > STREAMS_MAX ||
	    header.plan_size > PLAN_SIZE_MAX)
		return error_set(err, -EBADMSG, "the stage's preamble is damaged");
	if (bytes.size - sizeof(header) < header.plan_size)
		return 0;
	*preamble =
		(struct preamble){header.query,
				  header.stage_index,
				  header.stream_count,
				  {(const uint8_t *)bytes.data + sizeof(header), header.plan_size}};
	return (int)(sizeof(header) + header.plan_size);
}

static struct preamble_filter *filter_of(struct stream_consumer *consumer)
{
	return CONTAINER_OF(consumer, struct preamble_filter, consumer);
}

static int check_stream(const struct preamble_filter *filter, unsigned stream, struct error *err)
{
	if (stream >= filter->stream_count)
		return error_set(err, -EBADMSG, "a stage of %u streams has no stream %u",
				 filter->stream_count, stream);
	return 0;
}

static int feed(struct stream_consumer *consumer, unsigned stream, const void *bytes, size_t size,
		struct error *err)
{
	struct preamble_filter *filter = filter_of(consumer);
	size_t skipped = 0;

	TRY(check_stream(filter, stream, err));
	if (stream == 0) {
		skipped = MIN(size, filter->left);
		filter->left -= skipped;
	}
	if (skipped == size)
		return 0;
	return filter->inner->feed(filter->inner, stream, (const uint8_t *)bytes + skipped,
				   size - skipped, err);
}

static int end(struct stream_consumer *consumer, unsigned stream, struct error *err)
{
	struct preamble_filter *filter = filter_of(consumer);

	TRY(check_stream(filter, stream, err));
	if (stream == 0 && filter->left)
		return error_set(err, -EBADMSG, "the first stream ends within its preamble");
	return filter->inner->end(filter->inner, stream, err);
}

static size_t room(struct stream_consumer *consumer, unsigned stream)
{
	struct stream_consumer *inner = filter_of(consumer)->inner;

	return inner->room(inner, stream);
}

static int step(struct stream_consumer *consumer, unsigned shard, struct error *err)
{
	struct stream_consumer *inner = filter_of(consumer)->inner;

	return inner->step(inner, shard, err);
}

struct preamble_filter preamble_filter(const struct preamble *preamble,
				       struct stream_consumer *inner)
{
	return (struct preamble_filter){{feed, end, room, step},
					inner,
					preamble->stream_count,
					sizeof(struct header) + preamble->plan.size};
}
