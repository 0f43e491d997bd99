/* With an object store, a node that stays down is marked absent in the catalog. It is then out of
 * service, as one that drains is, until it returns. Any thread may call these. */
#pragma once

#include "control/cluster/cluster.h"

struct attendance *attendance_create(struct cluster *cluster);
void attendance_destroy(struct attendance *attendance);

/* Brings the marks up to date, and returns whether one changed. It asks the catalog only if the
 * members have changed, a node's time is up, or it `insists`. A failure is logged and tried again.
 */
bool attendance_take(struct attendance *attendance, bool insists);
