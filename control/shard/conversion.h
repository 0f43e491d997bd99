/* Reading a remote column as the type that was declared for it. */
#pragma once

#include "control/shard/connection.h"

struct conversion {
	struct shard_connection *connection;
	const char *table; /* the names that the server knows */
	const char *column;
	Oid remote_type;
	int32_t remote_modifier;
	enum type type;
	int32_t modifier;
};

/* Whether a type that Weir lacks has values that are equal, and ordered, just as their texts are.
 */
bool remote_type_compares_as_text(Oid type);

/* The SQL that gives the column's value. */
const char *conversion_sql(const struct conversion *conversion, struct arena *arena);
/* For a column that is declared text. Fails with 0A000 if the use could give another answer for the
 * text than for the remote type. */
WEIR_MUST_CHECK int conversion_check_use(const struct conversion *conversion,
					 const Shard__TextUse *use, struct arena *arena,
					 struct error *err);
