sources += files(
  'appliance.c', 'balancer.c', 'collector.c', 'fronts.c', 'hot_keys.c', 'member.c', 'membership.c',
  'migration.c', 'read.c', 'router.c', 'scene.c', 'standby.c', 'tap.c', 'write.c')
sources += files('attendance.c', 'depot.c', 'handover.c', 'sweeper.c')
