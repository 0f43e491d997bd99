#include "weir/storage/io/source.h"

/* The buffer grows as the bytes come, since the size may be a stranger's claim. */
#define READ_SIZE_MAX MIB

int source_fill(struct byte_source *source, struct buffer *bytes, size_t size, struct error *err)
{
	while (bytes->size < size) {
		size_t wanted = MIN(size - bytes->size, READ_SIZE_MAX);
		int got = source->read(source, buffer_reserve(bytes, wanted), wanted, err);

		if (got <= 0)
			return got < 0 ? got : 1;
		bytes->size += (size_t)got;
	}
	return 0;
}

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
	int ended =
		lookahead->ended ? 1 : source_fill(lookahead->from, &lookahead->start, size, err);

	TRY(ended);
	lookahead->ended = ended;
	return 0;
}

void lookahead_free(struct lookahead *lookahead)
{
	buffer_free(&lookahead->start);
}
