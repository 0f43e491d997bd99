/* Draws a class's meaning from its number, and then words it by the number of the spelling. */
#include "tools/bench/rules.h"

#include "weir/storage/base/arena.h"
#include "weir/storage/base/random.h"

#define FAMILY_SIZE 10
#define UNRELATED_COUNT 6
#define CONDITIONS_MAX 6
#define PORTS_MAX 4

enum overlap {
	OVERLAP_NARROWER,
	OVERLAP_COARSER,
	OVERLAP_THRESHOLD,
	OVERLAP_AGGREGATE,
};

struct rule {
	int minutes;
	int slide_minutes;
	const char *keys[2]; /* the second may be NULL */
	const char *counted;
	const char *extra; /* an aggregate, or NULL */
	int threshold;

	int protocol;
	int least_bytes;
	int least_port;
	int port_count;
	int ports[PORTS_MAX];
	int network; /* the first byte of a /2, or -1 */
	int least_device;
};

struct writer {
	struct arena arena;
	uint64_t random;
	size_t condition_count;
	const char *conditions[CONDITIONS_MAX];
};

#define TEXT(...) arena_printf(&writer->arena, __VA_ARGS__)

static int draw(uint64_t *random, size_t bound)
{
	return (int)random_below(random, bound);
}

static struct rule draw_rule(uint64_t seed, size_t class)
{
	static const char *const groupings[][3] = {{"dst_ip", NULL, "src_ip"},
						   {"src_ip", NULL, "dst_ip"},
						   {"dst_port", NULL, "src_ip"},
						   {"inout_id", "dev_id", "src_ip"},
						   {"src_ip", "dst_port", "dst_ip"}};
	static const int windows[][2] = {{1, 1}, {1, 1}, {5, 5}, {10, 10}, {10, 5}};
	static const int services[] = {53, 80, 443};
	uint64_t random = random_mix(seed) + random_mix(class);
	const char *const *grouping = groupings[draw(&random, COUNT_OF(groupings))];
	const int *window = windows[draw(&random, COUNT_OF(windows))];
	struct rule rule = {window[0], window[1], {grouping[0], grouping[1]}, grouping[2]};

	rule.threshold = 1 + draw(&random, 20);
	rule.protocol = draw(&random, 4) ? 6 : 17;
	rule.least_bytes = 41 + (int)class; /* which keeps the classes apart */
	rule.least_port = 1025 + draw(&random, 30000);
	rule.port_count = draw(&random, PORTS_MAX + 1);
	for (int i = 0; i < rule.port_count; i++)
		rule.ports[i] =
			i ? draw(&random, 1024) : services[draw(&random, COUNT_OF(services))];
	rule.network = draw(&random, 3) ? -1 : 64 * draw(&random, 3);
	return rule;
}

static struct rule rule_of_class(uint64_t seed, size_t class)
{
	if (class % FAMILY_SIZE < UNRELATED_COUNT)
		return draw_rule(seed, class);
	struct rule rule = draw_rule(seed, class - UNRELATED_COUNT);

	switch (class % FAMILY_SIZE - UNRELATED_COUNT) {
	case OVERLAP_NARROWER:
		rule.least_device = 2;
		break;
	case OVERLAP_COARSER:
		rule.minutes = rule.slide_minutes = 60;
		break;
	case OVERLAP_THRESHOLD:
		rule.threshold *= 2;
		break;
	default:
		rule.extra = "sum(bytes)";
	}
	return rule;
}

static int choose(struct writer *writer, size_t bound)
{
	return draw(&writer->random, bound);
}

static const char *word_at_least(struct writer *writer, const char *value, int least)
{
	switch (choose(writer, 5)) {
	case 0:
		return TEXT("%s >= %d", value, least);
	case 1:
		return TEXT("%s > %d", value, least - 1);
	case 2:
		return TEXT("%d <= %s", least, value);
	case 3:
		return TEXT("NOT %s < %d", value, least);
	default:
		return TEXT("(%s = %d OR %s > %d)", value, least, value, least);
	}
}

/* The same, for a positive bound on an integer column, in a way that no normal form sees through.
 */
static const char *disguise_at_least(struct writer *writer, const char *column, int least)
{
	int number = 1 + choose(writer, 1000);
	int larger = number + 1 + choose(writer, 1000);

	switch (choose(writer, 4)) {
	case 0:
		return TEXT("%s::bigint * %d / %d >= %d", column, larger, number,
			    least * larger / number);
	case 1:
		return TEXT("%s::bigint + %d > %d", column, number, least + number - 1);
	case 2:
		return TEXT("CASE WHEN %s < %d THEN %d ELSE %s END >= %d", column, least, -number,
			    column, least);
	default:
		return TEXT("(%s >= %d AND dev_id < %d OR %s >= %d AND (dev_id < %d) IS NOT TRUE)",
			    column, least, number, column, least, number);
	}
}

static const char *word_list(struct writer *writer, const char *column, const int *items, int count)
{
	int first = choose(writer, (size_t)count), style = choose(writer, 4);
	const char *list = "";

	for (int i = 0; i < count; i++) {
		int item = items[(first + i) % count];

		if (style == 0)
			list = TEXT("%s%s%s = %d", list, i ? " OR " : "", column, item);
		else
			list = TEXT("%s%s%d", list, i ? ", " : "", item);
	}
	return style == 0   ? TEXT("(%s)", list)
	       : style == 1 ? TEXT("%s IN (%s)", column, list)
	       : style == 2 ? TEXT("%s = ANY (ARRAY[%s])", column, list)
			    : TEXT("NOT %s NOT IN (%s)", column, list);
}

static const char *word_network(struct writer *writer, int first)
{
	switch (choose(writer, 3)) {
	case 0:
		return TEXT("src_ip <<= '%d.0.0.0/2'", first);
	case 1:
		return TEXT("'%d.0.0.0/2' >>= src_ip", first);
	default:
		return TEXT("src_ip BETWEEN '%d.0.0.0/2' AND '%d.255.255.255'", first, first + 63);
	}
}

/* At a random place among the others. */
static void add_condition(struct writer *writer, const char *condition)
{
	int at = choose(writer, writer->condition_count + 1);

	writer->conditions[writer->condition_count++] = writer->conditions[at];
	writer->conditions[at] = condition;
}

static const char *take_conditions(struct writer *writer, size_t count)
{
	const char *all = writer->conditions[--writer->condition_count];

	while (--count)
		all = TEXT("%s AND %s", all, writer->conditions[--writer->condition_count]);
	return all;
}

static const char *word_minutes(struct writer *writer, int minutes)
{
	return choose(writer, 2) ? TEXT("interval '%d minutes'", minutes)
				 : TEXT("interval '%d seconds'", 60 * minutes);
}

static const char *word_window(struct writer *writer, const struct rule *rule)
{
	const char *size = word_minutes(writer, rule->minutes);

	if (rule->slide_minutes == rule->minutes && choose(writer, 3))
		return TEXT("tumble(ts, %s)", size);
	return TEXT("hop(ts, %s, %s)", size, word_minutes(writer, rule->slide_minutes));
}

static const char *word_source(struct writer *writer, const char *table)
{
	if (choose(writer, 3))
		return table;
	size_t count = 1 + (size_t)choose(writer, writer->condition_count - 1);

	return TEXT("(SELECT * FROM %s WHERE %s) e", table, take_conditions(writer, count));
}

static void add_conditions(struct writer *writer, const struct rule *rule, bool needs_solver)
{
	add_condition(writer, word_list(writer, "proto", &rule->protocol, 1));
	add_condition(writer, word_at_least(writer, "bytes", rule->least_bytes));
	add_condition(writer, (needs_solver ? disguise_at_least : word_at_least)(writer, "src_port",
										 rule->least_port));
	if (rule->network >= 0)
		add_condition(writer, word_network(writer, rule->network));
	if (rule->least_device)
		add_condition(writer, word_at_least(writer, "dev_id", rule->least_device));
}

static const char *word_rule(struct writer *writer, const struct rule *rule, const char *table)
{
	const char *const *keys = rule->keys;
	bool is_port_key = strcmp(keys[1] ?: keys[0], "dst_port") == 0;
	bool is_nested = !choose(writer, 3);
	const char *count = TEXT("count(DISTINCT %s)", rule->counted);
	const char *having = word_at_least(writer, is_nested ? "n" : count, rule->threshold + 1);

	if (rule->port_count) {
		const char *ports = word_list(writer, "dst_port", rule->ports, rule->port_count);

		if (is_port_key && choose(writer, 2))
			having = TEXT("%s AND %s", ports, having);
		else
			add_condition(writer, ports);
	}
	const char *window = word_window(writer, rule);
	const char *source = word_source(writer, table);
	const char *key_list = keys[1] ? TEXT("%s, %s", keys[0], keys[1]) : keys[0];
	const char *group_by = choose(writer, 2) ? TEXT("w, %s", key_list)
			       : keys[1]	 ? "3, 2, 1"
						 : "2, 1";
	const char *grouped =
		TEXT("SELECT %s AS w, %s, %s AS n%s FROM %s WHERE %s GROUP BY %s", window, key_list,
		     count, rule->extra ? TEXT(", %s AS extra", rule->extra) : "", source,
		     take_conditions(writer, writer->condition_count), group_by);

	return is_nested ? TEXT("SELECT * FROM (%s) g WHERE %s", grouped, having)
			 : TEXT("%s HAVING %s", grouped, having);
}

void rule_write(uint64_t seed, size_t class, size_t spelling, const char *table, struct buffer *sql)
{
	struct writer writer = {{sql->budget}, random_mix(random_mix(seed) + class) + spelling};
	struct rule rule = rule_of_class(seed, class);

	add_conditions(&writer, &rule, (class + class / FAMILY_SIZE + spelling) % 10 == 0);
	buffer_printf(sql, "%s", word_rule(&writer, &rule, table));
	arena_free(&writer.arena);
}
