#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "storage/segment/reader.h"
#include "tests/storage/segment/shapes.h"
#include "tests/support/test.h"
#include "tests/support/unindexed.h"
#include "weir/storage/io/file.h"
#include "weir/storage/segment/transfer.h"

/* A table of row numbers and a shape, with a third column that was added after it was written. */
struct fixture {
	const struct shape *shape;
	char *folder;
	struct job job;
	struct table_column columns[3];
	uint64_t rows;
	struct segment_writer *writer;
	struct column_positions blooms;
	struct segment_set set;

	struct row_sink checker;
	_Atomic uint64_t rows_seen;
	_Atomic uint64_t row_sum;
};

static const struct shape *const small_numbers = &shapes[1];
static const struct shape *const mixed_addresses = &shapes[13];
static struct error err;

static void open_fixture(struct fixture *fixture, const struct shape *shape)
{
	*fixture = (struct fixture){shape, test_make_folder(),
				    .columns = {{.type = TYPE_INT8, .id = 1},
						{.type = shape->type, .id = 2},
						{.type = TYPE_TEXT, .id = 3}}};
	fixture->set = (struct segment_set){store_of_folder(fixture->folder), 3, fixture->columns};
	job_init(&fixture->job, NULL, 64 * MIB, 3, NULL);
}

static void close_fixture(struct fixture *fixture)
{
	segment_writer_destroy(fixture->writer);
	assert_int_equal(fixture->job.budget.used, 0);
	job_finish(&fixture->job);
	store_close(fixture->set.store);
	test_remove_folder(fixture->folder);
}

static int write_batch(void *context, unsigned worker, size_t index, struct error *failure)
{
	struct fixture *fixture = context;
	struct batch_builder builder;

	batch_builder_init(&builder, NULL, (enum type[]){TYPE_INT8, fixture->shape->type}, 2);
	for (uint64_t row = index * 1000; row < MIN(fixture->rows, (index + 1) * 1000); row++) {
		batch_builder_set(&builder, 0, (datum)row);
		shape_set(fixture->shape, row, &builder, 1);
		batch_builder_end_row(&builder);
	}

	int rc = batch_builder_flush(&builder, segment_writer_sink(fixture->writer), worker,
				     failure);

	batch_builder_free(&builder);
	return rc;
}

static int write_rows(struct fixture *fixture, uint64_t rows, bool in_parallel)
{
	size_t batches = (rows + 999) / 1000;

	fixture->rows = rows;
	fixture->writer =
		segment_writer_create(&fixture->job, fixture->set.store, 7, fixture->columns, 2);
	segment_writer_add_blooms(fixture->writer, fixture->blooms);
	if (in_parallel)
		TRY(job_run(&fixture->job, batches, write_batch, fixture, &err));
	for (size_t i = 0; !in_parallel && i < batches; i++)
		TRY(write_batch(fixture, 0, i, &err));
	return segment_writer_finish(fixture->writer, &fixture->set.segments,
				     &fixture->set.segment_count, &err);
}

static bool within(const struct bounds *bounds, const struct vector *vector, size_t row)
{
	datum value = vector->values[row];

	if (vector_is_null(vector, row))
		return bounds->has_null;
	if (datum_is_boxed(vector->type, value))
		return bounds->has_boxed;
	return value >= bounds->min && value <= bounds->max &&
	       ((uint64_t)value - (uint64_t)bounds->min) % bounds->step == 0;
}

/* The columns come in reverse. */
static int check_batch(struct row_sink *sink, unsigned worker, const struct batch *batch,
		       struct error *failure)
{
	struct fixture *fixture = CONTAINER_OF(sink, struct fixture, checker);
	struct bounds bounds = segment_set_bounds(&fixture->set, 1);
	uint64_t sum = 0;

	(void)worker;
	for (size_t at = 0; at < batch->rows; at++) {
		uint64_t row = (uint64_t)batch->columns[2].values[at];

		if (!vector_is_null(&batch->columns[0], at) ||
		    !shape_matches(fixture->shape, row, &batch->columns[1], at) ||
		    !within(&bounds, &batch->columns[1], at))
			return error_set(failure, -EINVAL, "row %" PRIu64 " is wrong", row);
		sum += row;
	}
	fixture->row_sum += sum;
	fixture->rows_seen += batch->rows;
	return 0;
}

static int check_rows(struct fixture *fixture)
{
	struct row_source *scan =
		segment_scan_create(&fixture->job, &fixture->set, (uint32_t[]){2, 1, 0}, 3);
	int rc = 0;

	fixture->checker.push = check_batch;
	fixture->rows_seen = fixture->row_sum = 0;
	for (size_t piece = scan->piece_count; rc == 0 && piece-- > 0;)
		rc = scan->read(scan, piece % 3, piece, &fixture->checker, &err);
	segment_scan_destroy(scan);
	TRY(rc);
	assert_int_equal(fixture->rows_seen, fixture->rows);
	assert_int_equal(fixture->row_sum, fixture->rows * (fixture->rows - 1) / 2);
	return 0;
}

static size_t count_files(const struct fixture *fixture)
{
	struct arena arena = {0};
	struct segment_id *ids;
	size_t count;

	assert_ok(segment_folder_list(fixture->set.store, &arena, &ids, &count, &err), &err);
	arena_free(&arena);
	return count;
}

/* With their entries in the directory. */
static size_t index_bytes(struct fixture *fixture)
{
	struct segment_reader reader;
	size_t bytes = 0;

	segment_reader_init(&reader, &fixture->job);
	assert_ok(segment_reader_open(&reader, fixture->set.store, fixture->set.segments, &err),
		  &err);

	const struct stored_section *sections = (const void *)reader.directory.data;

	for (size_t i = 0; i < reader.directory.size / sizeof(*sections); i++)
		if (sections[i].kind >= SECTION_KIND_COUNT)
			bytes += sizeof(sections[i]) + sections[i].extent.size;
	segment_reader_free(&reader);
	return bytes;
}

static void rows_come_back_and_take_little_room(void **state)
{
	struct fixture fixture;

	open_fixture(&fixture, *state);
	assert_ok(write_rows(&fixture, 35001, false), &err);
	assert_ok(check_rows(&fixture), &err);
	assert_int_equal(fixture.set.segment_count, 1);
	assert_in_range(fixture.set.segments->bytes - index_bytes(&fixture), 1,
			400 + (uint64_t)(fixture.shape->bits_max * 35001 / 8));
	assert_in_range(index_bytes(&fixture), 1, 35001 / 2);
	close_fixture(&fixture);
}

static void many_workers_fill_several_segments_in_little_memory(void **state)
{
	struct fixture fixture;

	(void)state;
	open_fixture(&fixture, small_numbers);
	assert_ok(write_rows(&fixture, 4300000, true), &err);
	assert_int_equal(fixture.set.segment_count, 2);
	assert_ok(check_rows(&fixture), &err);
	assert_int_equal(fixture.job.counters.segments_read, 2);
	assert_in_range(fixture.job.budget.peak, 1, 5 * MIB);
	close_fixture(&fixture);
}

static void no_rows_make_no_file(void **state)
{
	struct fixture fixture;

	(void)state;
	open_fixture(&fixture, small_numbers);
	assert_ok(write_rows(&fixture, 0, true), &err);
	assert_ok(check_rows(&fixture), &err);
	assert_int_equal(count_files(&fixture), 0);
	close_fixture(&fixture);
}

static void assert_named(struct fixture *fixture, const char *path)
{
	assert_true(check_rows(fixture) < 0);
	assert_non_null(strstr(err.message, path));
}

static void any_damage_is_an_error_that_names_the_file(void **state)
{
	struct fixture fixture;

	(void)state;
	open_fixture(&fixture, mixed_addresses);
	fixture.blooms = (struct column_positions){1, (uint32_t[]){1}};
	assert_ok(write_rows(&fixture, 150, false), &err);

	struct segment_info info = *fixture.set.segments;
	g_autofree char *path = g_build_filename(fixture.folder, segment_name(info.id).text, NULL);
	int fd = open(path, O_RDWR);

	for (off_t at = 0; at < (off_t)info.bytes; at++) {
		uint8_t byte;

		assert_int_equal(pread(fd, &byte, 1, at), 1);
		assert_int_equal(pwrite(fd, &(uint8_t){byte ^ 1 << at % 8}, 1, at), 1);
		/* A scan reads no index, and so gives the right rows if only that is damaged. */
		if (check_rows(&fixture) < 0)
			assert_non_null(strstr(err.message, path));
		assert_true(segment_verify(&fixture.job, fixture.set.store, &info, &err) < 0);
		assert_non_null(strstr(err.message, path));
		assert_int_equal(pwrite(fd, &byte, 1, at), 1);
	}
	assert_ok(check_rows(&fixture), &err);

	fixture.set.segments = &info;
	info.id.serial++;

	g_autofree char *other = g_build_filename(fixture.folder, segment_name(info.id).text, NULL);

	assert_named(&fixture, other);
	assert_int_equal(link(path, other), 0);
	assert_named(&fixture, other);
	info.id.serial--;
	assert_int_equal(ftruncate(fd, (off_t)info.bytes - 1), 0);
	assert_named(&fixture, path);
	close(fd);
	close_fixture(&fixture);
}

static void an_unknown_section_is_passed_over(void **state)
{
	struct fixture fixture;

	(void)state;
	open_fixture(&fixture, small_numbers);
	assert_ok(write_rows(&fixture, 10, false), &err);
	hide_indexes(fixture.folder);
	assert_ok(check_rows(&fixture), &err);
	close_fixture(&fixture);
}

/* A disk that fails one call, and notes the others: open, write, file sync and directory sync. */
static struct {
	int calls_left;
	GString *notes;
} disk;

static bool disk_fails(char call)
{
	errno = ENOSPC;
	g_string_append_c(disk.notes, call);
	return disk.calls_left-- == 0;
}

static int failing_open(const char *path, int flags, ...)
{
	return disk_fails('o') ? -1 : open(path, flags, 0600);
}

static ssize_t failing_pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
	return disk_fails('w') ? -1 : pwrite(fd, bytes, MIN(size, 6000), offset);
}

static int failing_fsync(int fd)
{
	struct stat status;

	return fstat(fd, &status) < 0 || disk_fails(S_ISDIR(status.st_mode) ? 'd' : 'f') ? -1 : 0;
}

static void a_failed_write_leaves_no_file_and_a_good_one_is_synced(void **state)
{
	const struct file_calls real = file_calls;

	(void)state;
	for (int failing = 0, rc = -1; rc < 0; failing++) {
		struct fixture fixture;

		open_fixture(&fixture, small_numbers);
		disk.calls_left = failing;
		disk.notes = g_string_new("");
		file_calls = (struct file_calls){failing_open, pread, failing_pwrite, failing_fsync,
						 unlink};
		rc = write_rows(&fixture, 20000, false);
		file_calls = real;
		if (rc < 0) {
			assert_string_equal(err.sqlstate, "53100");
			g_clear_pointer(&fixture.writer, segment_writer_destroy);
			assert_int_equal(count_files(&fixture), 0);
		} else {
			assert_int_equal(failing, disk.notes->len);
			assert_true(g_str_has_suffix(disk.notes->str, "wfod"));
			assert_ok(check_rows(&fixture), &err);
		}
		g_string_free(disk.notes, true);
		close_fixture(&fixture);
	}
}

static void facts_travel_as_bytes(void **state)
{
	const struct bounds bounds[] = {{-5, 15, 10, true, false}, {0, 0, 1, false, true}};
	const struct segment_info sent[] = {{{1, 2}, 3, 4, 5, 6, 2, bounds}, {{7, 8}}};
	struct buffer bytes = {0};
	struct arena arena = {0};
	struct segment_info *got;
	size_t count;

	(void)state;
	segment_infos_encode(sent, 2, &bytes);
	for (size_t size = 0; size < bytes.size; size++)
		assert_true(segment_infos_decode((struct span){bytes.data, size}, &arena, &got,
						 &count, &err) < 0);
	assert_ok(segment_infos_decode((struct span){bytes.data, bytes.size}, &arena, &got, &count,
				       &err),
		  &err);
	assert_int_equal(count, 2);
	assert_memory_equal(got, sent, offsetof(struct segment_info, bounds));
	assert_true(got->bounds[0].min == -5 && got->bounds[0].max == 15 &&
		    got->bounds[0].step == 10);
	assert_true(got->bounds[0].has_null && got->bounds[1].has_boxed &&
		    !got->bounds[1].has_null);
	bytes.size = 0;
	segment_bounds_encode(sent, &bytes);
	bytes.data[8] ^= 1;
	assert_int_equal(
		segment_bounds_decode((struct span){bytes.data, bytes.size}, &arena, got, &err),
		-EBADMSG);
	buffer_free(&bytes);
	arena_free(&arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(many_workers_fill_several_segments_in_little_memory),
		cmocka_unit_test(no_rows_make_no_file),
		cmocka_unit_test(any_damage_is_an_error_that_names_the_file),
		cmocka_unit_test(an_unknown_section_is_passed_over),
		cmocka_unit_test(a_failed_write_leaves_no_file_and_a_good_one_is_synced),
		cmocka_unit_test(facts_travel_as_bytes),
	};

	return run_cases(shapes, rows_come_back_and_take_little_room) +
	       cmocka_run_group_tests(tests, NULL, NULL);
}
