/* Two copies of a catalog have one identity, and each would take the other's new objects for
 * garbage. So the folder has a seal: random text that the catalog records before the store gets it.
 * It is renewed as the folder is changed, and a copy that does not know it changes nothing. */
#include "control/cluster/depot.h"

#include <glib.h>

#include "control/catalog/store.h"
#include "weir/storage/base/clock.h"

#define SEAL_NAME "seal"
#define SEAL_FORMAT "weir seal 1 "
/* Writes share a renewal for so long. */
#define SEAL_LIFE_NS (10 * NS_PER_S)
#define TURN_CHECK_US 2000

struct depot {
	struct catalog *catalog;
	struct arena arena;
	const char *place;
	struct s3 *s3;
	struct store *store;

	GMutex lock; /* held through a renewal */
	_Atomic uint64_t sealed_until_ns;
};

/* An empty seal is a user's word that this catalog is the one to keep. */
static int judge_seal(struct depot *depot, const char *text, struct error *err)
{
	if (!*text)
		return 0;
	if (!g_str_has_prefix(text, SEAL_FORMAT) ||
	    !g_uuid_string_is_valid(text + strlen(SEAL_FORMAT)))
		return error_set(err, -EBADMSG,
				 "the object %s/" SEAL_NAME
				 " in %s is damaged, or a newer Weir wrote it",
				 catalog_identity(depot->catalog), depot->place);

	int is_known = catalog_has_seal(depot->catalog, text + strlen(SEAL_FORMAT), err);

	if (is_known)
		return MIN(is_known, 0);
	return error_sql(err, "55000",
			 "another copy of this catalog has since written to %s, so this one may "
			 "not. To give up what that copy stored, empty the object %s/" SEAL_NAME,
			 depot->place, catalog_identity(depot->catalog));
}

/* Fails with -ENOENT if there is none. */
static int check_seal(struct depot *depot, struct job *job, struct error *err)
{
	struct buffer text = {0};
	int rc = s3_get(depot->s3, job, SEAL_NAME, &text, err)
			 ?: judge_seal(depot, g_strchomp((char *)text.data), err);

	buffer_free(&text);
	return rc;
}

static int put_seal(struct depot *depot, struct job *job, struct error *err)
{
	g_autofree char *seal = g_uuid_string_random();
	g_autofree char *text = g_strconcat(SEAL_FORMAT, seal, "\n", NULL);

	TRY(catalog_add_seal(depot->catalog, seal, err));
	return s3_put(depot->s3, job, SEAL_NAME, (struct span){text, strlen(text)}, err);
}

/* Those that tables, snapshots and views need. */
static int list_needed(struct catalog *catalog, struct arena *arena, struct segment_id **ids,
		       size_t *count, struct error *err)
{
	*count = 0;
	TRY(catalog_keep_garbage(catalog, NULL, count, err));
	return catalog_list_files(catalog, arena, ids, count, err);
}

static void cross_off(void *missing, const char *name, bool is_readable)
{
	if (is_readable)
		g_hash_table_remove(missing, name);
}

static int check_complete(struct depot *depot, struct error *err)
{
	g_autoptr(GHashTable) missing =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct arena arena = {0};
	struct segment_id *ids;
	size_t count;
	int rc = list_needed(depot->catalog, &arena, &ids, &count, err);

	for (size_t i = 0; rc == 0 && i < count; i++)
		g_hash_table_add(missing, g_strdup(segment_name(ids[i]).text));
	arena_free(&arena);
	TRY(rc);
	TRY(store_list(depot->store, cross_off, missing, err));
	if (!g_hash_table_size(missing))
		return 0;
	return error_set(
		err, -ENOENT, "%s lacks %u of this cluster's %zu segments in its folder %s",
		depot->place, g_hash_table_size(missing), count, catalog_identity(depot->catalog));
}

/* A folder with no seal is taken only if nothing is missing from it. */
static int renew_seal(struct depot *depot, struct job *job, struct error *err)
{
	int rc = check_seal(depot, job, err);

	if (rc == -ENOENT)
		rc = check_complete(depot, err);
	if (rc == 0)
		rc = put_seal(depot, job, err);
	depot->sealed_until_ns = rc < 0 ? 0 : clock_now_ns() + SEAL_LIFE_NS;
	return rc;
}

int depot_allow_write(struct depot *depot, struct job *job, struct error *err)
{
	for (; clock_now_ns() >= depot->sealed_until_ns; g_usleep(TURN_CHECK_US)) {
		TRY(job_check(job, err));
		if (!g_mutex_trylock(&depot->lock))
			continue;

		int rc = renew_seal(depot, job, err);

		g_mutex_unlock(&depot->lock);
		return rc;
	}
	return 0;
}

int depot_allow_commit(struct depot *depot, struct job *job, struct error *err)
{
	int rc = clock_now_ns() < depot->sealed_until_ns ? check_seal(depot, job, err) : -ENOENT;

	if (rc == 0)
		return 0;
	depot->sealed_until_ns = 0;
	return rc == -ENOENT ? depot_allow_write(depot, job, err) : rc;
}

static int remove_garbage(struct depot *depot, struct arena *arena, struct error *err)
{
	struct segment_id *ids;
	size_t count;

	TRY(segment_folder_list(depot->store, arena, &ids, &count, err));
	TRY(catalog_keep_garbage(depot->catalog, ids, &count, err));
	if (!count)
		return 0;
	g_mutex_lock(&depot->lock);

	int rc = renew_seal(depot, NULL, err);

	g_mutex_unlock(&depot->lock);
	return rc ?: segment_folder_remove(depot->store, ids, count, err);
}

int depot_collect(struct depot *depot, struct error *err)
{
	struct arena arena = {0};
	int rc = remove_garbage(depot, &arena, err);

	arena_free(&arena);
	return rc;
}

static int leave_store(struct catalog *catalog, const char *before, struct arena *arena,
		       struct error *err)
{
	struct segment_id *ids;
	size_t count;

	TRY(list_needed(catalog, arena, &ids, &count, err));
	if (count)
		return error_set(
			err, -EINVAL,
			"this cluster's rows are in %s, and its config names no store: name "
			"that one again, or move them with weir backup and weir restore",
			before);
	return catalog_set_store(catalog, NULL, err);
}

static int enter_store(struct depot *depot, const char *before, struct error *err)
{
	int rc = check_complete(depot, err);

	if (rc == -ENOENT)
		return error_set(err, rc, "%s. They are %s%s: go back to that, or copy them over",
				 err->message, before ? "in " : "",
				 before ?: "on the nodes' disks (--store none)");
	TRY(rc);
	TRY(renew_seal(depot, NULL, err));
	return catalog_set_store(depot->catalog, depot->place, err);
}

static int settle_in(struct depot *depot, const struct config *config, struct error *err)
{
	const char *before;

	TRY(catalog_find_store(depot->catalog, &depot->arena, &before, err));
	if (!config->store.url)
		return before ? leave_store(depot->catalog, before, &depot->arena, err) : 0;
	depot->place = config->store.place;
	TRY(s3_open(&config->store, catalog_identity(depot->catalog), &depot->s3, err));
	TRY(s3_store_open(depot->s3, NULL, &depot->store, err));
	return g_strcmp0(before, depot->place) == 0 ? 0 : enter_store(depot, before, err);
}

int depot_open(const struct config *config, struct catalog *catalog, struct depot **result,
	       struct error *err)
{
	struct depot *depot = *result = g_new0(struct depot, 1);

	depot->catalog = catalog;
	g_mutex_init(&depot->lock);

	int rc = settle_in(depot, config, err);

	if (rc < 0 || !depot->store)
		g_clear_pointer(result, depot_close);
	return rc;
}

void depot_stop(struct depot *depot)
{
	s3_stop(depot->s3);
}

void depot_close(struct depot *depot)
{
	store_close(depot->store);
	s3_close(depot->s3);
	g_mutex_clear(&depot->lock);
	arena_free(&depot->arena);
	g_free(depot);
}
