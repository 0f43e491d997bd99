/* The server is first asked for the columns' types, which also locks them until the transaction
 * ends. It then converts those that differ, before any condition sees them, and sends the rows as a
 * binary COPY. */
#include "control/shard/source.h"

#include "control/shard/deparse.h"
#include "weir/storage/types/builder.h"
#include "weir/storage/types/family.h"
#include "weir/storage/types/inet.h"
#include "weir/storage/types/spelling.h"

/* A batch of long values is pushed before it is full. */
#define BATCH_BLOB_BYTES (256 * KIB)
#define OID_PADDED_TEXT 1042 /* char(n) */

static const char copy_header[19] = "PGCOPY\n\377\r\n";

static const char *remote_table(const struct source *source, struct arena *arena)
{
	return arena_printf(arena, "%s.%s", quote_name(arena, source->names->schema),
			    quote_name(arena, source->names->table));
}

static const bool *find_read_columns(const struct plan *remote, struct arena *arena)
{
	const struct plan_step *projection = remote_projection(remote);
	bool *is_read = ARENA_NEW(arena, bool, remote->tables->column_count);

	expr_mark_columns(remote_condition(remote), is_read);
	for (size_t i = 0; i < projection->expr_count; i++)
		expr_mark_columns(projection->exprs[i], is_read);
	return is_read;
}

static int describe(const struct source *source, const bool *is_read, struct arena *arena,
		    PGresult **description, struct error *err)
{
	struct buffer sql = {0};

	for (size_t i = 0; i < source->names->n_columns; i++)
		if (is_read[i])
			buffer_printf(&sql, "%s%s", sql.size ? ", " : "",
				      quote_name(arena, source->names->columns[i]));
	return connection_ask(source->connection,
			      arena_printf(arena, "SELECT %s FROM %s LIMIT 0",
					   keep_sql(arena, &sql), remote_table(source, arena)),
			      description, err);
}

/* As in postgres_fdw, a value of another type is read from its text. A cast does the same only
 * between integers and between texts: it would round 1.5 to an integer, and add /32 to an address.
 * A char(n) is cast all the same, to drop the padding that PostgreSQL's comparisons ignore. */
static const char *convert_type(const char *column, Oid oid, enum type declared,
				struct arena *arena)
{
	enum type type;
	bool casts_alike = type_from_oid(oid, &type) &&
			   (type == declared || (type_is_text(type) && type_is_text(declared)) ||
			    (type_is_integer(type) && type_is_integer(declared)));

	if (!casts_alike && !(oid == OID_PADDED_TEXT && type_is_text(declared)))
		column = arena_printf(arena, "(CASE WHEN num_nulls(%s) = 0 THEN concat(%s) END)",
				      column, column);
	return arena_printf(arena, "%s::%s", column, type_short_name(declared));
}

static const char *convert(const struct source *source, size_t column, const PGresult *description,
			   int field, struct arena *arena)
{
	enum type type = source->remote->tables->types[column];
	int32_t modifier = source->modifiers[column];
	Oid oid = PQftype(description, field);
	const char *sql =
		convert_type(quote_name(arena, source->names->columns[column]), oid, type, arena);

	/* A cast would cut text that is too long, where this fails. */
	if (modifier != TYPE_NO_MODIFIER &&
	    (oid != type_oid(type) || PQfmod(description, field) != modifier))
		sql = arena_printf(arena, "pg_catalog.\"%s\"(%s, %d%s)", type_short_name(type), sql,
				   modifier, type == TYPE_VARCHAR ? ", false" : "");
	if (!type_is_text(type))
		return sql;
	return connection_has_utf8(source->connection)
		       ? arena_printf(arena, "%s::text COLLATE \"default\"", sql)
		       : arena_printf(arena, "convert_to(%s, 'UTF8')", sql);
}

static int write_query(const struct source *source, struct arena *arena, const char **query,
		       struct error *err)
{
	const bool *is_read = find_read_columns(source->remote, arena);
	const char **columns = ARENA_NEW(arena, const char *, source->names->n_columns);
	g_autoptr(PGresult) description = NULL;
	struct buffer sql = {arena->budget};
	int field = 0;

	TRY(describe(source, is_read, arena, &description, err));
	for (size_t i = 0; i < source->names->n_columns; i++) {
		if (!is_read[i])
			continue;
		columns[i] = arena_printf(arena, "t.c%zu", i);
		buffer_printf(&sql, "%s%s AS c%zu", field ? ", " : "",
			      convert(source, i, description, field, arena), i);
		field++;
	}

	const char *from = arena_printf(arena, "(SELECT %s FROM %s) AS t", keep_sql(arena, &sql),
					remote_table(source, arena));

	*query = deparse_query(
		source->remote,
		&(struct spelling){from, columns, !connection_has_utf8(source->connection)}, arena);
	return 0;
}

/* The casts make sure of the binary forms. libpq holds a whole row, so a value that is too long to
 * be read is cut to where that can still be seen. */
static const char *write_copy(const struct source *source, const char *query, struct arena *arena)
{
	const struct plan_stage *stage = source->remote->stages;
	struct buffer sql = {arena->budget};

	buffer_printf(&sql, "COPY (SELECT");
	for (size_t i = 0; i < stage->column_count; i++) {
		buffer_printf(&sql, i ? ", " : " ");
		if (type_is_text(stage->columns[i].type))
			buffer_printf(&sql,
				      "(CASE WHEN octet_length(o%zu) > %zu"
				      " THEN substr(o%zu, 1, %zu) ELSE o%zu END)",
				      i, BLOB_SIZE_MAX, i, BLOB_SIZE_MAX + 1, i);
		else
			buffer_printf(&sql, "o%zu", i);
		buffer_printf(&sql, "::%s",
			      deparse_type(stage->columns[i].type,
					   !connection_has_utf8(source->connection)));
	}
	buffer_printf(&sql, " FROM (%s) AS o", query);
	for (size_t i = 0; i < stage->column_count; i++)
		buffer_printf(&sql, "%so%zu%s", i ? ", " : " (", i,
			      i + 1 == stage->column_count ? ")" : "");
	buffer_printf(&sql, ") TO STDOUT (FORMAT binary)");
	return keep_sql(arena, &sql);
}

static int fail_damaged(struct error *err)
{
	return error_set(err, -EPROTO, "it sent a damaged row");
}

WEIR_INLINE int64_t load_integer(const uint8_t *bytes, size_t size)
{
	uint64_t number = 0;

	memcpy(&number, bytes, size);
	return (int64_t)be64toh(number) >> (64 - 8 * size);
}

/* Most values are integers or IPv4 hosts, which need no call. */
WEIR_INLINE bool read_common(enum type type, const uint8_t *bytes, size_t size, datum *value)
{
	static const uint8_t host_prefix[] = {2, IPV4_BITS, false, 4};

	if (type == TYPE_INT2 && size == 2)
		*value = load_integer(bytes, 2);
	else if (type == TYPE_INT4 && size == 4)
		*value = load_integer(bytes, 4);
	else if (type == TYPE_INT8 && size == 8)
		*value = load_integer(bytes, 8);
	else if (type == TYPE_INET && size == 8 && !memcmp(bytes, host_prefix, 4))
		*value = (uint32_t)load_integer(bytes + 4, 4);
	else
		return false;
	return true;
}

WEIR_INLINE int read_value(struct span *row, size_t column, struct batch_builder *builder,
			   struct error *err)
{
	enum type type = builder->columns[column].type;
	const uint8_t *prefix = span_take(row, 4);
	datum value;

	if (!prefix)
		return fail_damaged(err);

	size_t size = (size_t)load_integer(prefix, 4);

	if (size == SIZE_MAX) {
		batch_builder_set_null(builder, column);
		return 0;
	}

	const uint8_t *bytes = span_take(row, size);

	if (!bytes)
		return fail_damaged(err);
	if (!read_common(type, bytes, size, &value))
		TRY(value_receive(type, (struct span){bytes, size}, &builder->arena, &value, err));
	batch_builder_set(builder, column, value);
	return 0;
}

/* Adds the message's row, unless it is the trailer. */
static int read_row(struct span row, struct batch_builder *builder, struct error *err)
{
	const uint8_t *prefix = span_take(&row, 2);
	int64_t width = prefix ? load_integer(prefix, 2) : INT64_MIN;

	if (width == -1)
		return 0;
	if (width != (int64_t)builder->column_count)
		return fail_damaged(err);
	for (size_t column = 0; column < builder->column_count; column++)
		TRY(read_value(&row, column, builder, err));
	batch_builder_end_row(builder);
	return row.size ? fail_damaged(err) : 0;
}

static int read_first_row(struct span message, struct batch_builder *builder, struct error *err)
{
	const void *header = span_take(&message, sizeof(copy_header));

	if (!header || memcmp(header, copy_header, sizeof(copy_header)) != 0)
		return fail_damaged(err);
	return message.size ? read_row(message, builder, err) : 0;
}

static int read_rows(struct shard_connection *connection, struct batch_builder *builder,
		     struct row_sink *sink, unsigned worker, struct error *err)
{
	size_t bytes = 0;
	char *message;
	int size;

	for (bool is_first = true; (size = connection_next_message(connection, &message, err)) > 0;
	     is_first = false) {
		struct span row = {message, (size_t)size};
		int rc = is_first ? read_first_row(row, builder, err) : read_row(row, builder, err);

		PQfreemem(message);
		TRY(rc);
		bytes += row.size;
		if (builder->rows == BATCH_ROWS || bytes > BATCH_BLOB_BYTES) {
			TRY(batch_builder_flush(builder, sink, worker, err));
			bytes = 0;
		}
	}
	TRY(size);
	return batch_builder_flush(builder, sink, worker, err);
}

static int copy(const struct source *source, struct arena *arena, struct row_sink *sink,
		unsigned worker, struct error *err)
{
	const struct plan_stage *stage = source->remote->stages;
	struct batch_builder builder;
	const char *query;

	TRY(write_query(source, arena, &query, err));
	TRY(connection_ask(source->connection, write_copy(source, query, arena), NULL, err));
	batch_builder_init(&builder, arena->budget, remote_types(source->remote, arena),
			   stage->column_count);

	int rc = read_rows(source->connection, &builder, sink, worker, err);

	batch_builder_free(&builder);
	return rc;
}

int source_copy(const struct source *source, struct row_sink *sink, unsigned worker,
		struct error *err)
{
	struct arena arena = {.budget = &source->connection->job->budget};
	int rc = copy(source, &arena, sink, worker, err);

	arena_free(&arena);
	return rc;
}

/* The first line of a plan ends as in "(cost=0.00..1.50 rows=50 width=4)". */
static int estimate(const struct source *source, struct arena *arena, double *rows,
		    struct error *err)
{
	g_autoptr(PGresult) plan = NULL;
	const char *query;

	TRY(write_query(source, arena, &query, err));
	TRY(connection_ask(source->connection, arena_printf(arena, "EXPLAIN %s", query), &plan,
			   err));

	const char *figure = PQntuples(plan) ? g_strrstr(PQgetvalue(plan, 0, 0), " rows=") : NULL;

	if (!figure)
		return error_set(err, -EPROTO, "its plan has no estimate");
	*rows = g_ascii_strtod(figure + strlen(" rows="), NULL);
	return 0;
}

int source_estimate(const struct source *source, double *rows, struct error *err)
{
	struct arena arena = {.budget = &source->connection->job->budget};
	int rc = estimate(source, &arena, rows, err);

	arena_free(&arena);
	return rc;
}
