/* The identity file of a node's folder. */
#include "control/node/identity.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "weir/control/config/config.h"
#include "weir/storage/base/log.h"
#include "weir/storage/io/file.h"

#define IDENTITY_VERSION 1
#define SECTION "identity"

static int save(const struct identity *identity, struct error *err)
{
	g_autoptr(GKeyFile) file = g_key_file_new();

	g_key_file_set_integer(file, SECTION, "version", IDENTITY_VERSION);
	g_key_file_set_string(file, SECTION, "folder", identity->folder_identity);
	if (identity->database_identity)
		g_key_file_set_string(file, SECTION, "database", identity->database_identity);

	g_autofree char *text = g_key_file_to_data(file, NULL, NULL);

	return file_replace(identity->path, text, err);
}

static int load(struct identity *identity, struct error *err)
{
	g_autoptr(GKeyFile) file = g_key_file_new();
	g_autoptr(GError) failure = NULL;

	if (!g_key_file_load_from_file(file, identity->path, G_KEY_FILE_NONE, &failure))
		return error_set(err, -EBADMSG, "%s: %s", identity->path, failure->message);
	identity->folder_identity = g_key_file_get_string(file, SECTION, "folder", NULL);
	identity->database_identity = g_key_file_get_string(file, SECTION, "database", NULL);
	if (g_key_file_get_integer(file, SECTION, "version", NULL) != IDENTITY_VERSION ||
	    !identity->folder_identity)
		return error_set(err, -EBADMSG, "%s is damaged, or a newer Weir wrote it",
				 identity->path);
	return 0;
}

/* The file is not synced, which would hold up the node's calls: a power cut may leave it behind the
 * times or empty, and the node then only knows less. */
static void load_seen(struct identity *identity)
{
	g_autoptr(GKeyFile) file = g_key_file_new();

	if (g_key_file_load_from_file(file, identity->seen_path, G_KEY_FILE_NONE, NULL) &&
	    g_key_file_get_integer(file, SECTION, "version", NULL) == IDENTITY_VERSION) {
		identity->epoch = g_key_file_get_int64(file, SECTION, "epoch", NULL);
		identity->catalog_version = g_key_file_get_int64(file, SECTION, "catalog", NULL);
	}
}

void identity_note(struct identity *identity, int64_t epoch, int64_t catalog_version)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&identity->seen_lock);
	g_autoptr(GError) failure = NULL;

	if (epoch <= identity->epoch && catalog_version <= identity->catalog_version)
		return;
	identity->epoch = MAX(identity->epoch, epoch);
	identity->catalog_version = MAX(identity->catalog_version, catalog_version);

	g_autofree char *text = g_strdup_printf(
		"[" SECTION "]\nversion=%d\nepoch=%" PRId64 "\ncatalog=%" PRId64 "\n",
		IDENTITY_VERSION, identity->epoch, identity->catalog_version);

	if (!g_file_set_contents_full(identity->seen_path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600,
				      &failure))
		log_warning("%s", failure->message);
}

int identity_open(struct identity *identity, const char *folder, struct error *err)
{
	*identity = (struct identity){.path = g_build_filename(folder, "identity", NULL),
				      .seen_path = g_build_filename(folder, NODE_SEEN_FILE, NULL)};
	g_mutex_init(&identity->seen_lock);
	identity->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (identity->lock < 0)
		return error_set(err, -errno, "cannot open %s: %m", folder);
	if (flock(identity->lock, LOCK_EX | LOCK_NB) < 0)
		return error_set(err, -EBUSY, "another process is using %s", folder);
	load_seen(identity);
	if (access(identity->path, F_OK) == 0 || errno != ENOENT)
		return load(identity, err);
	identity->folder_identity = g_uuid_string_random();
	return save(identity, err);
}

void identity_close(struct identity *identity)
{
	if (identity->lock >= 0)
		close(identity->lock);
	g_mutex_clear(&identity->seen_lock);
	g_free(identity->seen_path);
	g_free(identity->path);
	g_free(identity->folder_identity);
	g_free(identity->database_identity);
}

int identity_join(struct identity *identity, const char *database_identity, struct error *err)
{
	if (identity->database_identity)
		return 0;
	identity->database_identity = g_strdup(database_identity);
	return save(identity, err);
}
