/* Seeded tables in real segments, and runs of plans over them: in the process, or on nodes whose
 * streams are buffers. */
#pragma once

#include "tests/dataplane/exec/draft.h"
#include "weir/dataplane/exec/execution.h"

enum {
	TABLE_LARGE,
	TABLE_MEDIUM,
	TABLE_SMALL,
	TABLE_EMPTY,
	TABLE_COUNT
};

#define LARGE_ROWS 40000
#define NODE_COUNT 3

/* The same for every test of a program. Each table has a segment for each node. */
extern struct rows rig_tables[TABLE_COUNT];

void rig_make_tables(void);
void rig_free_tables(void);

struct rig_settings {
	const char *name;
	unsigned workers;
	size_t memory_limit;
	bool on_nodes;
	uint64_t spill_limit; /* 0 for plenty */
};

struct rig {
	struct draft draft;
	struct spill_area *area;
	struct job job;
	struct remote remote;
	struct execution *execution;
	/* If set, these may change a request before a node sees it, or a stream after. */
	void (*tamper_request)(struct buffer *bytes);
	void (*tamper_stream)(struct buffer *bytes);
};

/* Gives the draft the tables. */
void rig_init(struct rig *rig);
void rig_free(struct rig *rig);

/* Starts the draft's plan. */
void rig_start(struct rig *rig, const struct rig_settings *settings);
/* Reads the result until it ends or fails. */
int rig_read(struct rig *rig, struct rows *rows, struct error *err);
/* Also checks that all the memory came back. */
void rig_stop(struct rig *rig);
