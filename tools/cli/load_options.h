/* The command line of `weir load`. */
#pragma once

#include "tools/cli/options.h"
#include "weir/storage/ingest/options.h"

struct load_options {
	struct target target;
	struct resource_options resources;
	const char *table;
	char **paths;
	size_t path_count;
	uint64_t max_errors;
	const char *rejects;
	bool forces;
	struct file_options reading;
};

/* Exits if the arguments are wrong. The options point into them. */
void load_options_parse(int argc, char **argv, struct load_options *options);
