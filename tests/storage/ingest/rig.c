#include "tests/storage/ingest/rig.h"

#include "weir/storage/base/random.h"
#include "weir/storage/types/value.h"

static int give(struct byte_source *source, void *bytes, size_t capacity, struct error *err)
{
	struct span *unread = &CONTAINER_OF(source, struct rig, source)->unread;
	size_t size = MIN(MIN(capacity, unread->size),
			  1 + random_mix(unread->size) % (unread->size / 3 + 1));

	(void)err;
	memcpy(bytes, unread->data, size);
	*unread = (struct span){(const char *)unread->data + size, unread->size - size};
	return (int)size;
}

static int print(struct row_sink *sink, unsigned worker, const struct batch *batch,
		 struct error *err)
{
	struct rig *rig = CONTAINER_OF(sink, struct rig, sink);
	struct buffer text = {0};

	(void)worker, (void)err;
	for (size_t row = 0; row < batch->rows; row++) {
		for (size_t i = 0; i < batch->column_count; i++) {
			const struct vector *vector = &batch->columns[i];

			if (vector_is_null(vector, row))
				buffer_append(&text, "~", 1);
			else
				value_format(vector->type, vector->values[row], NULL, &text);
			buffer_append(&text, i + 1 < batch->column_count ? "|" : "\n", 1);
		}
	}
	pthread_mutex_lock(&rig->lock);
	g_string_append_len(rig->rows, (const char *)text.data, (gssize)text.size);
	pthread_mutex_unlock(&rig->lock);
	buffer_free(&text);
	return 0;
}

void rig_open(struct rig *rig, struct span input, const struct table_column *columns, size_t count)
{
	*rig = (struct rig){.source = {give},
			    input,
			    {"t", count, columns, &rig->sink},
			    {print},
			    PTHREAD_MUTEX_INITIALIZER,
			    g_string_new("")};
	job_init(&rig->job, NULL, 128 * MIB, 4, NULL);
}

void rig_close(struct rig *rig)
{
	assert_int_equal(rig->job.budget.used, 0);
	job_finish(&rig->job);
	g_string_free(rig->rows, true);
}

void rig_expect(const struct rig *rig, int rc, const char *expected)
{
	if (*expected != '!') {
		assert_ok(rc, &rig->err);
		assert_string_equal(rig->rows->str, expected);
	} else if (rc >= 0 || !strstr(rig->err.message, expected + 1)) {
		fail_msg("wanted the error \"%s\", but got: %s", expected + 1,
			 rc < 0 ? rig->err.message : rig->rows->str);
	}
}
