#include "tests/soak/question.h"

#include <inttypes.h>
#include <stdlib.h>

void period_append(GString *sql, const char *column, struct period period)
{
	g_string_append_printf(sql, " WHERE %s >= ", column);
	time_append(sql, period.from_s);
	g_string_append_printf(sql, " AND %s < ", column);
	time_append(sql, period.until_s);
}

static void append_key(GString *sql, const struct question *question, enum field key)
{
	if (key != FIELD_TIME)
		g_string_append_printf(sql, "%s, ", field_names[key]);
	else if (question->slide_s == question->window_s)
		g_string_append_printf(sql, "tumble(ts, '%" PRId64 " s') w, ", question->window_s);
	else
		g_string_append_printf(sql, "hop(ts, '%" PRId64 " s', '%" PRId64 " s') w, ",
				       question->window_s, question->slide_s);
}

void question_append(GString *sql, const struct question *question, const char *table,
		     const struct period *period)
{
	g_autofree char *distinct = g_strdup_printf(
		question->is_copied ? "count(DISTINCT (%s, copy))" : "count(DISTINCT %s)",
		field_names[question->counted]);

	g_string_append(sql, "SELECT ");
	for (size_t i = 0; i < question->key_count; i++)
		append_key(sql, question, question->keys[i]);
	if (question->measures & MEASURE_DISTINCT)
		g_string_append_printf(sql, "%s different, ", distinct);
	if (question->measures & MEASURE_TOTALS)
		g_string_append(sql, "count(*), sum(bytes), max(bytes), ");
	g_string_truncate(sql, sql->len - strlen(", "));
	g_string_append_printf(sql, " FROM %s%s", table, question->is_copied ? ", copies" : "");
	if (period)
		period_append(sql, "ts", *period);
	if (question->ports_below)
		g_string_append_printf(sql, " %s port < %" PRId64, period ? "AND" : "WHERE",
				       question->ports_below);
	for (size_t i = 0; i < question->key_count; i++)
		g_string_append_printf(sql, i ? ", %zu" : " GROUP BY %zu", i + 1);
	if (question->distinct_above)
		g_string_append_printf(sql, " HAVING %s > %" PRIu64, distinct,
				       question->distinct_above);
}

struct tuple {
	int64_t keys[QUESTION_KEYS_MAX];
	int64_t counted;
	int64_t bytes;
};

static void add_tuples(GArray *tuples, const struct question *question, struct period period,
		       struct row row)
{
	int64_t port = row.cells[FIELD_PORT], time_s = row.cells[FIELD_TIME];
	struct tuple tuple = {{0}, row.cells[question->counted], row.cells[FIELD_BYTES]};
	/* With no windows, a row's second stands in for its one window. */
	int64_t window_s = question->window_s ?: 1, slide_s = question->slide_s ?: 1;

	if (question->ports_below && (port == CELL_NULL || port >= question->ports_below))
		return;
	for (int64_t start_s = time_s - time_s % slide_s; start_s + window_s > time_s;
	     start_s -= slide_s) {
		row.cells[FIELD_TIME] = start_s;
		for (size_t i = 0; i < question->key_count; i++)
			tuple.keys[i] = row.cells[question->keys[i]];
		if (start_s >= period.from_s && start_s < period.until_s)
			g_array_append_val(tuples, tuple);
	}
}

static int compare_tuples(const void *left_tuple, const void *right_tuple)
{
	const struct tuple *left = left_tuple, *right = right_tuple;

	for (size_t i = 0; i < QUESTION_KEYS_MAX; i++)
		if (left->keys[i] != right->keys[i])
			return left->keys[i] < right->keys[i] ? -1 : 1;
	return (left->counted > right->counted) - (left->counted < right->counted);
}

static void add_group(GPtrArray *lines, const struct question *question, const struct tuple *tuples,
		      size_t count)
{
	uint64_t distinct = 0, copies = question->is_copied ? COPY_COUNT : 1;
	int64_t sum = 0, most = CELL_NULL;

	for (size_t i = 0; i < count; i++) {
		/* A pair is not NULL, even if one of its members is. */
		if (tuples[i].counted != CELL_NULL || question->is_copied)
			distinct += !i || tuples[i].counted != tuples[i - 1].counted;
		sum += tuples[i].bytes;
		most = MAX(most, tuples[i].bytes);
	}
	if (question->distinct_above && distinct * copies <= question->distinct_above)
		return;

	GString *line = g_string_new(NULL);

	for (size_t i = 0; i < question->key_count; i++) {
		cell_append(line, question->keys[i], tuples->keys[i]);
		g_string_append_c(line, ',');
	}
	if (question->measures & MEASURE_DISTINCT)
		g_string_append_printf(line, "%" PRIu64 ",", distinct * copies);
	if (question->measures & MEASURE_TOTALS && count)
		g_string_append_printf(line, "%" PRIu64 ",%" PRIu64 ",%" PRId64 ",", count * copies,
				       (uint64_t)sum * copies, most);
	else if (question->measures & MEASURE_TOTALS)
		g_string_append(line, "0,,,");
	g_ptr_array_add(lines, g_string_free(g_string_truncate(line, line->len - 1), false));
}

GPtrArray *question_answer(const struct question *question, struct period period, uint64_t seed,
			   struct contents contents)
{
	g_autoptr(GArray) gathered = g_array_new(false, false, sizeof(struct tuple));
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	for (uint32_t batch = contents.first; batch < contents.end + BATCHES_AHEAD_MAX; batch++) {
		bool matters = contents_loaded(contents, batch) &&
			       batch_start_s(batch) + BATCH_SPAN_S > period.from_s &&
			       batch_start_s(batch) < period.until_s + question->window_s;

		for (uint32_t i = 0; matters && i < batch_row_count(batch); i++)
			add_tuples(gathered, question, period, batch_row(seed, batch, i));
	}
	g_array_sort(gathered, compare_tuples);

	const struct tuple *tuples = (const struct tuple *)gathered->data;

	for (size_t first = 0, end = 1; end <= gathered->len; end++) {
		if (end < gathered->len &&
		    memcmp(tuples[first].keys, tuples[end].keys, sizeof(tuples->keys)) == 0)
			continue;
		add_group(lines, question, tuples + first, end - first);
		first = end;
	}
	if (!gathered->len && !question->key_count)
		add_group(lines, question, NULL, 0);
	return lines;
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

char *answers_differ(GPtrArray *found, GPtrArray *expected)
{
	g_ptr_array_sort(found, compare_lines);
	g_ptr_array_sort(expected, compare_lines);
	for (unsigned i = 0; i < MAX(found->len, expected->len); i++) {
		const char *given = i < found->len ? found->pdata[i] : "nothing";
		const char *wanted = i < expected->len ? expected->pdata[i] : "nothing";

		if (strcmp(given, wanted) != 0)
			return g_strdup_printf("it gave %u rows and the model %u; in order, row %u "
					       "is \"%s\" and the model's \"%s\"",
					       found->len, expected->len, i + 1, given, wanted);
	}
	return NULL;
}
