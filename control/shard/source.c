/* The server is first asked for the columns' types, which also locks them until the transaction
 * ends. It then converts those that differ, before any condition sees them, and sends the rows as a
 * binary COPY. */
#include "control/shard/source.h"

#include "control/shard/conversion.h"
#include "control/shard/copy_rows.h"
#include "control/shard/deparse.h"
#include "weir/storage/types/family.h"
#include "weir/storage/types/spelling.h"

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

static int check_uses(const struct source *source, size_t column,
		      const struct conversion *conversion, struct arena *arena, struct error *err)
{
	for (size_t i = 0; i < source->text_uses.count; i++)
		if (source->text_uses.items[i]->column == column)
			TRY(conversion_check_use(conversion, source->text_uses.items[i], arena,
						 err));
	return 0;
}

static int write_query(const struct source *source, struct arena *arena, const char **query,
		       struct error *err)
{
	const bool *is_read = find_read_columns(source->remote, arena);
	const char **columns = ARENA_NEW(arena, const char *, source->names->n_columns);
	g_autoptr(PGresult) description = NULL;
	const char **values = ARENA_NEW(arena, const char *, source->names->n_columns + 1);
	int field = 0;

	TRY(describe(source, is_read, arena, &description, err));
	for (size_t i = 0; i < source->names->n_columns; i++) {
		if (!is_read[i])
			continue;

		struct conversion conversion = {.connection = source->connection,
						.table = source->names->table,
						.column = source->names->columns[i],
						.remote_type = PQftype(description, field),
						.remote_modifier = PQfmod(description, field),
						.type = source->remote->tables->types[i],
						.modifier = source->modifiers[i]};

		TRY(check_uses(source, i, &conversion, arena, err));
		columns[i] = arena_printf(arena, "t.c%zu", i);
		values[field++] =
			arena_printf(arena, "%s AS c%zu", conversion_sql(&conversion, arena), i);
	}

	g_autofree char *list = g_strjoinv(", ", (char **)values);
	const char *from =
		arena_printf(arena, "(SELECT %s FROM %s) AS t", list, remote_table(source, arena));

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

	int rc = copy_rows_read(source->connection, &builder, sink, worker, err);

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
