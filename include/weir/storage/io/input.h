/* The files that a user names for reading: plain, gzip or zstd. One thread at a time uses each. */
#pragma once

#include "weir/storage/base/arena.h"
#include "weir/storage/io/source.h"

struct input_path {
	const char *path; /* "-" is standard input */
	bool was_found;	  /* in a folder, and not named */
};

/* Start with a cleared list. */
struct input_list {
	struct arena arena;
	size_t count;
	struct input_path *items;
	uint64_t bytes; /* of those that have a size */
	bool has_stream;
};

/* Adds a file, or in order of name, the files in and under a folder that are neither hidden nor
 * empty. Fails if there is none. */
WEIR_MUST_CHECK int input_list_add(struct input_list *list, const char *path, struct error *err);
/* The same for all that a shell pattern matches. */
WEIR_MUST_CHECK int input_list_add_pattern(struct input_list *list, const char *pattern,
					   struct error *err);
/* Whether the path is one of the list's files, under any name. */
bool input_list_holds(const struct input_list *list, const char *path);
void input_list_free(struct input_list *list);

/* A 128-bit hash in hexadecimal, with its NUL. */
#define DIGEST_SIZE 33

/* What tells a file's bytes, once decompressed, from those of any other. This is stored. */
struct fingerprint {
	char head[DIGEST_SIZE]; /* of the first 64 KiB */
	char whole[DIGEST_SIZE];
	uint64_t size; /* 0 where it has not been recorded */
};

struct input_file {
	struct byte_source source; /* decompressed */
	const char *name;	   /* for messages */
	/* The head is known on opening, and the rest once the source has ended. */
	struct fingerprint fingerprint;
};

/* Adds the bytes that it reads from the file to `progress`, unless that is NULL. The arguments
 * outlive the file, which is closed even if this fails. */
WEIR_MUST_CHECK int input_file_open(const char *path, struct budget *budget,
				    _Atomic uint64_t *progress, struct input_file **file,
				    struct error *err);

/* Asks what the whole digest would be, were the file cut short. */
struct prefix_probe {
	const uint64_t *sizes; /* rising */
	size_t size_count;
	bool at_lines; /* also at the end of each line of the head */
	void (*visit)(struct prefix_probe *probe, uint64_t size, const char *digest);
};

/* These two come before the first read. This one looks at the head alone, and reads nothing. */
void input_file_probe_head(struct input_file *file, struct prefix_probe *probe);
/* Learns the whole fingerprint. `probe` may be NULL. A pipe is kept in a temporary file. */
WEIR_MUST_CHECK int input_file_survey(struct input_file *file, struct prefix_probe *probe,
				      struct error *err);
/* Takes NULL. */
void input_file_close(struct input_file *file);
