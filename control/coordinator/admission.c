#include "control/coordinator/admission.h"

size_t admission_grant(const struct admission_state *state)
{
	size_t room = state->pool_bytes - MIN(state->held_bytes, state->pool_bytes);

	if (state->running >= ADMISSION_SLOTS || room < MIN(GRANT_MIN, state->pool_bytes))
		return 0;

	/* A lone query leaves enough for the next to start at once. The others expect as many
	 * rivals to come as they can see. */
	unsigned rivals = MIN(state->running + state->waiting, ADMISSION_SLOTS - state->running);
	size_t grant = state->running + state->waiting == 1 ? room / 4 * 3 : room / rivals;

	grant = MAX(grant, GRANT_MIN);
	return room < grant + GRANT_MIN ? room : grant;
}

/* A share of a large appliance's memory can be too little on a small node. */
size_t admission_node_grant(size_t pool_bytes, double share)
{
	if (!(share > 0 && share < 1))
		return pool_bytes;
	return MAX((size_t)(share * (double)pool_bytes), MIN(GRANT_MIN, pool_bytes));
}
