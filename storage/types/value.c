/* The table of types, and the calls that go through it. */
#include <glib.h>

#include "storage/types/operations.h"
#include "weir/storage/base/random.h"
#include "weir/storage/types/interval.h"
#include "weir/storage/types/numeric.h"

#define QUOTED_SIZE_MAX 200

static const struct type_operations *const types[TYPE_COUNT] = {
	[TYPE_BOOL] = &bool_operations,
	[TYPE_INT2] = &int2_operations,
	[TYPE_INT4] = &int4_operations,
	[TYPE_INT8] = &int8_operations,
	[TYPE_FLOAT4] = &float4_operations,
	[TYPE_FLOAT8] = &float8_operations,
	[TYPE_DATE] = &date_operations,
	[TYPE_TIMESTAMP] = &timestamp_operations,
	[TYPE_TIMESTAMPTZ] = &timestamptz_operations,
	[TYPE_TEXT] = &text_operations,
	[TYPE_VARCHAR] = &varchar_operations,
	[TYPE_INET] = &inet_operations,
	[TYPE_CIDR] = &cidr_operations,
	[TYPE_NUMERIC] = &numeric_operations,
	[TYPE_INTERVAL] = &interval_operations,
};

void input_word(struct error *err, const char *sqlstate, const char *problem, struct span text)
{
	g_autofree char *printable = g_utf8_make_valid(text.size ? text.data : "",
						       (gssize)MIN(text.size, QUOTED_SIZE_MAX));

	error_word_sql(err, sqlstate, "%s: \"%s%s\"", problem, printable,
		       text.size > QUOTED_SIZE_MAX ? "..." : "");
}

const char *type_name(enum type type)
{
	return types[type]->name;
}

const char *type_short_name(enum type type)
{
	return types[type]->short_name;
}

bool type_find(const char *name, enum type *type)
{
	for (*type = 0; *type < TYPE_COUNT; ++*type)
		if (!strcmp(name, types[*type]->name) || !strcmp(name, types[*type]->short_name))
			return true;
	return false;
}

uint32_t type_oid(enum type type)
{
	return types[type]->oid;
}

bool type_from_oid(uint32_t oid, enum type *type)
{
	for (*type = 0; *type < TYPE_COUNT; ++*type)
		if (types[*type]->oid == oid)
			return true;
	return false;
}

int type_length(enum type type)
{
	return types[type]->length;
}

int value_parse(enum type type, struct span text, const struct zone *zone, struct arena *arena,
		datum *value, struct error *err)
{
	return types[type]->parse(text, zone, arena, value, err);
}

void value_format(enum type type, datum value, const struct zone *zone, struct buffer *text)
{
	types[type]->format(value, zone, text);
}

void value_send(enum type type, datum value, struct buffer *bytes)
{
	if (types[type]->send)
		types[type]->send(value, bytes);
	else
		put_big_endian(bytes, (uint64_t)value, (size_t)types[type]->length);
}

int value_receive(enum type type, struct span bytes, struct arena *arena, datum *value,
		  struct error *err)
{
	const struct type_operations *operations = types[type];

	if (operations->length >= 0 && bytes.size != (size_t)operations->length)
		return binary_error(err, type);
	if (operations->receive)
		TRY(operations->receive(bytes, arena, value, err));
	else
		*value = get_big_endian(bytes.data, bytes.size);
	return operations->is_valid(*value) ? 0 : binary_error(err, type);
}

bool value_is_valid(enum type type, datum value)
{
	return types[type]->is_valid(value);
}

int value_compare(enum type type, datum left, datum right)
{
	if (types[type]->compare)
		return types[type]->compare(left, right);
	return THREE_WAY(left, right);
}

void value_sort_key(enum type type, datum value, struct buffer *key)
{
	size_t size = (size_t)types[type]->length;

	if (types[type]->sort_key)
		types[type]->sort_key(value, key);
	else
		put_big_endian(key, (uint64_t)value + (UINT64_C(1) << (8 * size - 1)), size);
}

bool type_is_canonical(enum type type)
{
	return !types[type]->canonical;
}

datum value_canonical(enum type type, datum value, struct arena *arena)
{
	return types[type]->canonical ? types[type]->canonical(value, arena) : value;
}

bool value_identical(enum type type, datum left, datum right)
{
	if (!datum_is_boxed(type, left) || !datum_is_boxed(type, right))
		return left == right;

	const struct blob *one = datum_blob(left);
	const struct blob *other = datum_blob(right);

	return one->size == other->size && !memcmp(one->bytes, other->bytes, one->size);
}

uint64_t value_hash(enum type type, datum value)
{
	if (!datum_is_boxed(type, value))
		return random_mix((uint64_t)value);

	const struct blob *blob = datum_blob(value);
	uint64_t hash = blob->size;
	uint64_t word = 0;
	size_t at = 0;

	for (; at + sizeof(word) < blob->size; at += sizeof(word)) {
		memcpy(&word, blob->bytes + at, sizeof(word));
		hash = random_mix(hash ^ word);
	}
	memcpy(&word, blob->bytes + at, blob->size - at);
	return random_mix(hash ^ word);
}

int value_add(enum type type, datum left, datum right, struct arena *arena, datum *sum,
	      struct error *err)
{
	if (type == TYPE_INTERVAL)
		return interval_add(left, right, arena, sum, err);
	return numeric_add(left, right, arena, sum, err);
}
