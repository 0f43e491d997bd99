/* The parser's tree, and small ways to read it. A text field that is absent reads as "". */
#pragma once

#include <pg_query/pg_query.pb-c.h>

#include "control/sql/syntax.h"

struct syntax {
	const PgQuery__Node *statement; /* NULL if the text held none */
	size_t parameter_count;
	const char *text;
};

#define NODE(kind) PG_QUERY__NODE__NODE_##kind
#define NODE_IS(node, kind) ((node)->node_case == NODE(kind))
#define NO_LOCATION (-1)

/* The byte offset at which a node's text starts, or NO_LOCATION. */
int node_location(const PgQuery__Node *node);
/* The grammar's name for a node: "UpdateStmt". */
const char *node_kind_name(const PgQuery__Node *node);
/* The text of a quoted literal; NULL for any other node. */
const char *node_literal(const PgQuery__Node *node);
/* A constant, or an option's value, as text. NULL for NULL and for any other node. */
const char *node_text(const PgQuery__Node *node, struct arena *arena);
/* The name, if the node is a column without a qualifier; otherwise NULL. */
const char *bare_column_name(const PgQuery__Node *node);
/* The last of a list of names, if it is alone or follows pg_catalog; otherwise NULL. */
const char *builtin_name(PgQuery__Node *const *names, size_t count);

/* Refuses a statement that has too many tokens or levels, and finds its highest $n. */
WEIR_MUST_CHECK int tokens_check(const PgQuery__ScanResult *scan, const char *text,
				 size_t *parameter_count, struct error *err);
