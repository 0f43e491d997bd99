#include "control/server/prepared.h"

#include "control/server/introspection.h"

static int prepare(struct prepared *prepared, struct session *session, const enum type *types,
		   size_t type_count, struct error *err)
{
	g_autofree char *rewritten = NULL;

	TRY(introspection_rewrite(prepared->text, &rewritten, err));
	if (rewritten)
		*prepared->text = '\0';

	const char *sql = rewritten ?: prepared->text;

	TRY(statement_prepare(session, (struct span){sql, strlen(sql)}, types, type_count,
			      &prepared->statement, err));
	prepared->shape = statement_shape(prepared->statement);
	return 0;
}

int prepared_create(struct connection *connection, struct span text, long characters_before,
		    const enum type *types, size_t type_count, struct prepared **prepared,
		    struct error *err)
{
	struct prepared *made = g_rc_box_new0(struct prepared);

	made->budget = connection->service->budget;
	made->characters_before = characters_before;
	made->text = memcpy(memory_zalloc(made->budget, text.size + 1), text.data, text.size);

	int rc = prepare(made, connection->session, types, type_count, err);

	if (rc < 0) {
		prepared_locate(made->text, characters_before, err);
		prepared_release(made);
		return rc;
	}
	*prepared = made;
	return 0;
}

struct prepared *prepared_acquire(struct prepared *prepared)
{
	return g_rc_box_acquire(prepared);
}

static void clear(void *box)
{
	struct prepared *prepared = box;

	if (prepared->statement)
		statement_free(prepared->statement);
	memory_free(prepared->budget, prepared->text);
}

void prepared_release(void *prepared)
{
	g_rc_box_release_full(prepared, clear);
}

void prepared_locate(const char *text, long characters_before, struct error *err)
{
	if (!*text)
		err->position = 0;
	if (err->position > 0)
		err->position =
			(int)(characters_before + g_utf8_strlen(text, err->position - 1) + 1);
}

int prepared_missing(const char *name, struct error *err)
{
	return error_sql(err, "26000", "prepared statement \"%s\" does not exist", name);
}
