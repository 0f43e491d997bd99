/* Linked into weir with --wrap, this makes the baseline of upkeep.py: a Weir whose standing views
 * share nothing. */
#include "control/sharing/global_plan.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
typeof(global_plan_add) __real_global_plan_add, __wrap_global_plan_add;
typeof(global_plan_states) __wrap_global_plan_states;

/* Some microseconds more of lateness give each view a state of its own. */
int __wrap_global_plan_add(struct global_plan *plan, const char *name, const struct view_form *form,
			   const struct view_settings *settings, struct error *err)
{
	static int64_t count;
	struct view_settings apart = {settings->zone, settings->lateness_us + count++};

	return __real_global_plan_add(plan, name, form, &apart, err);
}

/* Upkeep then knows of no wider filter or finer window. */
size_t __wrap_global_plan_states(const struct global_plan *plan, uint64_t table,
				 struct arena *arena, const struct state ***states)
{
	(void)plan, (void)table, (void)arena, (void)states;
	return 0;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
