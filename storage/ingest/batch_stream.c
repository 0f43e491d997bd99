/* A stream is a magic word and a version, the columns that the sender believes the table has, the
 * batches, a size of zero, and the contents that the rows came from. The client has done the
 * parsing, so one thread keeps up with it. */
#include "storage/ingest/batch_stream.h"

#include "weir/storage/base/fields.h"
#include "weir/storage/segment/codec.h"
#include "weir/storage/types/value.h"

#define MAGIC "WEIRCOPY"
/* It rises with the batches' version, and with the layout of a content. */
#define STREAM_VERSION (BATCH_CODEC_VERSION + 1)
#define VERSIONED_SIZE (sizeof(MAGIC) - 1 + 4)
#define COUNT_SIZE 4
/* More than the longest row can take, with the batch that it ends. */
#define BATCH_SIZE_MAX (4 * INGEST_ROW_SIZE_MAX)

struct stream {
	struct job *job;
	struct byte_source *source;
	const struct ingest_target *target;
	struct buffer bytes;
	struct buffer opening;
	struct batch_decoder *decoder;
	struct arena arena;
};

void copy_weir_begin(const struct table_column *columns, size_t count, struct buffer *bytes)
{
	buffer_append(bytes, MAGIC, strlen(MAGIC));
	field_put(bytes, STREAM_VERSION, 4);
	field_put(bytes, count, 2);
	for (size_t i = 0; i < count; i++) {
		field_put(bytes, columns[i].type, 1);
		buffer_append(bytes, columns[i].name, strlen(columns[i].name) + 1);
	}
}

void copy_weir_end(const struct buffer *contents, struct buffer *bytes)
{
	field_put(bytes, 0, BATCH_PREFIX_SIZE);
	field_put(bytes, contents_count(contents), COUNT_SIZE);
	buffer_append(bytes, contents->data, contents->size);
}

static int need(struct stream *stream, size_t size, struct error *err)
{
	int ended = source_fill(stream->source, &stream->bytes, size, err);

	return ended <= 0 ? ended : error_sql(err, "22P04", "the COPY data is cut short");
}

static bool opens_as_expected(const struct stream *stream)
{
	return memcmp(stream->bytes.data, stream->opening.data, stream->bytes.size) == 0;
}

static int read_opening(struct stream *stream, struct error *err)
{
	copy_weir_begin(stream->target->columns, stream->target->column_count, &stream->opening);
	TRY(need(stream, VERSIONED_SIZE, err));
	if (!opens_as_expected(stream))
		return error_sql(err, SQLSTATE_UNSUPPORTED,
				 "the COPY data is not in version %d of the weir format: use the "
				 "same Weir on both ends",
				 STREAM_VERSION);

	int ended = source_fill(stream->source, &stream->bytes, stream->opening.size, err);

	TRY(ended);
	if (ended || !opens_as_expected(stream))
		return error_sql(err, "22P04", "the COPY data's columns are not those of \"%s\"",
				 stream->target->name);
	return 0;
}

/* The sender has applied the table's rules, but is not trusted to have. */
static int check_rules(struct stream *stream, const struct table_column *column,
		       const struct vector *vector, size_t rows, struct error *err)
{
	if (column->not_null && vector->nulls && memchr(vector->nulls, 1, rows))
		return error_sql(err, "23502", "the COPY data has a null in column \"%s\"",
				 column->name);
	for (size_t row = 0; column->modifier != TYPE_NO_MODIFIER && row < rows; row++) {
		datum value = vector->values[row];

		if (vector_is_null(vector, row))
			continue;
		arena_reset(&stream->arena);
		TRY(value_apply_modifier(column->type, column->modifier, false, &stream->arena,
					 &value, err));
		if (!value_identical(column->type, value, vector->values[row]))
			return error_sql(
				err, "22P04",
				"the COPY data has a value that does not fit column \"%s\"",
				column->name);
	}
	return 0;
}

static int read_batch(struct stream *stream, size_t size, uint64_t *rows, struct error *err)
{
	const struct ingest_target *target = stream->target;
	struct batch batch;

	if (size > BATCH_SIZE_MAX)
		return error_set(err, -E2BIG, "a batch of COPY data is over %zu MiB",
				 BATCH_SIZE_MAX / MIB);
	TRY(need(stream, size, err));
	TRY(job_check(stream->job, err));
	TRY(batch_decode(stream->decoder, (struct span){stream->bytes.data, size}, &batch, err));
	TRY(batch_validate(&batch, err));
	for (size_t i = 0; i < batch.column_count; i++)
		TRY(check_rules(stream, &target->columns[i], &batch.columns[i], batch.rows, err));
	*rows += batch.rows;
	return batch.rows ? target->sink->push(target->sink, 0, &batch, err) : 0;
}

static int read_contents(struct stream *stream, struct error *err)
{
	stream->bytes.size = 0;
	TRY(need(stream, COUNT_SIZE, err));
	for (uint64_t count =
		     field_get(&(struct field_reader){stream->bytes.data, COUNT_SIZE}, COUNT_SIZE);
	     count > 0; count--) {
		stream->bytes.size = 0;
		TRY(need(stream, sizeof(struct content), err));
		TRY(job_check(stream->job, err));

		struct content *sent = (void *)stream->bytes.data;

		sent->fingerprint.head[DIGEST_SIZE - 1] = sent->fingerprint.whole[DIGEST_SIZE - 1] =
			'\0';
		sent->source[sizeof(sent->source) - 1] = '\0';
		sent->follows[DIGEST_SIZE - 1] = '\0';

		struct content *content =
			contents_add(stream->target->contents, sent->fingerprint.head,
				     sent->fingerprint.whole, sent->source);

		content_set_growth(content, sent->fingerprint.size, sent->follows);
		content->is_forced = stream->bytes.data[offsetof(struct content, is_forced)];
	}
	return 0;
}

static int read_stream(struct stream *stream, uint64_t *rows, struct error *err)
{
	TRY(read_opening(stream, err));
	for (*rows = 0;;) {
		stream->bytes.size = 0;
		TRY(need(stream, BATCH_PREFIX_SIZE, err));

		size_t size = batch_encoded_size(stream->bytes.data);

		if (size == 0)
			break;
		TRY(read_batch(stream, size, rows, err));
	}
	TRY(read_contents(stream, err));

	int ended = source_fill(stream->source, &stream->bytes, stream->bytes.size + 1, err);

	return ended ? MIN(ended, 0) : error_sql(err, "22P04", "COPY data follows its ending");
}

int batch_stream_read(struct job *job, struct byte_source *source,
		      const struct ingest_target *target, uint64_t *rows, struct error *err)
{
	struct stream stream = {job, source, target, .bytes.budget = &job->budget,
				.arena.budget = &job->budget};
	enum type *types = ARENA_NEW(&stream.arena, enum type, target->column_count);

	for (size_t i = 0; i < target->column_count; i++)
		types[i] = target->columns[i].type;
	stream.decoder = batch_decoder_create(&job->budget, types, target->column_count);

	int rc = read_stream(&stream, rows, err);

	batch_decoder_destroy(stream.decoder);
	buffer_free(&stream.bytes);
	buffer_free(&stream.opening);
	arena_free(&stream.arena);
	return rc;
}
