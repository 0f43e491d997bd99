#include "tests/e2e/model.h"

#include <stdlib.h>

struct tally {
	uint64_t count;
	__int128 number;
};

struct group {
	const struct model_row *first;
	uint64_t rows;
	struct tally tallies[MODEL_ITEMS_MAX];
};

char *model_sql(const struct model_query *query, const char *table)
{
	static const char *const calls[] = {"count(DISTINCT ", "count(", "sum(", "min(", "max("};
	GString *sql = g_string_new(query->aggregate_count ? "SELECT" : "SELECT DISTINCT");

	for (size_t i = 0; i < query->key_count; i++)
		g_string_append_printf(sql, " c%d,", query->keys[i]);
	for (size_t i = 0; i < query->aggregate_count; i++)
		g_string_append_printf(sql, " %sc%d),", calls[query->aggregates[i].function],
				       query->aggregates[i].column);
	g_string_truncate(sql, sql->len - 1);
	g_string_append_printf(sql, " FROM %s", table);
	if (query->big_at_least)
		g_string_append_printf(sql, " WHERE c2 >= '%s'", query->big_at_least);
	for (size_t i = 0; query->aggregate_count && i < query->key_count; i++)
		g_string_append_printf(sql, "%s%zu", i ? ", " : " GROUP BY ", i + 1);
	if (query->rows_at_least)
		g_string_append_printf(sql, " HAVING count(*) >= %" PRIu64, query->rows_at_least);
	return g_string_free(sql, false);
}

static bool is_wanted(const struct model_query *query, const struct model_row *row)
{
	const char *big = row->cells[COLUMN_BIG];

	return !query->big_at_least ||
	       (big && strtoll(big, NULL, 10) >= strtoll(query->big_at_least, NULL, 10));
}

static struct group *group_of(GHashTable *groups, const struct model_query *query,
			      const struct model_row *row)
{
	GString *key = g_string_new("");

	for (size_t i = 0; i < query->key_count; i++)
		g_string_append_c(g_string_append(key, row->cells[query->keys[i]] ?: "\n"), ',');

	struct group *group = g_hash_table_lookup(groups, key->str);

	if (group) {
		g_string_free(key, true);
		return group;
	}
	group = g_new0(struct group, 1);
	group->first = row;
	g_hash_table_insert(groups, g_string_free(key, false), group);
	return group;
}

/* `seen` holds each pair of a tally and a value. */
static void add_cell(struct tally *tally, enum model_function function, const char *cell,
		     GHashTable *seen)
{
	if (function == MODEL_COUNT_DISTINCT) {
		tally->count += g_hash_table_add(seen, g_strdup_printf("%p %s", tally, cell));
		return;
	}

	int64_t number = strtoll(cell, NULL, 10);

	if (function == MODEL_SUM)
		tally->number += number;
	else if (!tally->count || (function == MODEL_MIN) == (number < tally->number))
		tally->number = number;
	tally->count++;
}

static void append_digits(GString *text, unsigned __int128 number)
{
	if (number >= 10)
		append_digits(text, number / 10);
	g_string_append_c(text, (char)('0' + number % 10));
}

static void append_group(GString *text, const struct model_query *query, const struct group *group)
{
	for (size_t i = 0; i < query->key_count; i++)
		g_string_append_c(g_string_append(text, group->first->cells[query->keys[i]] ?: ""),
				  ',');
	for (size_t i = 0; i < query->aggregate_count; i++) {
		const struct tally *tally = &group->tallies[i];

		if (query->aggregates[i].function <= MODEL_COUNT)
			append_digits(text, tally->count);
		else if (tally->number < 0)
			append_digits(g_string_append_c(text, '-'), -tally->number);
		else if (tally->count)
			append_digits(text, tally->number);
		g_string_append_c(text, ',');
	}
	text->str[text->len - 1] = '\n';
}

char *model_answer(const struct model_query *query, const struct model_row *rows, size_t count)
{
	g_autoptr(GHashTable) groups =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GString *text = g_string_new("");
	GHashTableIter each;
	void *entry;

	/* Without keys there is a group even when there are no rows. */
	if (query->key_count == 0)
		group_of(groups, query, NULL);
	for (const struct model_row *row = rows; row < rows + count; row++) {
		if (!is_wanted(query, row))
			continue;

		struct group *group = group_of(groups, query, row);

		group->rows++;
		for (size_t i = 0; i < query->aggregate_count; i++)
			if (row->cells[query->aggregates[i].column])
				add_cell(&group->tallies[i], query->aggregates[i].function,
					 row->cells[query->aggregates[i].column], seen);
	}
	for (g_hash_table_iter_init(&each, groups); g_hash_table_iter_next(&each, NULL, &entry);)
		if (((struct group *)entry)->rows >= query->rows_at_least)
			append_group(text, query, entry);
	return g_string_free(text, false);
}
