/* Finds time zones by name: tzdata's, abbreviations and fixed offsets. */
#include <glib.h>
#include <math.h>
#include <stdio.h>

#include "storage/types/cursor.h"
#include "storage/types/operations.h"
#include "storage/types/zone_rules.h"
#include "weir/storage/types/calendar.h"

#define ZONE_FOLDER "/usr/share/zoneinfo"
#define ZONE_NAME_MAX 64
#define OFFSET_HOURS_MAX 167

struct zone {
	char name[ZONE_NAME_MAX];
	struct zone_rules rules;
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
	} else {
		g_free(zone->rules.change_times);
		g_free(zone->rules.offsets);
	}
	g_mutex_unlock(&zones_lock);
	return kept;
}

static const struct zone *fixed_zone(int minutes_east)
{
	struct zone zone = {.rules.to_standard.offset = minutes_east * 60};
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
	size_t size;

	/* This one differs between machines. */
	if (strcasestr(name, "localtime"))
		return NULL;
	for (char **part = parts; *part; part++)
		if (!descend(path, *part))
			return NULL;
	if (!g_file_get_contents(path->str, &content, &size, NULL) ||
	    !zone_rules_from_file((struct span){content, size}, &zone.rules))
		return NULL;
	g_strlcpy(zone.name, path->str + sizeof(ZONE_FOLDER), sizeof(zone.name));
	return remember(&zone);
}

static int find_by_name(struct span name, const struct zone **zone, struct error *err)
{
	char terminated[ZONE_NAME_MAX] = "";
	struct zone_rules rules;

	*zone = NULL;
	if (span_is_word(name, "utc") || span_is_word(name, "etc/utc"))
		return 0;
	if (zone_rules_from_posix(name, &rules) && !rules.to_daylight.month) {
		*zone = fixed_zone(rules.to_standard.offset / 60);
		return 0;
	}
	if (name.size && name.size < sizeof(terminated) && !memchr(name.data, 0, name.size)) {
		*zone = recall(memcpy(terminated, name.data, name.size));
		if (!*zone)
			*zone = load_zone(terminated);
	}
	return *zone ? 0 : input_error(err, "22023", "time zone not recognized", name);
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

int64_t zone_offset_us(const struct zone *zone, datum instant)
{
	int64_t unix_time =
		floor_divide(instant, US_PER_SECOND) + TIMESTAMP_UNIX_OFFSET_US / US_PER_SECOND;

	return zone ? zone_rules_offset(&zone->rules, unix_time) * US_PER_SECOND : 0;
}

int64_t zone_local_offset_us(const struct zone *zone, datum local)
{
	local = MIN(MAX(local, TIMESTAMP_FIRST), TIMESTAMP_END);

	int64_t before = zone_offset_us(zone, local - US_PER_DAY);
	int64_t after = zone_offset_us(zone, local + US_PER_DAY);

	return before != after && zone_offset_us(zone, local - after) == after ? after : before;
}
