sources += files(
  'credit.c', 'frame.c', 'packet.c', 'playback.c', 'receiver.c', 'reorder.c', 'sender.c')
libraries += [dependency('libcrypto'), dependency('libxxhash'), cc.find_library('IPSec_MB')]
