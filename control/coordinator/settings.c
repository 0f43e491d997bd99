#include "control/coordinator/settings.h"

#include <glib.h>
#include <math.h>

#include "weir/storage/base/clock.h"

#define VALUE_SIZE_MAX 1024

struct definition;

/* Gives the value's usual spelling, for g_free(). */
typedef int normaliser(const struct definition *definition, const char *value, char **normal,
		       struct error *err);

struct definition {
	const char *name;
	const char *initial;
	const char *description;
	normaliser *normalise; /* absent if the setting cannot change */
	const char *choices;   /* separated by bars */
	bool reported;
};

static int invalid(const struct definition *definition, const char *value, struct error *err)
{
	return error_sql(err, "22023", "invalid value for parameter \"%s\": \"%s\"",
			 definition->name, value);
}

static int any_text(const struct definition *definition, const char *value, char **normal,
		    struct error *err)
{
	(void)definition, (void)err;
	*normal = g_strdup(value);
	return 0;
}

static int choice(const struct definition *definition, const char *value, char **normal,
		  struct error *err)
{
	g_auto(GStrv) choices = g_strsplit(definition->choices, "|", 0);

	for (char **each = choices; *each; each++)
		if (g_ascii_strcasecmp(*each, value) == 0)
			return any_text(definition, *each, normal, err);

	g_autofree char *list = g_strjoinv("\" or \"", choices);

	return error_set(err, -ENOTSUP, "%s = \"%s\" is not supported: it can be \"%s\"",
			 definition->name, value, list);
}

static bool is_one_of(const char *value, const char *const *words)
{
	g_autofree char *lower = g_ascii_strdown(value, -1);

	return g_strv_contains(words, lower);
}

#define IS_ONE_OF(value, ...) is_one_of(value, (const char *const[]){__VA_ARGS__, NULL})

static int boolean(const struct definition *definition, const char *value, char **normal,
		   struct error *err)
{
	if (IS_ONE_OF(value, "on", "true", "t", "yes", "y", "1"))
		return choice(definition, "on", normal, err);
	if (IS_ONE_OF(value, "off", "false", "f", "no", "n", "0"))
		return choice(definition, "off", normal, err);
	return invalid(definition, value, err);
}

static int encoding(const struct definition *definition, const char *value, char **normal,
		    struct error *err)
{
	return choice(definition, IS_ONE_OF(value, "utf-8", "unicode") ? "UTF8" : value, normal,
		      err);
}

static int date_style(const struct definition *definition, const char *value, char **normal,
		      struct error *err)
{
	g_auto(GStrv) words = g_strsplit(value, ",", 0);

	for (char **word = words; *word; word++)
		if (!IS_ONE_OF(g_strstrip(*word), "iso", "mdy", "us", "noneuro", "default"))
			return choice(definition, value, normal, err);
	return any_text(definition, definition->initial, normal, err);
}

/* Tables are all in `public`, and a name with no schema is looked for nowhere else. */
static int search_path(const struct definition *definition, const char *value, char **normal,
		       struct error *err)
{
	g_auto(GStrv) schemas = g_strsplit(value, ",", 0);

	for (char **schema = schemas; *schema; schema++)
		if (IS_ONE_OF(g_strstrip(*schema), "public", "\"public\""))
			return any_text(definition, value, normal, err);
	return error_set(err, -ENOTSUP, "a search_path without public is not supported");
}

static int time_zone(const struct definition *definition, const char *value, char **normal,
		     struct error *err)
{
	const struct zone *zone;

	TRY(zone_find(value, &zone, err));
	return any_text(definition, zone_name(zone), normal, err);
}

static const struct {
	const char *name;
	double ms;
} units[] = {{"d", 86400000}, {"h", 3600000}, {"min", 60000}, {"s", 1000},
	     {"ms", 1},	      {"", 1},	      {"us", 0.001}};

/* Negative if the text is not a duration. */
static int64_t parse_duration_ms(const char *text)
{
	char *unit;
	double number = g_ascii_strtod(text, &unit);

	if (unit == text)
		return -1;
	unit += strspn(unit, " ");
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (strcmp(unit, units[i].name) == 0 && number >= 0 &&
		    number * units[i].ms <= INT32_MAX)
			return llrint(number * units[i].ms);
	return -1;
}

static int duration(const struct definition *definition, const char *value, char **normal,
		    struct error *err)
{
	int64_t ms = parse_duration_ms(value);
	size_t unit = 0;

	if (ms < 0)
		return invalid(definition, value, err);
	while (ms % (int64_t)units[unit].ms != 0)
		unit++;
	*normal = g_strdup_printf("%" PRId64 "%s", ms / (int64_t)units[unit].ms,
				  ms ? units[unit].name : "");
	return 0;
}

#define ISOLATION_LEVELS "read committed|read uncommitted"

static const struct definition definitions[] = {
	{"application_name", "", "The client's name for itself.", any_text, .reported = true},
	{"bytea_output", "hex", "Has no effect.", choice, "hex|escape"},
	{"client_encoding", "UTF8", "Text is never converted.", encoding, "UTF8|SQL_ASCII", true},
	{"client_min_messages", "notice", "The least severe messages to send.", choice,
	 "debug5|debug4|debug3|debug2|debug1|debug|log|info|notice|warning|error"},
	{"DateStyle", "ISO, MDY", "The form of dates.", date_style, "ISO, MDY", true},
	{"default_transaction_isolation", "read committed", "Each statement has one snapshot.",
	 choice, ISOLATION_LEVELS},
	{"default_transaction_read_only", "off", "Refuses writes.", boolean, "on|off", true},
	{"extra_float_digits", "1", "Floats are written exactly.", choice, "1|2|3"},
	{"idle_in_transaction_session_timeout", "0", "Has no effect.", duration},
	{"in_hot_standby", "off", "Whether this is a standby.", .reported = true},
	{"integer_datetimes", "on", "Times are whole microseconds.", .reported = true},
	{"IntervalStyle", "postgres", "The form of intervals.", choice, "postgres", true},
	{"is_superuser", "off", "Whether the user manages users.", .reported = true},
	{"lc_collate", "C", "The order of text."},
	{"lc_ctype", "C", "The classes of characters."},
	{"lock_timeout", "0", "Has no effect.", duration},
	{"max_identifier_length", "63", "The longest name, in bytes."},
	{"password_encryption", "scram-sha-256", "How passwords are stored.", choice,
	 "scram-sha-256"},
	{"search_path", "\"$user\", public", "Tables are in public.", search_path},
	{"server_encoding", "UTF8", "The encoding of stored text.", .reported = true},
	{"server_version", "15.0 (Weir " WEIR_VERSION ")", "The dialect, and Weir's version.",
	 .reported = true},
	{"server_version_num", "150000", "The dialect, as a number."},
	{"session_authorization", "", "The user.", .reported = true},
	{"standard_conforming_strings", "on", "Backslashes in strings are plain.", boolean, "on",
	 true},
	{"statement_timeout", "0", "Cancels a statement that takes longer; 0 is never.", duration},
	{"synchronous_commit", "on", "Has no effect: writes are always durable.", boolean,
	 "on|off"},
	{"TimeZone", "UTC", "The zone that times are read and shown in.", time_zone,
	 .reported = true},
	{"transaction_isolation", "read committed", "Each statement has one snapshot.", choice,
	 ISOLATION_LEVELS},
	{"transaction_read_only", "off", "Refuses writes in this transaction.", boolean, "on|off"},
};

#define SETTING_COUNT COUNT_OF(definitions)

struct setting {
	char *current;
	char *after_commit;
	char *after_rollback;
	char *after_reset;
	char *reported;
};

struct settings {
	struct setting items[SETTING_COUNT];
};

/* SETTING_COUNT if there is none. */
static size_t index_of(const char *name)
{
	size_t index = 0;

	while (index < SETTING_COUNT && g_ascii_strcasecmp(definitions[index].name, name) != 0)
		index++;
	return index;
}

static int find_index(const char *name, size_t *index, struct error *err)
{
	*index = index_of(name);
	if (*index == SETTING_COUNT)
		return error_set(err, -ENOTSUP,
				 "configuration parameter \"%s\" is unknown or not supported",
				 name);
	return 0;
}

static const char *value_of(const struct settings *settings, const char *name)
{
	return settings->items[index_of(name)].current;
}

static void replace(char **slot, const char *value)
{
	if (g_strcmp0(*slot, value) == 0)
		return;

	char *old = *slot;

	*slot = g_strdup(value);
	g_free(old);
}

static void assign(struct setting *setting, const char *value, enum setting_scope scope)
{
	replace(&setting->current, value);
	if (scope >= SCOPE_SESSION)
		replace(&setting->after_commit, value);
	if (scope == SCOPE_DEFAULT) {
		replace(&setting->after_rollback, value);
		replace(&setting->after_reset, value);
	}
}

struct settings *settings_create(const char *user, bool is_administrator)
{
	struct settings *settings = g_new0(struct settings, 1);

	for (size_t i = 0; i < SETTING_COUNT; i++)
		assign(&settings->items[i], definitions[i].initial, SCOPE_DEFAULT);
	assign(&settings->items[index_of("session_authorization")], user, SCOPE_DEFAULT);
	if (is_administrator)
		assign(&settings->items[index_of("is_superuser")], "on", SCOPE_DEFAULT);
	return settings;
}

void settings_destroy(struct settings *settings)
{
	for (size_t i = 0; i < SETTING_COUNT; i++) {
		struct setting *setting = &settings->items[i];

		g_free(setting->current);
		g_free(setting->after_commit);
		g_free(setting->after_rollback);
		g_free(setting->after_reset);
		g_free(setting->reported);
	}
	g_free(settings);
}

int settings_set(struct settings *settings, const char *name, const char *value,
		 enum setting_scope scope, struct error *err)
{
	g_autofree char *normal = NULL;
	size_t index;

	TRY(find_index(name, &index, err));

	const struct definition *definition = &definitions[index];

	if (!definition->normalise)
		return error_sql(err, "55P02", "parameter \"%s\" cannot be changed",
				 definition->name);
	if (value && (strlen(value) > VALUE_SIZE_MAX || !g_utf8_validate(value, -1, NULL)))
		return error_sql(err, "22023", "parameter \"%s\" takes at most %d bytes of UTF-8",
				 definition->name, VALUE_SIZE_MAX);
	if (value)
		TRY(definition->normalise(definition, value, &normal, err));
	assign(&settings->items[index], normal ?: settings->items[index].after_reset, scope);
	if (scope == SCOPE_DEFAULT)
		settings_commit(settings);
	return 0;
}

void settings_reset_all(struct settings *settings)
{
	for (size_t i = 0; i < SETTING_COUNT; i++)
		if (!g_str_has_prefix(definitions[i].name, "transaction_"))
			assign(&settings->items[i], settings->items[i].after_reset, SCOPE_SESSION);
}

void settings_show_repeatable_read(struct settings *settings)
{
	assign(&settings->items[index_of("transaction_isolation")], REPEATABLE_READ,
	       SCOPE_TRANSACTION);
}

bool settings_at(const struct settings *settings, size_t index, struct setting_value *found)
{
	if (index >= SETTING_COUNT)
		return false;
	*found = (struct setting_value){definitions[index].name, settings->items[index].current,
					definitions[index].description};
	return true;
}

int settings_find(const struct settings *settings, const char *name, struct setting_value *found,
		  struct error *err)
{
	size_t index;

	TRY(find_index(name, &index, err));
	settings_at(settings, index, found);
	return 0;
}

void settings_report(struct settings *settings,
		     void (*report)(void *context, const char *name, const char *value),
		     void *context)
{
	for (size_t i = 0; i < SETTING_COUNT; i++) {
		struct setting *setting = &settings->items[i];

		if (definitions[i].reported &&
		    g_strcmp0(setting->reported, setting->current) != 0) {
			replace(&setting->reported, setting->current);
			report(context, definitions[i].name, setting->current);
		}
	}
}

/* The next transaction starts from the defaults. */
static void start_afresh(struct settings *settings)
{
	assign(&settings->items[index_of("transaction_read_only")],
	       value_of(settings, "default_transaction_read_only"), SCOPE_DEFAULT);
	assign(&settings->items[index_of("transaction_isolation")],
	       value_of(settings, "default_transaction_isolation"), SCOPE_DEFAULT);
}

void settings_commit(struct settings *settings)
{
	for (size_t i = 0; i < SETTING_COUNT; i++) {
		struct setting *setting = &settings->items[i];

		replace(&setting->current, setting->after_commit);
		replace(&setting->after_rollback, setting->after_commit);
	}
	start_afresh(settings);
}

void settings_rollback(struct settings *settings)
{
	for (size_t i = 0; i < SETTING_COUNT; i++)
		assign(&settings->items[i], settings->items[i].after_rollback, SCOPE_SESSION);
	start_afresh(settings);
}

const struct zone *settings_zone(const struct settings *settings)
{
	const struct zone *zone;
	struct error err;

	/* The name is one that zone_name() gave, and zones are never forgotten. */
	if (zone_find(value_of(settings, "TimeZone"), &zone, &err) < 0)
		g_assert_not_reached();
	return zone;
}

uint64_t settings_timeout_ns(const struct settings *settings)
{
	return (uint64_t)parse_duration_ms(value_of(settings, "statement_timeout")) * NS_PER_MS;
}

bool settings_read_only(const struct settings *settings)
{
	return strcmp(value_of(settings, "transaction_read_only"), "on") == 0;
}

bool settings_show_severity(const struct settings *settings, const char *severity)
{
	const char *least = value_of(settings, "client_min_messages");

	return strcmp(least, "error") != 0 &&
	       (strcmp(least, "warning") != 0 || strcmp(severity, "WARNING") == 0);
}
