stream_pattern = files('pattern.c')
