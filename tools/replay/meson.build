replay_sources = files('capture_file.c', 'recording.c', 'replayer.c', 'resend.c')
