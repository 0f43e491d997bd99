/* A session's settings, under PostgreSQL's names. A value that would change results and that Weir
 * does not honour is refused. One thread owns them. */
#pragma once

#include "weir/storage/types/zone.h"

struct settings;

enum setting_scope {
	SCOPE_TRANSACTION, /* SET LOCAL */
	SCOPE_SESSION,
	SCOPE_DEFAULT, /* and what RESET returns to */
};

struct settings *settings_create(const char *user, bool is_administrator);
void settings_destroy(struct settings *settings);

/* Names match in any case. A NULL value resets the setting. */
WEIR_MUST_CHECK int settings_set(struct settings *settings, const char *name, const char *value,
				 enum setting_scope scope, struct error *err);
void settings_reset_all(struct settings *settings);
/* For the rest of the transaction. No SET can ask for this isolation: only BEGIN can. */
void settings_show_repeatable_read(struct settings *settings);
#define REPEATABLE_READ "repeatable read"

struct setting_value {
	const char *name;
	const char *value; /* lives until the setting changes */
	const char *description;
};

WEIR_MUST_CHECK int settings_find(const struct settings *settings, const char *name,
				  struct setting_value *found, struct error *err);
/* In order of name. Returns false past the last. */
bool settings_at(const struct settings *settings, size_t index, struct setting_value *found);
/* As session_report_settings(). */
void settings_report(struct settings *settings,
		     void (*report)(void *context, const char *name, const char *value),
		     void *context);

/* Call one after each transaction block, and commit after each change outside one. */
void settings_commit(struct settings *settings);
void settings_rollback(struct settings *settings);

const struct zone *settings_zone(const struct settings *settings);
uint64_t settings_timeout_ns(const struct settings *settings);
bool settings_read_only(const struct settings *settings);
/* Whether client_min_messages lets through "NOTICE" or "WARNING". */
bool settings_show_severity(const struct settings *settings, const char *severity);
