/* postgres_fdw compares a column as the remote type where it sends the work to the server, and as
 * the declared type where it does not. Weir always does the second, and refuses text where the two
 * could differ. */
#include "control/shard/conversion.h"

#include "control/shard/deparse.h"
#include "weir/storage/types/family.h"
#include "weir/storage/types/spelling.h"

enum {
	OID_NAME = 19,
	OID_JSON = 114,
	OID_XML = 142,
	OID_PADDED_TEXT = 1042, /* char(n) */
	OID_UUID = 2950,
};

/* A type's name, and whether its equal values are identical, and so have one text. */
#define TYPE_SQL                                                                                   \
	"SELECT format_type(oid, -1), typtype = 'e' OR EXISTS (SELECT FROM pg_amproc"              \
	" WHERE amproclefttype = t.oid AND amproc::text = 'btequalimage')"                         \
	" FROM pg_type t WHERE oid = %u"
/* The first constant that the type would write otherwise. */
#define RESPELLED_SQL                                                                              \
	"SELECT * FROM (SELECT c, %s AS own FROM unnest(ARRAY[%s]::text[]) c) s WHERE own <> c"    \
	" LIMIT 1"

/* PostgreSQL does not compare json or xml at all. */
bool remote_type_compares_as_text(Oid type)
{
	return type == OID_NAME || type == OID_JSON || type == OID_XML || type == OID_PADDED_TEXT ||
	       type == OID_UUID;
}

/* As in postgres_fdw, a value of another type is read from its text. A cast does the same only
 * between integers and between texts: it would round 1.5 to an integer, and add /32 to an address.
 * A char(n) is cast all the same, to drop the padding that PostgreSQL's comparisons ignore. */
static const char *convert_type(const char *value, Oid oid, enum type declared, struct arena *arena)
{
	enum type type;
	bool casts_alike = type_from_oid(oid, &type) &&
			   (type == declared || (type_is_text(type) && type_is_text(declared)) ||
			    (type_is_integer(type) && type_is_integer(declared)));

	if (!casts_alike && !(oid == OID_PADDED_TEXT && type_is_text(declared)))
		value = arena_printf(arena, "(CASE WHEN num_nulls(%s) = 0 THEN concat(%s) END)",
				     value, value);
	return arena_printf(arena, "%s::%s", value, type_short_name(declared));
}

const char *conversion_sql(const struct conversion *conversion, struct arena *arena)
{
	enum type type = conversion->type;
	int32_t modifier = conversion->modifier;
	const char *sql = convert_type(quote_name(arena, conversion->column),
				       conversion->remote_type, type, arena);

	/* A cast would cut text that is too long, where this fails. */
	if (modifier != TYPE_NO_MODIFIER &&
	    (conversion->remote_type != type_oid(type) || conversion->remote_modifier != modifier))
		sql = arena_printf(arena, "pg_catalog.\"%s\"(%s, %d%s)", type_short_name(type), sql,
				   modifier, type == TYPE_VARCHAR ? ", false" : "");
	if (!type_is_text(type))
		return sql;
	return connection_has_utf8(conversion->connection)
		       ? arena_printf(arena, "%s::text COLLATE \"default\"", sql)
		       : arena_printf(arena, "convert_to(%s, 'UTF8')", sql);
}

static int refuse(const struct conversion *conversion, const char *type, const char *advice,
		  struct error *err)
{
	return error_sql(err, SQLSTATE_UNSUPPORTED,
			 "column \"%s\" of \"%s\" has the type %s, which Weir would compare "
			 "differently, as bytes of text; %s",
			 conversion->column, conversion->table, type, advice);
}

/* A constant that is no value of the type fails as it would on the server. */
static int check_constants(const struct conversion *conversion, const char *type,
			   const Shard__TextUse *use, struct arena *arena, struct error *err)
{
	const char *own = convert_type(arena_printf(arena, "c::%s", type), conversion->remote_type,
				       TYPE_TEXT, arena);
	struct buffer list = {arena->budget};
	g_autoptr(PGresult) found = NULL;

	for (size_t i = 0; i < use->n_constants; i++)
		buffer_printf(&list, "%s%s", i ? ", " : "", quote_text(arena, use->constants[i]));
	TRY(connection_ask(conversion->connection,
			   arena_printf(arena, RESPELLED_SQL, own, keep_sql(arena, &list)), &found,
			   err));
	if (!PQntuples(found))
		return 0;
	return refuse(conversion, type,
		      arena_printf(arena, "write '%s' as '%s'", PQgetvalue(found, 0, 0),
				   PQgetvalue(found, 0, 1)),
		      err);
}

int conversion_check_use(const struct conversion *conversion, const Shard__TextUse *use,
			 struct arena *arena, struct error *err)
{
	g_autoptr(PGresult) facts = NULL;
	enum type known;

	if (type_from_oid(conversion->remote_type, &known) && type_is_text(known))
		return 0;
	TRY(connection_ask(conversion->connection,
			   arena_printf(arena, TYPE_SQL, conversion->remote_type), &facts, err));
	if (PQntuples(facts) != 1 || PQnfields(facts) != 2)
		return error_set(err, -EPROTO, "it does not know the type of column \"%s\"",
				 conversion->column);

	const char *type = PQgetvalue(facts, 0, 0);
	bool equals_as_text = *PQgetvalue(facts, 0, 1) == 't';

	if (!remote_type_compares_as_text(conversion->remote_type) &&
	    (use->orders || !equals_as_text))
		return refuse(conversion, type,
			      "to compare or sort its text, apply lower() or || '' to it", err);
	return use->n_constants ? check_constants(conversion, type, use, arena, err) : 0;
}
