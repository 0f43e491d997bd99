replay_sources = files('capture_file.c', 'recording.c', 'replayer.c')
replay_libraries = [dependency('libpcap')]
