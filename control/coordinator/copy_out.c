/* COPY TO STDOUT: rows in PostgreSQL's text and CSV formats. */
#include "control/coordinator/copy_batches.h"

struct copy_out {
	struct row_sink sink;
	struct copy_channel *channel;
	const struct copy_options *options;
	const bool *force_quote;
	const struct zone *zone;
	size_t column_count;
	struct span null;
	bool special[256]; /* the bytes that a field cannot hold as they are */
	struct buffer row;
	struct buffer field;
};

static void append_byte(struct buffer *buffer, uint8_t byte)
{
	*(uint8_t *)buffer_extend(buffer, 1) = byte;
}

static const char controls[] = "\b\f\n\r\t\v";

static void escape(struct copy_out *out, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		const char *control = memchr(controls, bytes[i], sizeof(controls) - 1);

		if (out->special[bytes[i]])
			append_byte(&out->row, '\\');
		append_byte(&out->row, control ? "bfnrtv"[control - controls] : bytes[i]);
	}
}

static void quote(struct copy_out *out, const uint8_t *bytes, size_t size)
{
	const struct copy_options *options = out->options;

	append_byte(&out->row, options->quote);
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == (uint8_t)options->quote || bytes[i] == (uint8_t)options->escape)
			append_byte(&out->row, options->escape);
		append_byte(&out->row, bytes[i]);
	}
	append_byte(&out->row, options->quote);
}

static bool is_exactly(const uint8_t *bytes, size_t size, struct span text)
{
	return size == text.size && memcmp(bytes, text.data, size) == 0;
}

/* Escapes or quotes the row's bytes from `start` on, if they need it. */
static void protect(struct copy_out *out, size_t start, bool forced)
{
	const uint8_t *bytes = out->row.data + start;
	size_t size = out->row.size - start;
	bool is_csv = out->options->format == COPY_CSV;
	bool needed = forced;

	for (size_t i = 0; i < size; i++)
		needed |= out->special[bytes[i]];
	/* Unquoted, these would read back as NULL and as the end of the data. */
	if (is_csv)
		needed |= is_exactly(bytes, size, out->null) ||
			  (out->column_count == 1 &&
			   is_exactly(bytes, size, (struct span){"\\.", 2}));
	if (!needed)
		return;
	out->field.size = 0;
	buffer_append(&out->field, bytes, size);
	out->row.size = start;
	(is_csv ? quote : escape)(out, out->field.data, size);
}

/* Returns where the field starts. */
static size_t begin_field(struct copy_out *out, size_t column)
{
	if (column > 0)
		append_byte(&out->row, out->options->delimiter);
	return out->row.size;
}

static int send_row(struct copy_out *out, struct error *err)
{
	append_byte(&out->row, '\n');

	struct span row = {out->row.data, out->row.size};

	out->row.size = 0;
	return out->channel->write(out->channel, row, err);
}

static int send_header(struct copy_out *out, const struct column *columns, struct error *err)
{
	for (size_t i = 0; i < out->column_count; i++) {
		size_t start = begin_field(out, i);

		buffer_append(&out->row, columns[i].name, strlen(columns[i].name));
		protect(out, start, false);
	}
	return send_row(out, err);
}

static int send_batch(struct row_sink *sink, unsigned worker, const struct batch *batch,
		      struct error *err)
{
	struct copy_out *out = CONTAINER_OF(sink, struct copy_out, sink);

	(void)worker;
	for (size_t row = 0; row < batch->rows; row++) {
		for (size_t i = 0; i < out->column_count; i++) {
			const struct vector *vector = &batch->columns[i];
			size_t start = begin_field(out, i);

			if (vector_is_null(vector, row)) {
				buffer_append(&out->row, out->null.data, out->null.size);
				continue;
			}
			value_format(vector->type, vector->values[row], out->zone, &out->row);
			protect(out, start, out->force_quote && out->force_quote[i]);
		}
		TRY(send_row(out, err));
	}
	return 0;
}

static void mark_special_bytes(struct copy_out *out)
{
	bool is_csv = out->options->format == COPY_CSV;

	for (const char *byte = is_csv ? "\n\r" : controls; *byte; byte++)
		out->special[(uint8_t)*byte] = true;
	out->special[(uint8_t)(is_csv ? out->options->quote : '\\')] = true;
	out->special[(uint8_t)out->options->delimiter] = true;
}

static int copy_text_out(struct run *run, const struct sql_command *command, struct error *err)
{
	struct copy_out out = {.sink = {send_batch},
			       .channel = run->channel,
			       .options = &command->copy,
			       .force_quote = command->force_quote,
			       .zone = session_zone(run->session),
			       .column_count = run->shape->column_count,
			       .null = {command->copy.null, strlen(command->copy.null)},
			       .row = {.budget = &run->query->job.budget},
			       .field = {.budget = &run->query->job.budget}};
	int rc = 0;

	TRY(run_start_query(run, err));
	mark_special_bytes(&out);
	buffer_grow(&out.row, 0);
	if (command->copy.header != COPY_HEADER_NONE)
		rc = send_header(&out, run->shape->columns, err);
	if (rc >= 0)
		rc = run_drain(run, &out.sink, err);
	buffer_free(&out.row);
	buffer_free(&out.field);
	return rc;
}

int run_copy_to(struct run *run, const struct sql_command *command, struct error *err)
{
	run->tag_counts_rows = true;
	return (command->copy.format == COPY_WEIR ? copy_batches_out : copy_text_out)(run, command,
										      err);
}
