#include "control/coordinator/embedded.h"
#include "control/coordinator/state.h"
#include "control/coordinator/tender.h"
#include "control/standing/standing.h"
#include "weir/storage/base/log.h"

static int start(struct database *database, const struct database_options *options,
		 struct error *err)
{
	if (!database->folder) {
		TRY(temporary_folder_make(&database->temporary, err));
		database->folder = g_strdup(temporary_folder_path(database->temporary));
	}
	if (!database->backend)
		database->backend = embedded_backend_create(database->folder);
	if (!database->catalog)
		TRY(catalog_open(database->folder, &database->catalog, err));
	TRY(resources_open(&database->resources, &options->resources, database->folder, err));
	TRY(database->backend->attach(database->backend, database->catalog, &database->resources,
				      err));
	database->standing = standing_create();
	database->roster = roster_create(&database->resources);
	database_collect(database);

	bool is_embedded_and_lasts = options->folder && !options->backend;

	return tender_start(database, &options->compaction, is_embedded_and_lasts,
			    &database->tender, err);
}

int database_open(const struct database_options *options, struct database **database,
		  struct error *err)
{
	*database = g_new(struct database, 1);
	**database = (struct database){.folder = g_strdup(options->folder),
				       .backend = options->backend,
				       .catalog = options->catalog,
				       .opened_ns = clock_now_ns(),
				       .slow_ns = options->slow_ms * NS_PER_MS};
	g_mutex_init(&(*database)->long_parse_lock);

	int rc = start(*database, options, err);

	if (rc < 0)
		g_clear_pointer(database, database_close);
	return rc;
}

void database_close(struct database *database)
{
	if (database->tender)
		tender_stop(database->tender);
	if (database->roster)
		roster_destroy(database->roster);
	if (database->backend)
		database->backend->close(database->backend);
	standing_destroy(database->standing);
	resources_close(&database->resources);
	catalog_close(database->catalog);
	g_clear_pointer(&database->temporary, temporary_folder_remove);
	g_mutex_clear(&database->long_parse_lock);
	g_free(database->administrator);
	g_free(database->folder);
	g_free(database);
}

struct budget *database_budget(struct database *database)
{
	return &database->resources.budget;
}

static void note_waiter(void *found, const struct query *query)
{
	*(bool *)found |= query->state == QUERY_WAITING;
}

bool database_has_waiters(struct database *database)
{
	bool found = false;

	roster_visit(database->roster, note_waiter, &found);
	return found;
}

void database_collect(struct database *database)
{
	struct error err;

	if (database->backend->collect(database->backend, &err) < 0)
		log_warning("unused files were not removed: %s", err.message);
}

int database_set_administrator(struct database *database, const char *user, const char *password,
			       struct error *err)
{
	g_autofree char *verifier = NULL;

	TRY(scram_verifier_make(password, &verifier, err));

	struct catalog_user entry = {.name = user, .verifier = verifier};

	g_free(database->administrator);
	database->administrator = g_strdup(user);

	int rc = catalog_update_user(database->catalog, &entry, err);

	if (rc < 0 && strcmp(err->sqlstate, "42704") == 0)
		return catalog_add_user(database->catalog, &entry, err);
	return rc;
}

int database_find_verifier(struct database *database, const char *user,
			   struct scram_verifier *verifier, struct error *err)
{
	struct arena arena = {0};
	struct catalog_user *entry;
	int rc = catalog_find_user(database->catalog, user, &arena, &entry, err);

	if (rc >= 0)
		rc = entry && entry->verifier && scram_verifier_parse(entry->verifier, verifier);
	arena_free(&arena);
	return rc;
}
