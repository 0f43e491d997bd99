#include "control/server/parameter.h"

#include "weir/storage/types/text.h"

#define OID_UNSPECIFIED 0
#define OID_UNKNOWN 705
/* Types that drivers declare and Weir has no columns of. */
#define OID_NAME 19
#define OID_BPCHAR 1042

static const uint32_t array_oids[TYPE_COUNT] = {
	[TYPE_BOOL] = 1000, [TYPE_INT2] = 1005,	     [TYPE_INT4] = 1007,
	[TYPE_INT8] = 1016, [TYPE_FLOAT4] = 1021,    [TYPE_FLOAT8] = 1022,
	[TYPE_DATE] = 1182, [TYPE_TIMESTAMP] = 1115, [TYPE_TIMESTAMPTZ] = 1185,
	[TYPE_TEXT] = 1009, [TYPE_VARCHAR] = 1015,   [TYPE_INET] = 1041,
	[TYPE_CIDR] = 651,  [TYPE_NUMERIC] = 1231,   [TYPE_INTERVAL] = 1187,
};

bool parameter_type_from_oid(uint32_t oid, enum type *type)
{
	if (oid == OID_UNSPECIFIED || oid == OID_UNKNOWN) {
		*type = TYPE_INFERRED;
		return true;
	}
	if (oid == OID_NAME || oid == OID_BPCHAR) {
		*type = TYPE_TEXT;
		return true;
	}
	for (enum type element = 0; element < TYPE_COUNT; element++)
		if (array_oids[element] == oid) {
			*type = type_array_of(element);
			return true;
		}
	return type_from_oid(oid, type);
}

uint32_t parameter_type_oid(enum type type)
{
	return type_is_array(type) ? array_oids[type_element(type)] : type_oid(type);
}

static int bad_array(struct error *err)
{
	return error_sql(err, "22P03", "incorrect binary data format in an array");
}

static int read_array_header(struct message *array, enum type element, uint32_t *count,
			     struct error *err)
{
	uint32_t dimensions = message_int32(array);

	message_int32(array); /* whether it has NULLs */
	if (message_int32(array) != type_oid(element))
		return bad_array(err);
	if (dimensions > 1)
		return error_set(err, -ENOTSUP, "an array of several dimensions is not supported");
	*count = dimensions ? message_int32(array) : 0;
	if (dimensions)
		message_int32(array); /* the first element's subscript */
	return 0;
}

static int append_element(struct message *array, enum type type, const struct zone *zone,
			  struct arena *arena, struct buffer *text, struct error *err)
{
	struct buffer plain = {0};
	uint32_t size = message_int32(array);
	datum value;

	if (size == UINT32_MAX) {
		buffer_printf(text, "NULL");
		return 0;
	}

	struct span bytes = message_bytes(array, size);

	if (array->spoiled)
		return bad_array(err);
	TRY(value_receive(type, bytes, arena, &value, err));
	value_format(type, value, zone, &plain);
	buffer_append(text, "\"", 1);
	for (size_t i = 0; i < plain.size; i++) {
		if (plain.data[i] == '"' || plain.data[i] == '\\')
			buffer_append(text, "\\", 1);
		buffer_append(text, &plain.data[i], 1);
	}
	buffer_append(text, "\"", 1);
	buffer_free(&plain);
	return 0;
}

static int array_to_text(struct message array, enum type element, const struct zone *zone,
			 struct arena *arena, struct buffer *text, struct error *err)
{
	uint32_t count;

	TRY(read_array_header(&array, element, &count, err));
	buffer_append(text, "{", 1);
	for (uint32_t i = 0; i < count; i++) {
		if (i > 0)
			buffer_append(text, ",", 1);
		TRY(append_element(&array, element, zone, arena, text, err));
		TRY(text_check_size(text->size, err));
	}
	buffer_append(text, "}", 1);
	return array.spoiled || array.left ? bad_array(err) : 0;
}

static int receive_array(enum type element, struct span bytes, const struct zone *zone,
			 struct arena *arena, datum *value, struct error *err)
{
	struct buffer text = {.budget = arena->budget};
	int rc = array_to_text((struct message){bytes.data, bytes.size}, element, zone, arena,
			       &text, err);

	if (rc >= 0)
		rc = value_parse(TYPE_TEXT, (struct span){text.data, text.size}, zone, arena, value,
				 err);
	buffer_free(&text);
	return rc;
}

int parameter_read(struct message *message, enum type type, bool binary, const struct zone *zone,
		   struct arena *arena, struct scalar *parameter, struct error *err)
{
	uint32_t size = message_int32(message);
	datum *value = &parameter->value;

	parameter->is_null = size == UINT32_MAX;
	if (parameter->is_null)
		return 0;

	struct span bytes = message_bytes(message, size);

	if (message->spoiled)
		return message_end(message, err);
	if (!binary)
		return value_parse(type_is_array(type) ? TYPE_TEXT : type, bytes, zone, arena,
				   value, err);
	return type_is_array(type)
		       ? receive_array(type_element(type), bytes, zone, arena, value, err)
		       : value_receive(type, bytes, arena, value, err);
}
