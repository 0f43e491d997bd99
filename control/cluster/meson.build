sources += files('appliance.c', 'capture.c', 'collector.c', 'member.c', 'read.c', 'roster.c', 'write.c')
