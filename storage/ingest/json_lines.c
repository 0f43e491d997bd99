/* yajl calls back for each token. Lines mostly have their keys in one order, so each key remembers
 * the one that followed it, which saves looking that up. */
#include "storage/ingest/json_lines.h"

#include <glib.h>
#include <yajl/yajl_parse.h>

#include "storage/ingest/header.h"

/* An object that is deeper is one value, as an array is. */
#define DEPTH_MAX 8
#define OTHER_KEYS_MAX 10000
#define KEYS_REMEMBERED_MAX 8192
#define PATH_SIZE_MAX 1024
#define NO_FIELD SIZE_MAX

struct key {
	const char *path;
	size_t path_size;
	const char *name;
	size_t field;
	struct key *next;
};

struct json_reader {
	yajl_handle parser;
	size_t field_count;
	const char *const *names;
	GHashTable *fields; /* from a name to its place in `names` */
	GHashTable *keys;   /* by path */
	struct arena arena; /* of the keys */
	struct key line_start;

	struct record *record;
	GPtrArray *others;
	struct key *last;
	char path[PATH_SIZE_MAX + sizeof("_")];
	size_t path_size;
	size_t prefix_sizes[DEPTH_MAX + 1];
	size_t depth;
	size_t whole_depth; /* within a value that is kept whole */
	const char *whole_start;
	size_t objects;
	char fault[200];
};

/* What absent fields point at. */
static const char nothing[TEXT_SLACK];

static int refuse(struct json_reader *reader, const char *fault)
{
	reader->record->fault = fault;
	return false;
}

static struct key *look_up(struct json_reader *reader)
{
	reader->path[reader->path_size] = '\0';

	struct key *key = g_hash_table_lookup(reader->keys, reader->path);

	if (key)
		return key;

	struct field path = {reader->path, (uint32_t)reader->path_size};
	const char *name = header_flat_name(field_text(&path, &reader->arena), &reader->arena);
	const char *const *known = g_hash_table_lookup(reader->fields, *name ? name : "unnamed");

	key = ARENA_NEW(&reader->arena, struct key, 1);
	*key = (struct key){arena_copy(&reader->arena, path.text, path.size + 1), path.size,
			    *name ? name : "unnamed",
			    known ? (size_t)(known - reader->names) : NO_FIELD};
	g_hash_table_insert(reader->keys, (char *)key->path, key);
	return key;
}

static const struct key *find_key(struct json_reader *reader)
{
	struct key *key = reader->last->next;

	if (!key || key->path_size != reader->path_size ||
	    memcmp(key->path, reader->path, key->path_size) != 0)
		key = reader->last->next = look_up(reader);
	return reader->last = key;
}

/* Text that yajl has unescaped lies in a buffer that it will reuse. */
static const char *keep(struct record *record, const char *text, size_t size)
{
	if ((uintptr_t)text - (uintptr_t)record->bytes.data < record->bytes.size)
		return text;
	return memcpy(buffer_extend(&record->unescaped, size), text, size);
}

static int set_value(struct json_reader *reader, const char *text, size_t size, bool quoted)
{
	if (reader->whole_depth > 0)
		return true;
	if (reader->depth == 0)
		return refuse(reader, "the line is not a JSON object");

	const struct key *key = find_key(reader);

	if (key->field == NO_FIELD) {
		if (reader->others->len == OTHER_KEYS_MAX)
			return refuse(reader, "the object has more than " G_STRINGIFY(
						      OTHER_KEYS_MAX) " keys");
		g_ptr_array_add(reader->others, (char *)key->name);
		return true;
	}

	struct field *field = &reader->record->fields[key->field];

	if (field->text != nothing) {
		g_snprintf(reader->fault, sizeof(reader->fault), "two keys are both named %s",
			   key->name);
		return refuse(reader, reader->fault);
	}
	*field = (struct field){keep(reader->record, text, size), (uint32_t)size, quoted};
	return true;
}

static int on_null(void *context)
{
	return set_value(context, "", 0, false);
}

static int on_boolean(void *context, int value)
{
	return set_value(context, value ? "true" : "false", value ? 4 : 5, false);
}

static int on_number(void *context, const char *text, size_t size)
{
	return set_value(context, text, size, false);
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
	return set_value(context, (const char *)text, size, true);
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
	struct json_reader *reader = context;
	size_t prefix = reader->prefix_sizes[reader->depth];

	if (reader->whole_depth > 0)
		return true;
	if (prefix + size > PATH_SIZE_MAX)
		return refuse(reader, "a key is longer than " G_STRINGIFY(PATH_SIZE_MAX) " bytes");
	memcpy(reader->path + prefix, text, size);
	reader->path_size = prefix + size;
	return true;
}

static const char *past_token(const struct json_reader *reader)
{
	return (const char *)reader->record->bytes.data + yajl_get_bytes_consumed(reader->parser);
}

static int on_array(void *context)
{
	struct json_reader *reader = context;

	if (reader->whole_depth++ == 0)
		reader->whole_start = past_token(reader) - 1;
	return true;
}

static int on_object(void *context)
{
	struct json_reader *reader = context;

	if (reader->whole_depth > 0 || reader->depth == DEPTH_MAX)
		return on_array(context);
	if (reader->depth == 0 && reader->objects++ > 0)
		return refuse(reader, "the line holds more than one JSON object");
	if (reader->depth > 0)
		reader->path[reader->path_size++] = '_';
	reader->prefix_sizes[++reader->depth] = reader->path_size;
	return true;
}

static int on_end(void *context)
{
	struct json_reader *reader = context;

	if (reader->whole_depth == 0) {
		reader->depth--;
		return true;
	}
	reader->whole_depth--;
	return set_value(reader, reader->whole_start,
			 (size_t)(past_token(reader) - reader->whole_start), true);
}

static void start_parser(struct json_reader *reader)
{
	static const yajl_callbacks callbacks = {on_null,   on_boolean, NULL,	   NULL,
						 on_number, on_string,	on_object, on_key,
						 on_end,    on_array,	on_end};

	g_clear_pointer(&reader->parser, yajl_free);
	reader->parser = yajl_alloc(&callbacks, NULL, reader);
	yajl_config(reader->parser, yajl_allow_multiple_values, 1);
	/* Values that are stored are checked as they are converted. */
	yajl_config(reader->parser, yajl_dont_validate_strings, 1);
	reader->depth = reader->whole_depth = 0;
}

struct json_reader *json_reader_create(const char *const *names, size_t count)
{
	struct json_reader *reader = g_new(struct json_reader, 1);

	*reader = (struct json_reader){.field_count = count,
				       names,
				       g_hash_table_new(g_str_hash, g_str_equal),
				       g_hash_table_new(g_str_hash, g_str_equal),
				       .others = g_ptr_array_new()};
	for (size_t i = 0; i < count; i++)
		g_hash_table_insert(reader->fields, (char *)names[i], (void *)&names[i]);
	start_parser(reader);
	return reader;
}

void json_reader_destroy(struct json_reader *reader)
{
	if (!reader)
		return;
	yajl_free(reader->parser);
	g_hash_table_unref(reader->fields);
	g_hash_table_unref(reader->keys);
	g_ptr_array_unref(reader->others);
	arena_free(&reader->arena);
	g_free(reader);
}

static void begin_line(struct json_reader *reader, struct record *record, struct span line)
{
	if (g_hash_table_size(reader->keys) > KEYS_REMEMBERED_MAX) {
		g_hash_table_remove_all(reader->keys);
		arena_reset(&reader->arena);
		reader->line_start.next = NULL;
	}
	reader->record = record;
	reader->last = &reader->line_start;
	reader->objects = reader->path_size = 0;
	g_ptr_array_set_size(reader->others, 0);
	record->bytes = line;
	record->fault = NULL;
	record->field_count = reader->field_count;
	record->unescaped.size = 0;
	buffer_reserve(&record->unescaped, line.size + TEXT_SLACK);
	for (size_t i = 0; i < reader->field_count; i++)
		record->fields[i] = (struct field){nothing};
}

static const char *describe_fault(struct json_reader *reader)
{
	char *cause = (char *)yajl_get_error(reader->parser, 0, NULL, 0);

	g_snprintf(reader->fault, sizeof(reader->fault), "the JSON is not valid near byte %zu: %s",
		   yajl_get_bytes_consumed(reader->parser), g_strchomp(cause));
	yajl_free_error(reader->parser, (unsigned char *)cause);
	return reader->fault;
}

const char *json_read(struct json_reader *reader, struct record *record, char newline,
		      const char *at, const char *end)
{
	size_t size = (size_t)((const char *)memchr(at, newline, (size_t)(end - at)) + 1 - at);

	begin_line(reader, record, (struct span){at, size});
	if (yajl_parse(reader->parser, (const unsigned char *)at, size) == yajl_status_error)
		record->fault = describe_fault(reader);
	else if (!record->fault && reader->depth + reader->whole_depth > 0)
		record->fault = "the line ends within its JSON object";
	if (record->fault)
		start_parser(reader);
	return at + size;
}

const char *json_other_key(const struct json_reader *reader, size_t index)
{
	return index < reader->others->len ? reader->others->pdata[index] : NULL;
}
