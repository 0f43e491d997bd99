#include "control/server/reply.h"

#include <glib.h>

#include "weir/control/server/server.h"

static void put_field(struct wire *wire, char code, const char *text)
{
	buffer_append(&wire->out, &code, 1);
	wire_put_string(wire, text);
}

void reply_report(struct wire *wire, const char *severity, const struct error *report)
{
	bool is_error = strcmp(severity, "ERROR") == 0 || strcmp(severity, "FATAL") == 0;
	/* It may quote the client's bytes. */
	g_autofree char *message = g_utf8_make_valid(report->message, -1);

	wire_begin(wire, is_error ? 'E' : 'N');
	put_field(wire, 'S', severity);
	put_field(wire, 'V', severity);
	put_field(wire, 'C', report->sqlstate);
	put_field(wire, 'M', message);
	if (is_error && report->position > 0)
		buffer_printf(&wire->out, "P%d%c", report->position, '\0');
	wire_put_string(wire, "");
	wire_end(wire);
}

void reply_setting(struct wire *wire, const char *name, const char *value)
{
	wire_begin(wire, 'S');
	wire_put_string(wire, name);
	wire_put_string(wire, value);
	wire_end(wire);
}

static void report_setting(void *wire, const char *name, const char *value)
{
	reply_setting(wire, name, value);
}

void reply_ready(struct wire *wire, struct session *session)
{
	char status = (char)session_transaction_status(session);

	session_report_settings(session, report_setting, wire);
	wire_begin(wire, 'Z');
	buffer_append(&wire->out, &status, 1);
	wire_end(wire);
	wire_flush(wire);
}

void reply_complete(struct wire *wire, const char *tag)
{
	wire_begin(wire, 'C');
	wire_put_string(wire, tag);
	wire_end(wire);
}

void reply_describe(struct wire *wire, const struct statement_shape *shape, const bool *binary)
{
	if (shape->result != RESULT_ROWS) {
		wire_put_empty(wire, 'n');
		return;
	}
	wire_begin(wire, 'T');
	wire_put_int16(wire, (uint16_t)shape->column_count);
	for (size_t i = 0; i < shape->column_count; i++) {
		const struct column *column = &shape->columns[i];

		wire_put_string(wire, column->name);
		wire_put_int32(wire, 0); /* of no table, */
		wire_put_int16(wire, 0); /* and no column of one */
		wire_put_int32(wire, type_oid(column->type));
		wire_put_int16(wire, (uint16_t)type_length(column->type));
		wire_put_int32(wire, (uint32_t)TYPE_NO_MODIFIER);
		wire_put_int16(wire, binary && binary[i]);
	}
	wire_end(wire);
}

static int check_row(struct wire *wire, struct error *err)
{
	size_t size = wire->out.size - wire->message_start;

	if (size <= SMALL_MESSAGE_SIZE)
		return 0;

	int rc = result_row_check(size, err) ?: budget_check(wire->out.budget, err);

	if (rc < 0)
		wire->out.size = wire->message_start - 1;
	return rc;
}

int reply_row(struct wire *wire, const struct batch *batch, size_t row, const bool *binary,
	      const struct zone *zone, struct error *err)
{
	wire_begin(wire, 'D');
	wire_put_int16(wire, (uint16_t)batch->column_count);
	for (size_t i = 0; i < batch->column_count; i++) {
		const struct vector *column = &batch->columns[i];
		size_t start = wire->out.size;

		wire_put_int32(wire, UINT32_MAX); /* NULL, unless it is patched */
		if (vector_is_null(column, row))
			continue;
		if (binary && binary[i])
			value_send(column->type, column->values[row], &wire->out);
		else
			value_format(column->type, column->values[row], zone, &wire->out);
		wire_patch_int32(wire, start,
				 (uint32_t)(wire->out.size - start - sizeof(uint32_t)));
		TRY(check_row(wire, err));
	}
	wire_end(wire);
	return 0;
}
