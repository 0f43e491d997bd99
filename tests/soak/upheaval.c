#include "tests/soak/upheaval.h"

#include "tests/soak/soak.h"
#include "weir/storage/base/random.h"

#define CALM_MAX_US (14 * G_USEC_PER_SEC)
#define DOWN_MAX_US (2 * G_USEC_PER_SEC)
#define AIM_MAX_US 60000
#define SPARED_FROM 0.25
#define SPARED_UNTIL 0.85
#define APPLIANCE 1U /* in a set of members, where node n is bit n */

static const char *const names[1 + NODES_MAX] = {"appliance", "node1", "node2", "node3",
						 "node4",     "node5", "node6"};

/* `weir cluster` also starts any member that has crashed, which must not go unnoticed. */
static void start_members(const struct target *target, const char *action, unsigned victims)
{
	pid_t pids[COUNT_OF(names)] = {0};

	for (unsigned i = 0; i <= soak.node_count; i++)
		pids[i] = member_pid(target, names[i]);
	cluster_run(target, action, NULL);
	for (unsigned i = 0; i <= soak.node_count; i++)
		if (!(victims >> i & 1) && member_pid(target, names[i]) != pids[i])
			fail_msg("%s ended by itself", names[i]);
}

static void kill_members(struct upheaval *upheaval, unsigned victims)
{
	soak.outages++;
	soak.appliance_outages += victims & APPLIANCE;
	for (unsigned i = 0; i <= soak.node_count; i++) {
		if (!(victims >> i & 1))
			continue;
		member_signal(upheaval->target, names[i], SIGKILL);
		soak.tallies[i ? TALLY_NODE_KILLS : TALLY_APPLIANCE_KILLS]++;
	}
	g_usleep(random_below(&upheaval->random, DOWN_MAX_US));
	start_members(upheaval->target, "up", victims);
	soak.appliance_outages += victims & APPLIANCE;
	soak.outages++;
}

/* A new node is listed as down until its link is up, and a move to it fails meanwhile. */
static void add_node(const struct target *target)
{
	soak.outages++;
	start_members(target, "add-node", 0);
	soak.outages++;
	soak.node_count++;
	soak.tallies[TALLY_NODES_ADDED]++;
}

bool appliance_is_spared(double progress)
{
	return progress >= SPARED_FROM && progress < SPARED_UNTIL;
}

static unsigned draw_victims(struct upheaval *upheaval, double progress)
{
	uint64_t *random = &upheaval->random;
	unsigned victims = !appliance_is_spared(progress) && random_below(random, 3)
				   ? APPLIANCE
				   : 1U << soak_draw_node(random, false);

	if (random_below(random, 4) == 0)
		victims |= 1U << (2 + random_below(random, soak.node_count - 1));
	return victims;
}

/* Most kills should fall somewhere in a load. */
static void take_aim(struct upheaval *upheaval)
{
	for (int tries = 0; tries < 1000 && !soak.loads_under_way; tries++)
		g_usleep(1000);
	g_usleep(random_below(&upheaval->random, 1 + random_below(&upheaval->random, AIM_MAX_US)));
}

/* Nodes are added early, since each takes memory and descriptors in the appliance for good. */
void upheaval_step(struct upheaval *upheaval, double progress)
{
	double added = (NODES_MAX - NODES_IN_USE) * progress / SPARED_FROM;

	if (soak.node_count < MIN(NODES_IN_USE + added, NODES_MAX))
		add_node(upheaval->target);
	if (g_get_monotonic_time() < upheaval->next_kill_us)
		return;
	take_aim(upheaval);
	kill_members(upheaval, draw_victims(upheaval, progress));
	upheaval->next_kill_us =
		g_get_monotonic_time() + (int64_t)random_below(&upheaval->random, CALM_MAX_US);
}

void upheaval_kill_all(struct upheaval *upheaval)
{
	kill_members(upheaval, ~0U);
}
