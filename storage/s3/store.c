/* A folder of an S3 bucket as a store. What is written also goes into the cache, since the newest
 * rows are those that are asked for most. */
#include "storage/io/store_kind.h"
#include "storage/s3/fetcher.h"
#include "storage/s3/listing.h"
#include "storage/s3/upload.h"

#define LIBRARIES_RESIDENT_SIZE (4 * MIB)
#define REMOVERS 16

struct s3_store {
	struct store store;
	struct s3 *s3;
	char *folder;
	struct page_cache *cache;
	struct fetcher *fetcher;
};

struct s3_file {
	char *name;
	struct upload *upload;
	struct buffer unpaged; /* the bytes after the last whole page that was written */
};

static struct s3_store *s3_store_of(struct store *store)
{
	return CONTAINER_OF(store, struct s3_store, store);
}

static int open_file(struct store_file *file, const char *name, struct error *err)
{
	(void)err;
	file->state = g_memdup2(&(struct s3_file){g_strdup(name), NULL, {&file->job->budget}},
				sizeof(struct s3_file));
	return 0;
}

static int create_file(struct store_file *file, const char *name, struct error *err)
{
	const struct s3_store *store = s3_store_of(file->store);

	TRY(open_file(file, name, err));
	((struct s3_file *)file->state)->upload =
		upload_create(store->s3, file->job, name, store->folder);
	return 0;
}

static int append(struct store_file *file, struct span bytes, struct error *err)
{
	struct page_cache *cache = s3_store_of(file->store)->cache;
	struct s3_file *own = file->state;
	struct buffer *unpaged = &own->unpaged;
	uint64_t offset = file->size - unpaged->size;

	TRY(upload_append(own->upload, bytes, err));
	buffer_append(unpaged, bytes.data, bytes.size);

	size_t paged = unpaged->size & ~(page_cache_page_size(cache) - 1);

	if (paged) {
		page_cache_put(cache, fetcher_key(own->name), offset,
			       (struct span){unpaged->data, paged});
		unpaged->size -= paged;
		memmove(unpaged->data, unpaged->data + paged, unpaged->size);
	}
	return 0;
}

static int finish(struct store_file *file, struct error *err)
{
	struct s3_file *own = file->state;

	TRY(upload_finish(own->upload, err));
	page_cache_put(s3_store_of(file->store)->cache, fetcher_key(own->name),
		       file->size - own->unpaged.size,
		       (struct span){own->unpaged.data, own->unpaged.size});
	return 0;
}

static int read_file(const struct store_file *file, uint64_t offset, void *bytes, size_t size,
		     struct error *err)
{
	const struct s3_file *own = file->state;

	return fetcher_read(s3_store_of(file->store)->fetcher, file->job,
			    (struct s3_object){own->name, file->size},
			    (struct store_range){offset, size}, bytes, err);
}

static void close_file(struct store_file *file)
{
	struct s3_file *own = file->state;

	g_clear_pointer(&own->upload, upload_destroy);
	buffer_free(&own->unpaged);
	g_free(own->name);
	g_free(own);
}

static bool prefetch(struct store *store, const char *name, uint64_t size,
		     const struct store_range *ranges, size_t count)
{
	return fetcher_prefetch(s3_store_of(store)->fetcher, (struct s3_object){name, size}, ranges,
				count);
}

static void forget(struct store *store, const char *name, struct store_range range)
{
	page_cache_forget(s3_store_of(store)->cache, fetcher_key(name), range);
}

/* An object is durable once it exists. */
static int sync_names(struct store *store, struct error *err)
{
	(void)store, (void)err;
	return 0;
}

struct visitor {
	store_visit *visit;
	void *context;
};

static void visit_name(void *context, const char *name, const char *upload)
{
	const struct visitor *visitor = context;

	visitor->visit(visitor->context, name, !upload);
}

static int list(struct store *store, store_visit *visit, void *context, struct error *err)
{
	struct s3 *s3 = s3_store_of(store)->s3;
	struct visitor visitor = {visit, context};

	TRY(s3_list_uploads(s3, visit_name, &visitor, err));
	return s3_list_objects(s3, visit_name, &visitor, err);
}

struct removal {
	struct s3 *s3;
	struct job job;
	GHashTable *names;
	GPtrArray *targets; /* a name, then the id of an upload or NULL, and so on */
};

static void add_target(void *context, const char *name, const char *upload)
{
	struct removal *removal = context;

	if (!g_hash_table_contains(removal->names, name))
		return;
	g_ptr_array_add(removal->targets, g_strdup(name));
	g_ptr_array_add(removal->targets, g_strdup(upload));
}

static int remove_target(void *context, unsigned worker, size_t index, struct error *err)
{
	struct removal *removal = context;
	void *const *target = removal->targets->pdata + 2 * index;

	(void)worker;
	return s3_delete(removal->s3, &removal->job, target[0], target[1], err);
}

static int remove_files(struct store *store, const char *const *names, size_t count,
			struct error *err)
{
	g_autoptr(GHashTable) doomed = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(g_free);
	struct removal removal = {s3_store_of(store)->s3, .names = doomed, targets};

	if (!count)
		return 0;
	for (size_t i = 0; i < count; i++)
		if (g_hash_table_add(doomed, (char *)names[i]))
			add_target(&removal, names[i], NULL);
	TRY(s3_list_uploads(removal.s3, add_target, &removal, err));
	job_init(&removal.job, NULL, SIZE_MAX, REMOVERS, NULL);

	int rc = job_run(&removal.job, targets->len / 2, remove_target, &removal, err);

	job_finish(&removal.job);
	return rc;
}

static void close_store(struct store *store)
{
	struct s3_store *own = s3_store_of(store);

	g_clear_pointer(&own->fetcher, fetcher_destroy);
	g_clear_pointer(&own->cache, page_cache_close);
	g_free(own->folder);
	g_free(own);
}

size_t s3_store_resident_bytes(const struct s3_cache_settings *cache)
{
	return LIBRARIES_RESIDENT_SIZE +
	       (cache ? page_cache_resident_bytes(cache) + fetcher_resident_bytes(cache) : 0);
}

int s3_store_open(struct s3 *s3, const struct s3_cache_settings *cache, struct store **store,
		  struct error *err)
{
	static const struct store_kind kind = {
		.create = create_file,
		.open = open_file,
		.append = append,
		.finish = finish,
		.read = read_file,
		.close_file = close_file,
		.sync = sync_names,
		.list = list,
		.remove = remove_files,
		.close = close_store,
		.prefetch = prefetch,
		.forget = forget,
	};
	struct s3_store own = {{&kind, s3->place}, s3};

	if (cache) {
		TRY(page_cache_open(cache, &own.cache, err));
		own.fetcher = fetcher_create(s3, own.cache, cache);
		own.folder = g_strdup(cache->folder);
	}
	*store = &((struct s3_store *)g_memdup2(&own, sizeof(own)))->store;
	return 0;
}
