/* What each kind of store provides. store.h has the contracts. */
#pragma once

#include "weir/storage/io/store.h"

struct store_kind {
	/* These two get a file that lacks only its state, and leave none if they fail. */
	int (*create)(struct store_file *file, const char *name, struct error *err);
	int (*open)(struct store_file *file, const char *name, struct error *err);
	int (*append)(struct store_file *file, struct span bytes, struct error *err);
	int (*finish)(struct store_file *file, struct error *err);
	int (*read)(const struct store_file *file, uint64_t offset, void *bytes, size_t size,
		    struct error *err);
	void (*close_file)(struct store_file *file);
	int (*sync)(struct store *store, struct error *err);
	int (*list)(struct store *store, store_visit *visit, void *context, struct error *err);
	int (*remove)(struct store *store, const char *const *names, size_t count,
		      struct error *err);
	void (*close)(struct store *store);
	/* Only a remote store has these. */
	bool (*prefetch)(struct store *store, const char *name, uint64_t size,
			 const struct store_range *ranges, size_t count);
	void (*forget)(struct store *store, const char *name, struct store_range range);
};

struct store {
	const struct store_kind *kind;
	char *place; /* a path or URL, to which a slash and a name are added */
};
