/* Holds the file that EXPLAIN (CAPTURE) makes, in spill, and gives it back as rows of base64. */
#pragma once

#include "weir/dataplane/exec/execution.h"

struct capture;

struct capture *capture_create(struct job *job);
void capture_destroy(struct capture *capture);
struct stream_writer *capture_writer(struct capture *capture);
/* After the last write. Returns as execution_next() does. Each row decodes on its own. */
WEIR_MUST_CHECK int capture_next(struct capture *capture, struct batch *batch, struct error *err);
