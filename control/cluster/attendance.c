#include "control/cluster/attendance.h"

#include "control/catalog/store.h"
#include "weir/storage/base/clock.h"
#include "weir/storage/base/log.h"

/* Nodes need a while to find an appliance that has just started or taken over. */
#define GATHERING_NS (10 * NS_PER_S)

struct attendance {
	struct cluster *cluster;

	GMutex lock;	   /* guards the rest */
	GArray *due_ns;	   /* by id: when a node that has been up counts as absent, if it is down */
	uint64_t first_ns; /* the same for the others */
	GPtrArray *members;
	uint64_t next_ns;
};

static uint64_t delay_ns(const struct attendance *attendance)
{
	return attendance->cluster->config->rebalance_delay_s * NS_PER_S;
}

struct attendance *attendance_create(struct cluster *cluster)
{
	struct attendance *attendance = g_new(struct attendance, 1);

	*attendance =
		(struct attendance){cluster, .due_ns = g_array_new(false, true, sizeof(uint64_t)),
				    .members = g_ptr_array_new()};
	attendance->first_ns = clock_now_ns() + MAX(delay_ns(attendance), GATHERING_NS);
	g_mutex_init(&attendance->lock);
	return attendance;
}

void attendance_destroy(struct attendance *attendance)
{
	g_array_unref(attendance->due_ns);
	g_ptr_array_unref(attendance->members);
	g_mutex_clear(&attendance->lock);
	g_free(attendance);
}

static uint64_t *due_of(struct attendance *attendance, uint32_t id)
{
	g_array_set_size(attendance->due_ns, MAX(attendance->due_ns->len, id + 1));
	return &g_array_index(attendance->due_ns, uint64_t, id);
}

/* Returns whether they are others than last time. */
static bool note_members(struct attendance *attendance)
{
	g_autoptr(GPtrArray) before = attendance->members;
	GPtrArray *members = attendance->members = membership_list(attendance->cluster->membership);

	for (unsigned i = 0; i < members->len; i++)
		*due_of(attendance, ((struct member *)members->pdata[i])->id) =
			clock_now_ns() + delay_ns(attendance);
	return !span_equal((struct span){members->pdata, members->len * sizeof(void *)},
			   (struct span){before->pdata, before->len * sizeof(void *)});
}

/* No node is marked unless another can take its rows. */
static int mark(struct attendance *attendance, struct arena *arena, bool *has_changed,
		struct error *err)
{
	struct catalog *catalog = attendance->cluster->catalog;
	uint64_t now_ns = clock_now_ns(), next_ns = UINT64_MAX;
	struct catalog_node *nodes;
	bool has_taker = false;
	size_t count;

	TRY(catalog_list_node_states(catalog, arena, &nodes, &count, err));
	for (size_t i = 0; i < count; i++)
		has_taker |=
			!nodes[i].is_draining && members_find(attendance->members, nodes[i].id);
	for (const struct catalog_node *node = nodes; node < nodes + count; node++) {
		uint64_t due_ns = *due_of(attendance, node->id) ?: attendance->first_ns;
		bool is_down = !members_find(attendance->members, node->id);
		bool is_absent = is_down && has_taker && (node->is_absent || now_ns >= due_ns);

		if (is_down && now_ns < due_ns)
			next_ns = MIN(next_ns, due_ns);
		if (is_absent == node->is_absent)
			continue;
		TRY(catalog_set_absent(catalog, node->id, is_absent, err));
		*has_changed = true;
		if (is_absent)
			log_warning("node %s has stayed down, and the others take its rows",
				    node->name);
	}
	attendance->next_ns = next_ns;
	return 0;
}

bool attendance_take(struct attendance *attendance, bool insists)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&attendance->lock);
	struct arena arena = {0};
	bool has_changed = false;
	struct error err;

	if (!note_members(attendance) && !insists && clock_now_ns() < attendance->next_ns)
		return false;
	if (mark(attendance, &arena, &has_changed, &err) < 0) {
		log_warning("cannot record which nodes are absent: %s", err.message);
		attendance->next_ns = 0;
	}
	arena_free(&arena);
	return has_changed;
}
