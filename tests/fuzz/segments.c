/* A segment file, in the place of the one that a table has. It is verified, exported and queried.
 */
#include "storage/segment/layout.h"
#include "tests/fuzz/rig.h"
#include "weir/storage/segment/transfer.h"

/* The input's first byte picks one. */
static const char *const queries[] = {
	"SELECT * FROM flows",
	"SELECT * FROM indexed",
	"SELECT n FROM indexed WHERE t = 'S1' AND a IN ('10.0.0.1', '10.0.0.11') AND i > 2",
	"SELECT t, count(DISTINCT a), count(DISTINCT i) FROM flows WHERE j = 1 OR j = 2 GROUP BY t",
	"SELECT * FROM coded",
	"SELECT max(b), count(DISTINCT a), min(s), sum(f) FROM coded WHERE i BETWEEN 1200 AND 1210",
};

struct substitute {
	struct read_hook hook;
	struct buffer bytes;
	struct store *store;
	struct segment_info segment;
	char *path;
};

static void inspect(struct job *job, const struct substitute *substitute)
{
	const struct segment_info *segment = &substitute->segment;
	struct buffer parcel = {0};
	struct error err;

	(void)!segment_verify(job, substitute->store, segment, &err);
	(void)!segment_export(job, substitute->store, segment, 0, segment->block_count, &parcel,
			      &err);
	buffer_free(&parcel);
}

/* Each file gets an id of its own, since blocks are cached by it. */
static void substitute_file(struct read_hook *hook, struct table_read *read)
{
	static uint64_t serial;
	struct substitute *substitute = CONTAINER_OF(hook, struct substitute, hook);
	struct segment_set *set = (struct segment_set *)read->sets;
	struct segment_info *segment = &substitute->segment;
	struct buffer *bytes = &substitute->bytes;

	*segment = *set->segments;
	segment->id = (struct segment_id){.serial = ++serial};
	segment->bytes = bytes->size;
	if (bytes->size >= sizeof(struct stored_trailer))
		memcpy(bytes->data + bytes->size - sizeof(struct stored_trailer), &segment->id,
		       sizeof(segment->id));
	substitute->path = rig_write_file(segment_name(segment->id).text,
					  (struct span){bytes->data, bytes->size});
	set->store = substitute->store;
	set->segments = segment;
	inspect(read->job, substitute);
}

int run_segments(struct span input, struct error *err)
{
	const uint8_t *query = span_take(&input, 1);

	if (!query)
		return 0;

	struct substitute substitute = {{substitute_file}, .store = store_of_folder(rig_folder())};

	buffer_append(&substitute.bytes, input.data, input.size);

	int rc = rig_run(queries[*query % COUNT_OF(queries)], &substitute.hook, err);

	if (substitute.path)
		unlink(substitute.path);
	g_free(substitute.path);
	store_close(substitute.store);
	buffer_free(&substitute.bytes);
	return rc;
}

static void copy_file(struct read_hook *hook, struct table_read *read)
{
	struct buffer *bytes = &CONTAINER_OF(hook, struct substitute, hook)->bytes;
	const struct segment_info *segment = read->sets->segments;
	struct store_file file;
	struct error err;

	must(store_open(read->sets->store, read->job, segment_name(segment->id).text,
			segment->bytes, &file, &err),
	     &err);
	must(store_read(&file, 0, buffer_extend(bytes, segment->bytes), segment->bytes, &err),
	     &err);
	store_file_close(&file);
}

void seed_segments(GPtrArray *seeds)
{
	for (uint8_t query = 0; query < (uint8_t)COUNT_OF(queries); query++) {
		struct substitute original = {{copy_file}};
		struct error err;

		buffer_append(&original.bytes, &query, 1);
		must(rig_run(queries[query], &original.hook, &err), &err);
		seeds_take(seeds, &original.bytes);
	}
}
