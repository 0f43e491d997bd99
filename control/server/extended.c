#include "control/server/extended.h"

#include "control/server/parameter.h"
#include "control/server/portal.h"
#include "control/server/reply.h"

/* The unnamed statement or portal gives way to the next. A named one must be closed first. */
static int make_room(GHashTable *table, const char *name, const char *kind, const char *sqlstate,
		     unsigned limit, struct error *err)
{
	if (!*name) {
		g_hash_table_remove(table, name);
		return 0;
	}
	if (strlen(name) > NAME_SIZE_MAX)
		return error_sql(err, "42622", "the name of a %s has at most %d bytes", kind,
				 NAME_SIZE_MAX);
	if (g_hash_table_contains(table, name))
		return error_sql(err, sqlstate, "%s \"%s\" already exists", kind, name);
	if (g_hash_table_size(table) - g_hash_table_contains(table, "") >= limit)
		return error_set(err, -E2BIG, "a connection may name at most %u %ss", limit, kind);
	return 0;
}

static int find_statement(struct connection *connection, const char *name,
			  struct prepared **prepared, struct error *err)
{
	*prepared = g_hash_table_lookup(connection->statements, name);
	return *prepared ? 0 : prepared_missing(name, err);
}

static int find_portal(struct connection *connection, const char *name, struct portal **portal,
		       struct error *err)
{
	*portal = g_hash_table_lookup(connection->portals, name);
	return *portal ? 0 : error_sql(err, "34000", "portal \"%s\" does not exist", name);
}

static int read_types(struct message *message, size_t count, enum type *types, struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t oid = message_int32(message);

		if (!parameter_type_from_oid(oid, &types[i]))
			return error_set(err, -ENOTSUP,
					 "the type of parameter $%zu (OID %u) is not supported",
					 i + 1, oid);
	}
	return message_end(message, err);
}

int extended_parse(struct connection *connection, struct message *message, struct error *err)
{
	const char *name = message_string(message);
	const char *text = message_string(message);
	size_t count = message_int16(message);
	g_autoptr(GArray) list = g_array_new(false, false, sizeof(enum type));
	enum type *types = (enum type *)g_array_set_size(list, count)->data;
	struct prepared *prepared;

	TRY(read_types(message, count, types, err));
	TRY(make_room(connection->statements, name, "prepared statement", "42P05", STATEMENTS_MAX,
		      err));
	if (*name)
		TRY(budget_check(connection->service->budget, err));
	TRY(prepared_create(connection, (struct span){text, strlen(text)}, 0, types, count,
			    &prepared, err));
	g_hash_table_insert(connection->statements, g_strdup(name), prepared);
	wire_put_empty(&connection->wire, '1');
	return 0;
}

/* There is a format for each of `count` values, one for them all, or none for text. */
static int read_formats(struct message *message, size_t count, const char *what,
			struct arena *arena, bool **binary, struct error *err)
{
	size_t given = message_int16(message);

	if (given > 1 && given != count)
		return error_set(err, -EPROTO, "bind message has %zu formats for %zu %s", given,
				 count, what);
	*binary = ARENA_NEW(arena, bool, MAX(count, 1));
	for (size_t i = 0; i < given; i++) {
		unsigned format = message_int16(message);

		if (format > 1)
			return error_sql(err, "22023", "unsupported format code: %u", format);
		(*binary)[i] = format;
	}
	for (size_t i = given; i < count; i++)
		(*binary)[i] = **binary;
	return 0;
}

static int read_binding(struct portal *portal, struct message *message, const struct zone *zone,
			struct error *err)
{
	const struct statement_shape *shape = portal->prepared->shape;
	struct arena *arena = &portal->arena;
	bool *binary;

	TRY(read_formats(message, shape->parameter_count, "parameters", arena, &binary, err));

	size_t count = message_int16(message);

	if (count != shape->parameter_count)
		return error_set(
			err, -EPROTO,
			"bind message supplies %zu parameters, but the statement requires %zu",
			count, shape->parameter_count);
	portal->parameters = ARENA_NEW(arena, struct scalar, count);
	for (size_t i = 0; i < count; i++) {
		int rc = parameter_read(message, shape->parameter_types[i], binary[i], zone, arena,
					&portal->parameters[i], err);

		if (rc < 0) {
			error_prefix(err, "parameter $%zu", i + 1);
			return rc;
		}
	}
	TRY(read_formats(message, shape->column_count, "columns", arena, &portal->binary, err));
	return message_end(message, err);
}

int extended_bind(struct connection *connection, struct message *message, struct error *err)
{
	const char *name = message_string(message);
	const char *statement = message_string(message);
	struct prepared *prepared;

	if (message->spoiled)
		return message_end(message, err);
	TRY(find_statement(connection, statement, &prepared, err));
	TRY(make_room(connection->portals, name, "portal", "42P03", PORTALS_MAX, err));
	if (*name)
		TRY(budget_check(connection->service->budget, err));

	struct portal *portal = portal_create(prepared);
	int rc = read_binding(portal, message, session_zone(connection->session), err);

	if (rc < 0) {
		portal_free(portal);
		return rc;
	}
	g_hash_table_insert(connection->portals, g_strdup(name), portal);
	wire_put_empty(&connection->wire, '2');
	return 0;
}

/* Describe and Close name either a statement or a portal. */
static int read_subject(struct message *message, bool *is_portal, const char **name,
			struct error *err)
{
	uint8_t kind = message_byte(message);

	*is_portal = kind == 'P';
	*name = message_string(message);
	TRY(message_end(message, err));
	if (kind != 'P' && kind != 'S')
		return error_set(err, -EPROTO, "invalid message subtype 0x%02X", kind);
	return 0;
}

int extended_describe(struct connection *connection, struct message *message, struct error *err)
{
	struct wire *wire = &connection->wire;
	struct prepared *prepared;
	struct portal *portal;
	const char *name;
	bool is_portal;

	TRY(read_subject(message, &is_portal, &name, err));
	if (is_portal) {
		TRY(find_portal(connection, name, &portal, err));
		reply_describe(wire, portal->prepared->shape, portal->binary);
		return 0;
	}
	TRY(find_statement(connection, name, &prepared, err));
	wire_begin(wire, 't');
	wire_put_int16(wire, (uint16_t)prepared->shape->parameter_count);
	for (size_t i = 0; i < prepared->shape->parameter_count; i++)
		wire_put_int32(wire, parameter_type_oid(prepared->shape->parameter_types[i]));
	wire_end(wire);
	reply_describe(wire, prepared->shape, NULL);
	return 0;
}

int extended_execute(struct connection *connection, struct message *message, struct error *err)
{
	const char *name = message_string(message);
	int32_t row_limit = (int32_t)message_int32(message);
	struct portal *portal;

	TRY(message_end(message, err));
	TRY(find_portal(connection, name, &portal, err));

	/* A COPY reads more messages, and the name must outlast them. */
	g_autofree char *kept = g_strdup(name);
	int rc = portal_run(connection, portal, row_limit > 0 ? (uint64_t)row_limit : UINT64_MAX,
			    err);

	if (rc < 0)
		g_hash_table_remove(connection->portals, kept);
	return rc;
}

int extended_close(struct connection *connection, struct message *message, struct error *err)
{
	const char *name;
	bool is_portal;

	TRY(read_subject(message, &is_portal, &name, err));
	g_hash_table_remove(is_portal ? connection->portals : connection->statements, name);
	wire_put_empty(&connection->wire, '3');
	return 0;
}
