/* What the coordinator's files share about a database and a session. */
#pragma once

#include "control/coordinator/roster.h"
#include "control/coordinator/settings.h"
#include "control/coordinator/temporary.h"
#include "control/sql/command.h"
#include "weir/control/coordinator/backend.h"
#include "weir/control/coordinator/session.h"

/* The name that the owner of an embedded database goes by. */
#define OWNER_NAME "weir"

struct database {
	char *folder;
	struct temporary_folder *temporary; /* absent if the folder is the user's */
	struct resources resources;
	struct catalog *catalog;
	struct backend *backend;
	struct roster *roster;
	struct standing *standing;
	struct tender *tender;
	char *administrator;
	uint64_t opened_ns;
	uint64_t slow_ns; /* 0 if statements are not logged */
	GMutex long_parse_lock;
	_Atomic uint64_t last_drop_ns; /* a statement that began earlier may pin dropped files */
};

/* Removes the files that nothing needs. A failure is only logged: a later call tries again. */
void database_collect(struct database *database);

struct session {
	struct database *database;
	char *user;
	bool is_administrator;
	struct settings *settings;
	enum transaction_status status;
	datum block_start;	     /* what now() gives until the block ends */
	unsigned block_writes;	     /* committed since BEGIN */
	bool owes_upkeep;	     /* its statement has given standing views rows to take */
	int64_t version_before_load; /* 0 unless its statement has loaded rows */
	struct catalog_snapshot *block_snapshot; /* of a block that is REPEATABLE READ */
	struct session_options options;
};

/* Tells the client of something that is no error. */
void session_notify(struct session *session, const char *severity, const char *sqlstate,
		    const char *format, ...) WEIR_PRINTF(4, 5);

/* Lists a statement in the roster, under the session's user and timeout. */
struct query *session_begin_query(struct session *session, const char *text);
/* As query_end(), once the statement's snapshot is closed. Then does any upkeep that is owed. */
void session_end_query(struct session *session, struct query *query, const struct error *failure);

/* Has standing views take the committed loads. A failure is only a warning: reads of a view include
 * what it has yet to take, and a later call tries again. After a load, it also warns of the views
 * that could not take it. */
void session_keep_views(struct session *session);

/* Fails if the user has been dropped, or if the statement, such as "INSERT", writes and the user
 * or the transaction is read-only. */
WEIR_MUST_CHECK int session_authorise(struct session *session, const char *statement, bool writes,
				      struct error *err);
