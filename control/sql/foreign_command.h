/* A statement that declares foreign servers, user mappings or foreign tables, as it was written.
 * Its names are looked up when it runs. */
#pragma once

#include "weir/control/catalog/catalog.h"
#include "weir/dataplane/expr/expr.h"

enum option_action {
	OPTION_ADD,
	OPTION_SET,
	OPTION_DROP,
};

struct option_change {
	enum option_action action;
	const char *name;
	const char *value; /* NULL to drop it */
};

struct option_changes {
	size_t count;
	const struct option_change *items;
};

/* These are the grammar's letters, but for the last. */
enum partition_strategy {
	PARTITION_NONE,
	PARTITION_HASH = 'h',
	PARTITION_LIST = 'l',
	PARTITION_RANGE = 'r',
	PARTITION_DEFAULT = 'd',
};

/* PARTITION BY */
struct partition_key {
	enum partition_strategy strategy;
	const char *sql;
	size_t width;
	const char *column; /* the first; NULL if that is an expression */
};

struct partition_value {
	const struct expr *constant;
	const char *word; /* MINVALUE or MAXVALUE, in place of a constant */
};

struct partition_values {
	size_t count;
	const struct partition_value *items;
};

/* FOR VALUES, or DEFAULT */
struct partition_bound {
	enum partition_strategy strategy;
	struct partition_values values; /* a list, or a range's lower end */
	struct partition_values upper;
	int32_t modulus;
	int32_t remainder;
};

enum alteration_kind {
	ALTER_OPTIONS,	      /* options */
	ALTER_COLUMN_OPTIONS, /* the column's name, options */
	ALTER_ADD_COLUMN,     /* column, options, lenient */
	ALTER_DROP_COLUMN,    /* the column's name, lenient */
	ALTER_COLUMN_TYPE,    /* column */
	ALTER_NOT_NULL,	      /* column */
	ALTER_RENAME_COLUMN,  /* the column's name, name */
	ALTER_RENAME,	      /* name */
	ALTER_ATTACH,	      /* name, bound */
	ALTER_DETACH,	      /* name */
};

struct alteration {
	enum alteration_kind kind;
	struct table_column column;
	struct option_changes options;
	const char *name;
	struct partition_bound bound;
	bool lenient;
};

enum foreign_action {
	FOREIGN_NOTHING,
	FOREIGN_DROP_EXTENSION, /* cascades */
	FOREIGN_CREATE_SERVER,	/* server, options, lenient */
	FOREIGN_ALTER_SERVER,	/* server, options */
	FOREIGN_RENAME_SERVER,	/* server, name */
	FOREIGN_DROP_SERVERS,	/* names, lenient, cascades */
	FOREIGN_CREATE_MAPPING, /* server, name, options, lenient */
	FOREIGN_ALTER_MAPPING,	/* server, name, options */
	FOREIGN_DROP_MAPPING,	/* server, name, lenient */
	/* name, lenient, alterations; server and options, or key; and perhaps parent and bound */
	FOREIGN_CREATE_TABLE,
	FOREIGN_ALTER_TABLE,   /* name, alterations, lenient */
	FOREIGN_DROP_TABLES,   /* names, lenient */
	FOREIGN_IMPORT_SCHEMA, /* server, name, options; names, and whether they are `excepted` */
};

/* `enum foreign_action` lists the fields that each action sets. */
struct foreign_command {
	enum foreign_action action;
	const char *server;
	const char *name; /* of a mapping's user, which may be LOGIN_PUBLIC; a table; or a schema */
	size_t name_count;
	const char **names;
	struct option_changes options;
	size_t alteration_count;
	struct alteration *alterations;
	struct partition_key key;
	const char *parent;
	struct partition_bound bound;
	bool lenient;
	bool cascades;
	bool excepted;
};
