/* A table's turn is the sole claim on a number of its own. */
#include <glib.h>
#include <unistd.h>

#include "control/catalog/claim.h"
#include "control/catalog/state.h"

/* A wait in the kernel could not be cancelled. */
#define RETRY_US 2000

struct catalog_turn {
	int holder;
};

static int await_turn(int holder, uint64_t table, struct job *job, struct error *err)
{
	for (;; g_usleep(RETRY_US)) {
		int taken = claim_try(holder, CLAIM_FIRST_TURN + (int64_t)table, err);

		if (taken || !job)
			return taken;
		TRY(job_check(job, err));
	}
}

int catalog_turn_take(struct catalog *catalog, uint64_t table, struct job *job,
		      struct catalog_turn **turn, struct error *err)
{
	int holder = claim_open(catalog->claims_path, err);

	*turn = NULL;
	TRY(holder);

	int taken = await_turn(holder, table, job, err);

	if (taken <= 0) {
		close(holder);
		return taken;
	}
	*turn = g_new(struct catalog_turn, 1);
	(*turn)->holder = holder;
	return 0;
}

void catalog_turn_end(struct catalog_turn *turn)
{
	if (turn)
		close(turn->holder);
	g_free(turn);
}
