/* A session is one user's conversation with a database. One thread owns it, with its statements
 * and cursors, which are freed before it is closed. */
#pragma once

#include "weir/control/coordinator/database.h"
#include "weir/storage/types/zone.h"

struct session;

struct session_options {
	const char *user; /* already authenticated; NULL for the owner of an embedded database */
	/* `severity` is "NOTICE" or "WARNING". Called on the session's thread. May be absent. */
	void (*notice)(void *context, const char *severity, const struct error *notice);
	void *context;
	bool may_read_files; /* for read_flows(); never in a session that serves a client */
};

WEIR_MUST_CHECK int session_open(struct database *database, const struct session_options *options,
				 struct session **session, struct error *err);
void session_close(struct session *session);

/* Sets what the client asked for on connecting, which is also what RESET returns to. */
WEIR_MUST_CHECK int session_set_default(struct session *session, const char *name,
					const char *value, struct error *err);
/* Calls `report` for each setting that clients track (ParameterStatus) and that has changed since
 * the last call. The first call reports them all. */
void session_report_settings(struct session *session,
			     void (*report)(void *context, const char *name, const char *value),
			     void *context);
const struct zone *session_zone(const struct session *session);

/* The values are ReadyForQuery's. */
enum transaction_status {
	TRANSACTION_IDLE = 'I',
	TRANSACTION_OPEN = 'T',
	TRANSACTION_FAILED = 'E',
};

enum transaction_status session_transaction_status(const struct session *session);
/* Fails an open transaction block. A statement that fails has already done so. */
void session_fail_transaction(struct session *session);

/* Any thread may call these two while the session is open. */

/* Cancels the statements that are running or waiting to, and no later one. */
void session_cancel(struct session *session);
/* How much of the latest statement is done, from 0 to 1; negative if none is running. */
double session_progress(struct session *session);
