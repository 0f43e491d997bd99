/* The commands of `weir ctl` that show and change where rows are. */
#pragma once

#include "tools/cli/ctl_connection.h"

WEIR_MUST_CHECK int control_show_placement(const struct control *control, const char *table,
					   struct error *err);
WEIR_MUST_CHECK int control_show_moves(const struct control *control, const char *table,
				       struct error *err);
/* As control_call(), with a progress bar, and prints the migrations that it ran. */
WEIR_MUST_CHECK int control_migrate(const struct control *control, const char *procedure,
				    const char *argument, struct error *err);
