#include "weir/storage/io/source.h"

static int read_on(struct byte_source *source, void *bytes, size_t capacity, struct error *err)
{
	struct lookahead *lookahead = CONTAINER_OF(source, struct lookahead, source);
	size_t size = MIN(capacity, lookahead->start.size - lookahead->given);

	if (size == 0)
		return lookahead->ended
			       ? 0
			       : lookahead->from->read(lookahead->from, bytes, capacity, err);
	memcpy(bytes, lookahead->start.data + lookahead->given, size);
	lookahead->given += size;
	return (int)size;
}

void lookahead_init(struct lookahead *lookahead, struct byte_source *from)
{
	*lookahead = (struct lookahead){{read_on}, from};
}

int lookahead_fill(struct lookahead *lookahead, size_t size, struct error *err)
{
	struct buffer *start = &lookahead->start;

	while (start->size < size && !lookahead->ended) {
		size_t wanted = size - start->size;
		int got = lookahead->from->read(lookahead->from, buffer_reserve(start, wanted),
						wanted, err);

		TRY(got);
		start->size += (size_t)got;
		lookahead->ended = got == 0;
	}
	return 0;
}

void lookahead_free(struct lookahead *lookahead)
{
	buffer_free(&lookahead->start);
}
