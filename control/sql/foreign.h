/* What the binders of foreign_command.h share. Those that give a command return 1 if they took the
 * statement, and 0 if it is of another kind. */
#pragma once

#include "control/sql/binder.h"
#include "control/sql/foreign_command.h"

#define OBJECT_TYPE(name) PG_QUERY__OBJECT_TYPE__OBJECT_##name

/* foreign_server.c */
int bind_foreign_command(struct binder *binder, const PgQuery__Node *node,
			 struct sql_command *command);
int foreign_give(struct binder *binder, const char *tag, struct foreign_command foreign,
		 struct sql_command *command);
struct option_changes bind_option_changes(struct binder *binder, PgQuery__Node *const *nodes,
					  size_t count);

/* foreign_table.c */
int bind_foreign_table_command(struct binder *binder, const PgQuery__Node *node,
			       struct sql_command *command);
