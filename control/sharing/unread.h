/* A query does not compute an aggregate that nothing reads, and so cannot fail on it. Nor may its
 * view. */
#pragma once

#include "control/sharing/form.h"

/* Given a form's finish, makes NULL the outputs that its tail does not read. Returns a copy of the
 * grouping, with count(*) for each aggregate that is then unread: the others keep their places,
 * which the catalog has. The first is column `first` of the form's groups. */
const struct query *forget_unread(struct view_form *form, const struct query *group, size_t first,
				  struct arena *arena);
