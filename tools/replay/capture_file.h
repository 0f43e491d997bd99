/* Files of captured tuple traffic. "-" is standard input. */
#pragma once

#include "weir/dataplane/stream/playback.h"

/* The frame is borrowed for the call. `time_us` counts from the file's first packet. */
typedef int frame_visitor(void *context, const struct captured_frame *frame, int64_t time_us,
			  struct error *err);

/* Visits each frame of a pcap or pcapng file, and passes over other traffic. Fails, saying that the
 * capture is incomplete, at a packet that the file's end cuts short. */
WEIR_MUST_CHECK int capture_file_read(const char *path, frame_visitor *visit, void *context,
				      struct error *err);
