/* The command line of `weir load`. */
#pragma once

#include "tools/cli/options.h"
#include "weir/storage/ingest/csv_file.h"

struct load_options {
	struct target target;
	struct resource_options resources;
	const char *table;
	char **paths;
	size_t path_count;
	uint64_t max_errors;
	const char *rejects;
	bool forces;
	struct csv_options csv;
};

/* Exits if the arguments are wrong. The options point into them. */
void load_options_parse(int argc, char **argv, struct load_options *options);
