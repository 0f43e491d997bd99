/* The hash, and moving a segment's portions to another. */
#include "weir/storage/segment/transfer.h"

#include <glib.h>

#include "tests/support/test.h"
#include "weir/storage/types/builder.h"
#include "weir/storage/types/value.h"

static struct error err;

/* The buckets were worked out from docs/placement.md. Stored tables depend on them. */
static const struct hash_case {
	const char *name;
	enum type type;
	const char *text;
	uint16_t bucket;
} hash_cases[] = {
	{"zero", TYPE_INT8, "0", 904},
	{"a negative integer", TYPE_INT4, "-7", 432},
	{"an IPv4 address", TYPE_INET, "10.9.8.7", 515},
	{"an IPv6 address", TYPE_INET, "::1", 446},
	{"short text", TYPE_TEXT, "abc", 541},
	{"long text", TYPE_TEXT, "longer than a word", 596},
	{"minus zero is zero", TYPE_FLOAT8, "-0", 904},
	{"a scale does not count", TYPE_NUMERIC, "5.00", 396},
};

static void the_hash_never_changes(void **state)
{
	const struct hash_case *test = *state;
	struct arena arena = {0};
	datum values[2] = {0};
	uint16_t buckets[2];

	assert_ok(value_parse(test->type, (struct span){test->text, strlen(test->text)}, NULL,
			      &arena, values, &err),
		  &err);
	buckets_of(&(struct vector){test->type, values, (uint8_t[]){0, 1}}, 2, 1024, buckets);
	assert_int_equal(buckets[0], test->bucket);
	assert_int_equal(buckets[1], 0);
	arena_free(&arena);
}

static const struct move_case {
	const char *name;
	size_t rows;
	uint32_t bucket_count;
	bool damages;
} move_cases[] = {
	{"split blocks", 100000, 64},
	{"a small load", 3000, 1024},
	{"more buckets than a block has rows", 70000, BUCKETS_MAX},
	{"no buckets", 400000, 0},
	{"a parcel that is damaged on its way", 20000, 64, true},
};

static const struct table_column columns[] = {{"n", TYPE_INT8, .id = 1}, {"t", TYPE_TEXT, .id = 2}};

/* Row n has this text, or NULL if n is a multiple of 5. */
static datum text_of(datum n, struct arena *arena)
{
	const char *text = arena_printf(arena, "%.*s%d", (int)(n % 9), "abcdefgh", (int)n);

	return datum_from_text(arena, text, strlen(text));
}

static void write_rows(struct segment_writer *writer, size_t rows)
{
	struct batch_builder builder;

	batch_builder_init(&builder, NULL, (enum type[]){TYPE_INT8, TYPE_TEXT}, 2);
	for (datum n = 0; n < (datum)rows; n++) {
		batch_builder_set(&builder, 0, n);
		batch_builder_set(&builder, 1, text_of(n, &builder.arena));
		if (n % 5 == 0)
			batch_builder_set_null(&builder, 1);
		if (batch_builder_end_row(&builder) || n + 1 == (datum)rows)
			assert_ok(
				batch_builder_flush(&builder, segment_writer_sink(writer), 0, &err),
				&err);
	}
	batch_builder_free(&builder);
}

struct tally {
	struct row_sink sink;
	uint8_t *seen; /* how often, for each row */
};

static int count_rows(struct row_sink *sink, unsigned worker, const struct batch *batch,
		      struct error *unused)
{
	struct arena arena = {0};

	(void)worker, (void)unused;
	for (size_t row = 0; row < batch->rows; row++) {
		datum n = batch->columns[0].values[row];

		CONTAINER_OF(sink, struct tally, sink)->seen[n]++;
		assert_int_equal(vector_is_null(&batch->columns[1], row), n % 5 == 0);
		assert_true(n % 5 == 0 || value_identical(TYPE_TEXT, batch->columns[1].values[row],
							  text_of(n, &arena)));
	}
	arena_free(&arena);
	return 0;
}

static void assert_each_row_once(struct job *job, const struct segment_set *set, size_t rows)
{
	struct row_source *source = segment_scan_create(job, set, (uint32_t[]){0, 1}, 2);
	struct tally tally = {{count_rows}, g_malloc0(rows)};

	for (size_t piece = 0; piece < source->piece_count; piece++)
		assert_ok(source->read(source, 0, piece, &tally.sink, &err), &err);
	for (size_t n = 0; n < rows; n++)
		assert_int_equal(tally.seen[n], 1);
	g_free(tally.seen);
	segment_scan_destroy(source);
}

/* Every third portion, or all the others. */
static struct segment_info thirds(const struct segment_info *segment, bool moving,
				  struct arena *arena)
{
	bool *keeps = ARENA_NEW(arena, bool, segment->portion_count);

	for (size_t i = 0; i < segment->portion_count; i++)
		keeps[i] = (i % 3 == 0) == moving;
	return segment_narrow(segment, keeps, arena);
}

static void a_copy_and_its_remnant_have_each_row_once(void **state)
{
	const struct move_case *test = *state;
	char *folder = test_make_folder();
	struct store *store = store_of_folder(folder);
	const struct segment_info *whole;
	struct buffer parcel = {0};
	struct arena arena = {0};
	size_t count;
	struct job job;

	job_init(&job, NULL, SIZE_MAX, 1, NULL);

	struct segment_writer *writer = segment_writer_create(&job, store, 1, columns, 2);

	segment_writer_distribute(writer, (struct distribution){test->bucket_count, 0}, true);
	write_rows(writer, test->rows);
	assert_ok(segment_writer_finish(writer, &whole, &count, &err), &err);
	assert_int_equal(count, 1);

	struct segment_info moving = thirds(whole, true, &arena);
	struct segment_info after[2] = {thirds(whole, false, &arena)};
	struct segment_import *import = segment_import_create(&job, store, 2, &moving);

	assert_ok(segment_export(&job, store, &moving, 0, whole->block_count, &parcel, &err), &err);
	parcel.data[parcel.size - 1] ^= test->damages;
	assert_ok(segment_import_add(import, (struct span){parcel.data, parcel.size}, &err), &err);
	assert_ok(segment_import_finish(import, &after[1], &err), &err);
	assert_true(after[1].bytes < whole->bytes / 2);
	assert_int_equal(segment_verify(&job, store, &after[1], &err),
			 test->damages ? -EBADMSG : 0);
	if (!test->damages)
		assert_each_row_once(&job, &(struct segment_set){store, 2, columns, 2, after},
				     test->rows);
	assert_int_equal(segment_import_add(import, (struct span){parcel.data, 30}, &err),
			 -EBADMSG);
	segment_import_destroy(import);
	segment_writer_destroy(writer);
	buffer_free(&parcel);
	arena_free(&arena);
	job_finish(&job);
	store_close(store);
	test_remove_folder(folder);
}

int main(void)
{
	return run_cases(hash_cases, the_hash_never_changes) +
	       run_cases(move_cases, a_copy_and_its_remnant_have_each_row_once);
}
