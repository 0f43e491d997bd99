sources += files(
  'appliance.c', 'collector.c', 'member.c', 'membership.c', 'read.c', 'router.c', 'tap.c', 'write.c')
