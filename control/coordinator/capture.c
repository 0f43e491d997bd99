#include "control/coordinator/capture.h"

#include <glib.h>

#include "weir/storage/io/spill.h"

#define ROW_BYTES (192 * KIB)

struct capture {
	struct stream_writer writer;
	struct spill *spill;
	struct buffer tail;    /* the bytes that are not yet in spill */
	struct buffer extents; /* one for each row */
	size_t rows_given;
	struct arena arena;
	datum value;
	struct vector vector;
};

static int flush(struct capture *capture, struct error *err)
{
	struct span part = {capture->tail.data, capture->tail.size};
	struct spill_extent extent;

	TRY(spill_write(capture->spill, &part, 1, &extent, err));
	buffer_append(&capture->extents, &extent, sizeof(extent));
	capture->tail.size = 0;
	return 0;
}

static int write_bytes(struct stream_writer *writer, const void *bytes, size_t size,
		       struct error *err)
{
	struct capture *capture = CONTAINER_OF(writer, struct capture, writer);

	for (size_t done = 0, part; done < size; done += part) {
		part = MIN(size - done, ROW_BYTES - capture->tail.size);
		buffer_append(&capture->tail, (const uint8_t *)bytes + done, part);
		if (capture->tail.size == ROW_BYTES)
			TRY(flush(capture, err));
	}
	return 0;
}

struct capture *capture_create(struct job *job)
{
	struct capture *capture = g_new(struct capture, 1);

	*capture = (struct capture){.writer = {.write = write_bytes},
				    .spill = spill_create(job),
				    .tail = {.budget = &job->budget},
				    .extents = {.budget = &job->budget},
				    .arena = {.budget = &job->budget},
				    .vector = {.type = TYPE_TEXT, .values = &capture->value}};
	return capture;
}

void capture_destroy(struct capture *capture)
{
	spill_destroy(capture->spill);
	buffer_free(&capture->tail);
	buffer_free(&capture->extents);
	arena_free(&capture->arena);
	g_free(capture);
}

struct stream_writer *capture_writer(struct capture *capture)
{
	return &capture->writer;
}

int capture_next(struct capture *capture, struct batch *batch, struct error *err)
{
	if (capture->tail.size > 0)
		TRY(flush(capture, err));
	if (capture->rows_given == capture->extents.size / sizeof(struct spill_extent))
		return EXECUTION_DONE;

	const struct spill_extent *extent =
		(const struct spill_extent *)capture->extents.data + capture->rows_given++;
	uint8_t *bytes = buffer_reserve(&capture->tail, extent->size);

	TRY(spill_read(capture->spill, extent, bytes, err));

	g_autofree char *text = g_base64_encode(bytes, extent->size);

	arena_reset(&capture->arena);
	capture->value = datum_from_text(&capture->arena, text, strlen(text));
	*batch = (struct batch){.rows = 1, .column_count = 1, .columns = &capture->vector};
	return EXECUTION_ROWS;
}
