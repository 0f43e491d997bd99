/* What the appliance sends a node: the plan, a stage's index, and the rows of the earlier stages
 * that its inputs need. */
#pragma once

#include "dataplane/exec/environment.h"
#include "dataplane/exec/plan_format.h"

/* Fails with -E2BIG if those rows are too many to send. */
WEIR_MUST_CHECK int request_write(struct environment *environment, uint32_t stage,
				  struct buffer *bytes, struct error *err);

struct request {
	const struct plan *plan;
	uint32_t stage;
	struct field_reader outputs;
};

/* Checks untrusted bytes, which the request borrows. */
WEIR_MUST_CHECK int request_read(struct span bytes, struct arena *arena, struct request *request,
				 struct error *err);
/* Makes the earlier stages' outputs and parameters what they are on the appliance. */
WEIR_MUST_CHECK int request_restore(const struct request *request, struct environment *environment,
				    struct error *err);
