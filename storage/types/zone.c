/* Time zones: fixed offsets, and tzdata's zones through GLib. */
#include <glib.h>
#include <math.h>
#include <stdio.h>

#include "storage/types/cursor.h"
#include "storage/types/operations.h"
#include "weir/storage/types/calendar.h"

#define ZONE_FOLDER "/usr/share/zoneinfo"
#define ZONE_NAME_MAX 64
#define OFFSET_HOURS_MAX 167
#define CYCLE_DAYS 146097 /* the calendar repeats every 400 years */

struct zone {
	char name[ZONE_NAME_MAX];
	GTimeZone *rules; /* absent for a fixed offset */
	int64_t offset_us;
};

/* Zones by their names in lower case. There are only so many of them, and none is ever freed. */
static GHashTable *zones;
static GMutex zones_lock;

static const struct {
	const char *name;
	int minutes;
} abbreviations[] = {
	{"z", 0},      {"zulu", 0},    {"ut", 0},      {"utc", 0},    {"uct", 0},    {"gmt", 0},
	{"wet", 0},    {"bst", 60},    {"cet", 60},    {"cest", 120}, {"met", 60},   {"mest", 120},
	{"eet", 120},  {"eest", 180},  {"sast", 120},  {"hkt", 480},  {"awst", 480}, {"jst", 540},
	{"kst", 540},  {"acst", 570},  {"acdt", 630},  {"aest", 600}, {"aedt", 660}, {"nzst", 720},
	{"nzdt", 780}, {"nst", -210},  {"ndt", -150},  {"ast", -240}, {"adt", -180}, {"est", -300},
	{"edt", -240}, {"cst", -360},  {"cdt", -300},  {"mst", -420}, {"mdt", -360}, {"pst", -480},
	{"pdt", -420}, {"akst", -540}, {"akdt", -480}, {"hst", -600},
};

static const struct zone *recall(const char *name)
{
	g_autofree char *key = g_ascii_strdown(name, -1);

	g_mutex_lock(&zones_lock);
	const struct zone *zone = zones ? g_hash_table_lookup(zones, key) : NULL;
	g_mutex_unlock(&zones_lock);
	return zone;
}

/* Takes over the zone's rules. */
static const struct zone *remember(const struct zone *zone)
{
	g_autofree char *key = g_ascii_strdown(zone->name, -1);

	g_mutex_lock(&zones_lock);
	if (!zones)
		zones = g_hash_table_new(g_str_hash, g_str_equal);

	struct zone *kept = g_hash_table_lookup(zones, key);

	if (!kept) {
		kept = g_memdup2(zone, sizeof(*zone));
		g_hash_table_insert(zones, g_steal_pointer(&key), kept);
	} else if (zone->rules) {
		g_time_zone_unref(zone->rules);
	}
	g_mutex_unlock(&zones_lock);
	return kept;
}

static const struct zone *fixed_zone(int minutes_east)
{
	struct zone zone = {.offset_us = minutes_east * US_PER_MINUTE};
	int minutes = abs(minutes_east);
	char size[16];

	if (!minutes)
		return NULL;
	snprintf(size, sizeof(size), minutes % 60 ? "%02d:%02d" : "%02d", minutes / 60,
		 minutes % 60);
	snprintf(zone.name, sizeof(zone.name), minutes_east > 0 ? "<+%s>-%s" : "<-%s>+%s", size,
		 size);
	return remember(&zone);
}

/* Adds the entry that matches `part` in any case. Names come only from listings, so no path that a
 * user writes can leave the folder. */
static bool descend(GString *path, const char *part)
{
	g_autoptr(GDir) folder = g_dir_open(path->str, 0, NULL);

	for (const char *entry; folder && (entry = g_dir_read_name(folder));) {
		if (!g_ascii_strcasecmp(entry, part)) {
			g_string_append_printf(path, "/%s", entry);
			return true;
		}
	}
	return false;
}

static const struct zone *load_zone(const char *name)
{
	g_auto(GStrv) parts = g_strsplit(name, "/", -1);
	g_autoptr(GString) path = g_string_new(ZONE_FOLDER);
	g_autofree char *content = NULL;
	struct zone zone = {0};

	/* One counts leap seconds, and the other differs between machines. */
	if (!parts[0] || !g_ascii_strcasecmp(parts[0], "right") || strcasestr(name, "localtime"))
		return NULL;
	for (char **part = parts; *part; part++)
		if (!descend(path, *part))
			return NULL;
	if (!g_file_get_contents(path->str, &content, NULL, NULL) ||
	    !g_str_has_prefix(content, "TZif"))
		return NULL;
	zone.rules = g_time_zone_new_identifier(path->str);
	g_strlcpy(zone.name, path->str + sizeof(ZONE_FOLDER), sizeof(zone.name));
	return zone.rules ? remember(&zone) : NULL;
}

static bool is_label_character(char character)
{
	return character != '>';
}

/* A label, which means nothing, then hours and minutes west of Greenwich. */
static bool parse_posix_offset(struct span name, int *minutes_east)
{
	struct cursor cursor = cursor_over(name);
	uint64_t hours;
	uint64_t minutes = 0;

	if (cursor_accept(&cursor, '<')) {
		cursor_take(&cursor, is_label_character);
		cursor_accept(&cursor, '>');
	} else {
		cursor_take(&cursor, is_letter);
	}

	bool east = cursor_sign(&cursor);

	if (!cursor_number(&cursor, &hours) ||
	    (cursor_accept(&cursor, ':') && !cursor_number(&cursor, &minutes)) ||
	    cursor_left(&cursor) || hours > OFFSET_HOURS_MAX || minutes > 59)
		return false;
	*minutes_east = (int)(hours * 60 + minutes) * (east ? 1 : -1);
	return true;
}

static int find_by_name(struct span name, const struct zone **zone, struct error *err)
{
	char terminated[ZONE_NAME_MAX] = "";
	int minutes_east;

	*zone = NULL;
	if (span_is_word(name, "utc") || span_is_word(name, "etc/utc"))
		return 0;
	if (name.size && name.size < sizeof(terminated) && !memchr(name.data, 0, name.size)) {
		*zone = recall(memcpy(terminated, name.data, name.size));
		if (!*zone)
			*zone = load_zone(terminated);
	}
	if (*zone)
		return 0;
	if (!parse_posix_offset(name, &minutes_east))
		return input_error(err, "22023", "time zone not recognized", name);
	*zone = fixed_zone(minutes_east);
	return 0;
}

int zone_find(const char *name, const struct zone **zone, struct error *err)
{
	char *end;
	double minutes = g_ascii_strtod(name, &end) * 60;

	if (end == name || *end || fabs(minutes) > OFFSET_HOURS_MAX * 60 ||
	    minutes != floor(minutes))
		return find_by_name((struct span){name, strlen(name)}, zone, err);
	*zone = fixed_zone((int)minutes);
	return 0;
}

int zone_find_in_value(struct span name, const struct zone **zone, struct error *err)
{
	for (size_t i = 0; i < COUNT_OF(abbreviations); i++) {
		if (span_is_word(name, abbreviations[i].name)) {
			*zone = fixed_zone(abbreviations[i].minutes);
			return 0;
		}
	}
	return find_by_name(name, zone, err);
}

const char *zone_name(const struct zone *zone)
{
	return zone ? zone->name : "UTC";
}

static int64_t look_up_offset(const struct zone *zone, int64_t day, int64_t second)
{
	/* GLib follows a zone's last rule only as far as the year 2999. */
	if (day >= 2 * CYCLE_DAYS)
		day = CYCLE_DAYS + day % CYCLE_DAYS;

	int64_t unix_time = day * 86400 + second + TIMESTAMP_UNIX_OFFSET_US / US_PER_SECOND;
	int period = g_time_zone_find_interval(zone->rules, G_TIME_TYPE_UNIVERSAL, unix_time);

	return g_time_zone_get_offset(zone->rules, period) * US_PER_SECOND;
}

int64_t zone_offset_us(const struct zone *zone, datum instant)
{
	/* GLib searches a zone's history from its start, so each thread keeps the days that it has
	 * found to have one offset throughout. */
	static _Thread_local struct steady_day {
		const struct zone *zone;
		int64_t day;
		int64_t offset_us;
	} steady_days[64];

	if (!zone || !zone->rules)
		return zone ? zone->offset_us : 0;

	int64_t day = floor_divide(instant, US_PER_DAY);
	struct steady_day *steady = &steady_days[(uint64_t)day % COUNT_OF(steady_days)];

	if (steady->zone == zone && steady->day == day)
		return steady->offset_us;

	int64_t offset_us = look_up_offset(zone, day, 0);

	if (offset_us != look_up_offset(zone, day, 86399))
		return look_up_offset(zone, day, floor_modulo(instant, US_PER_DAY) / US_PER_SECOND);
	*steady = (struct steady_day){zone, day, offset_us};
	return offset_us;
}

int64_t zone_local_offset_us(const struct zone *zone, datum local)
{
	if (!zone || !zone->rules)
		return zone_offset_us(zone, 0);
	local = MIN(MAX(local, TIMESTAMP_FIRST), TIMESTAMP_END);

	int64_t before = zone_offset_us(zone, local - US_PER_DAY);
	int64_t after = zone_offset_us(zone, local + US_PER_DAY);

	return before != after && zone_offset_us(zone, local - after) == after ? after : before;
}
