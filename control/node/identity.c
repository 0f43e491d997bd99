/* The identity file of a node's folder. */
#include "control/node/identity.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define IDENTITY_VERSION 1
#define SECTION "identity"

static int save(const struct identity *identity, struct error *err)
{
	g_autoptr(GKeyFile) file = g_key_file_new();
	g_autoptr(GError) failure = NULL;

	g_key_file_set_integer(file, SECTION, "version", IDENTITY_VERSION);
	g_key_file_set_string(file, SECTION, "folder", identity->folder_identity);
	if (identity->database_identity)
		g_key_file_set_string(file, SECTION, "database", identity->database_identity);

	g_autofree char *text = g_key_file_to_data(file, NULL, NULL);

	if (!g_file_set_contents_full(identity->path, text, -1,
				      G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
				      0600, &failure))
		return error_set(err, -EIO, "%s", failure->message);
	return 0;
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

int identity_open(struct identity *identity, const char *folder, struct error *err)
{
	*identity = (struct identity){.path = g_build_filename(folder, "identity", NULL)};
	identity->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (identity->lock < 0)
		return error_set(err, -errno, "cannot open %s: %m", folder);
	if (flock(identity->lock, LOCK_EX | LOCK_NB) < 0)
		return error_set(err, -EBUSY, "another process is using %s", folder);
	if (access(identity->path, F_OK) == 0 || errno != ENOENT)
		return load(identity, err);
	identity->folder_identity = g_uuid_string_random();
	return save(identity, err);
}

void identity_close(struct identity *identity)
{
	if (identity->lock >= 0)
		close(identity->lock);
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
