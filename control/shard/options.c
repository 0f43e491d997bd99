#include "control/shard/options.h"

#include <glib.h>

#include "control/shard/deparse.h"
#include "weir/storage/types/spelling.h"

enum option_use {
	FOR_LIBPQ,
	FOR_WEIR,
	/* It tunes what only postgres_fdw has: cursors, costs, writes. */
	FOR_NOTHING,
	/* It would lend the user the secrets of the account that Weir runs under. */
	FORBIDDEN,
};

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct option_kind {
	const char *const *names;
	unsigned places;
	enum option_use use;
	enum type type;
} kinds[] = {
	{NAMES("host", "hostaddr", "port", "dbname", "options", "application_name", "sslmode",
	       "sslrootcert", "sslcrl", "sslcrldir", "requirepeer", "ssl_min_protocol_version",
	       "ssl_max_protocol_version", "channel_binding", "target_session_attrs"),
	 ON_SERVER, FOR_LIBPQ, TYPE_TEXT},
	{NAMES("connect_timeout", "keepalives", "keepalives_idle", "keepalives_interval",
	       "keepalives_count", "tcp_user_timeout", "sslsni", "sslcompression"),
	 ON_SERVER, FOR_LIBPQ, TYPE_INT4},
	{NAMES("user", "password"), ON_MAPPING, FOR_LIBPQ, TYPE_TEXT},
	{NAMES("password_required"), ON_MAPPING, FOR_WEIR, TYPE_BOOL},
	{NAMES("schema_name", "table_name"), ON_TABLE, FOR_WEIR, TYPE_TEXT},
	{NAMES("column_name"), ON_COLUMN, FOR_WEIR, TYPE_TEXT},
	{NAMES("import_not_null", "import_collate"), ON_IMPORT, FOR_WEIR, TYPE_BOOL},
	{NAMES("import_default", "import_generated"), ON_IMPORT, FOR_NOTHING, TYPE_BOOL},
	{NAMES("use_remote_estimate", "updatable", "truncatable", "async_capable"),
	 ON_SERVER | ON_TABLE, FOR_NOTHING, TYPE_BOOL},
	{NAMES("fetch_size", "batch_size"), ON_SERVER | ON_TABLE, FOR_NOTHING, TYPE_INT4},
	{NAMES("keep_connections", "parallel_commit"), ON_SERVER, FOR_NOTHING, TYPE_BOOL},
	{NAMES("fdw_startup_cost", "fdw_tuple_cost"), ON_SERVER, FOR_NOTHING, TYPE_FLOAT8},
	{NAMES("extensions"), ON_SERVER, FOR_NOTHING, TYPE_TEXT},
	{NAMES("passfile", "service", "sslcert", "sslkey", "sslpassword", "gssencmode", "gsslib",
	       "krbsrvname"),
	 ON_SERVER | ON_MAPPING, FORBIDDEN},
};

static const struct option_kind *find_kind(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (g_strv_contains(kinds[i].names, name))
			return &kinds[i];
	return NULL;
}

const char *options_find(struct option_list options, const char *name)
{
	return catalog_option(
		&(struct catalog_table){.option_count = options.count, .options = options.items},
		name);
}

void options_set(struct option_list *options, const char *name, const char *value,
		 struct arena *arena)
{
	struct table_option *items = ARENA_NEW(arena, struct table_option, options->count + 1);
	size_t count = 0;

	for (size_t i = 0; i < options->count; i++)
		if (strcmp(options->items[i].name, name) != 0)
			items[count++] = options->items[i];
	if (value)
		items[count++] = (struct table_option){name, value};
	*options = (struct option_list){count, items};
}

bool options_flag(struct option_list options, const char *name, bool otherwise)
{
	const char *text = options_find(options, name);
	struct error unused;
	bool flag;

	return text && flag_parse(text, &flag, &unused) == 0 ? flag : otherwise;
}

static int check_value(const struct option_change *change, enum option_place place,
		       struct arena *arena, struct error *err)
{
	const struct option_kind *kind = find_kind(change->name);
	datum value;

	if (!kind || !(kind->places & place))
		return error_sql(err, "HV00D", "invalid option \"%s\"", change->name);
	if (kind->use == FORBIDDEN)
		return error_set(err, -ENOTSUP,
				 "option \"%s\" is not supported, since Weir lends none of its own "
				 "files or tickets: give the user mapping a password",
				 change->name);
	if (value_parse(kind->type, (struct span){change->value, strlen(change->value)}, NULL,
			arena, &value, err) < 0)
		return error_sql(err, kind->type == TYPE_BOOL ? "42601" : "22023",
				 "option \"%s\" requires a value of type %s", change->name,
				 type_name(kind->type));
	return 0;
}

int options_change(struct option_list *options, struct option_changes changes,
		   enum option_place place, struct arena *arena, struct error *err)
{
	for (const struct option_change *change = changes.items; changes.count--; change++) {
		bool exists = options_find(*options, change->name);

		if (change->action == OPTION_ADD && exists)
			return error_sql(err, "42710", "option \"%s\" provided more than once",
					 change->name);
		if (change->action != OPTION_ADD && !exists)
			return error_sql(err, "42704", "option \"%s\" not found", change->name);
		if (change->value)
			TRY(check_value(change, place, arena, err));
		options_set(options, change->name, change->value, arena);
	}
	return 0;
}

void options_add_connection(struct option_list *options, struct option_list from,
			    struct arena *arena)
{
	for (size_t i = 0; i < from.count; i++) {
		const struct option_kind *kind = find_kind(from.items[i].name);

		if (kind && kind->use == FOR_LIBPQ && *from.items[i].value)
			options_set(options, from.items[i].name, from.items[i].value, arena);
	}
}

struct option_list options_without_secrets(struct option_list options, struct arena *arena)
{
	options_set(&options, "password", NULL, arena);
	return options;
}

const char *options_sql(struct option_list options, struct arena *arena)
{
	struct buffer sql = {0};

	for (size_t i = 0; i < options.count; i++)
		buffer_printf(&sql, "%s%s %s", i ? ", " : "", options.items[i].name,
			      quote_text(arena, options.items[i].value));
	return keep_sql(arena, &sql);
}
