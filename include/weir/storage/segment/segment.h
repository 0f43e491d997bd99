/* Segments: a table's rows in immutable, checksummed column files, all in one store. Nothing here
 * knows the catalog. docs/storage.md has the format. */
#pragma once

#include "weir/storage/io/store.h"
#include "weir/storage/segment/arrangement.h"

/* Of a table or a column, in bytes, as in PostgreSQL. */
#define IDENTIFIER_SIZE_MAX 63

struct table_column {
	const char *name;
	enum type type;
	int32_t modifier; /* TYPE_NO_MODIFIER if it has none */
	bool not_null;
	uint32_t id; /* what segments know the column by; never reused within a table */
};

/* Names a segment's file, on any node. */
struct segment_id {
	uint64_t write; /* the write that made it */
	uint64_t serial;
};

struct segment_name {
	char text[40];
};

struct segment_name segment_name(struct segment_id id);

/* The least that can move to another node: a segment's rows of one bucket, or in a table without
 * buckets, a block or a part of one. */
struct portion {
	uint32_t number; /* the bucket, if there are buckets */
	uint32_t rows;
	uint32_t bytes; /* its share, by rows, of the blocks that it lies in */
};

/* What the catalog keeps of a segment. */
struct segment_info {
	struct segment_id id;
	uint32_t node; /* 0 if embedded; the writer leaves it so */
	uint32_t block_count;
	uint64_t rows;	/* that the table has here */
	uint64_t bytes; /* of the file */
	/* One for each column that the table had at the time, in the table's order. */
	size_t bounds_count;
	const struct bounds *bounds;
	/* The file has these rows too, but they have gone to other segments, and are never read. */
	uint64_t rows_moved;
	/* Those that have not moved, in order. A scan needs them only if some have. */
	size_t portion_count;
	const struct portion *portions;
	/* Its place among the table's segments, which one that replaces it takes over. It is 0 for
	 * new rows, and only the catalog keeps it. */
	uint64_t position;
};

/* The largest share, at most, that the segment takes of any of the limits that end one. */
double segment_fullness(const struct segment_info *segment);

/* Whether the rows that the file has of a portion are still the table's. */
bool segment_holds(const struct segment_info *segment, uint32_t portion);
/* The same file, as if all had moved but the portions for which `keeps` is true. */
struct segment_info segment_narrow(const struct segment_info *segment, const bool *keeps,
				   struct arena *arena);

/* The bounds of any column. One that was added after the segment was written is all NULL. */
struct bounds segment_bounds(const struct segment_info *segment, size_t column);

/* A segment's bounds alone, as bytes and back. */
void segment_bounds_encode(const struct segment_info *segment, struct buffer *bytes);
WEIR_MUST_CHECK int segment_bounds_decode(struct span bytes, struct arena *arena,
					  struct segment_info *segment, struct error *err);

/* The same for its portions and the number of rows that have moved. */
void segment_portions_encode(const struct segment_info *segment, struct buffer *bytes);
WEIR_MUST_CHECK int segment_portions_decode(struct span bytes, struct arena *arena,
					    struct segment_info *segment, struct error *err);

/* Appends the segments' facts as bytes. */
void segment_infos_encode(const struct segment_info *segments, size_t count, struct buffer *bytes);
/* Reads untrusted bytes. */
WEIR_MUST_CHECK int segment_infos_decode(struct span bytes, struct arena *arena,
					 struct segment_info **segments, size_t *count,
					 struct error *err);

/* Lists the store's segment files, finished or not. Other files are ignored. */
WEIR_MUST_CHECK int segment_folder_list(struct store *store, struct arena *arena,
					struct segment_id **ids, size_t *count, struct error *err);
/* A file that is already gone is no error. */
WEIR_MUST_CHECK int segment_folder_remove(struct store *store, const struct segment_id *ids,
					  size_t count, struct error *err);

/* Turns rows into segments of up to some millions of rows. Each worker holds about 3 MiB of the
 * job's budget, however many rows there are. */
struct segment_writer;

/* `write` is catalog_write_id(). Only the columns' types and ids are used. The job and the store
 * outlive the writer; the rest is copied. */
struct segment_writer *segment_writer_create(struct job *job, struct store *store, uint64_t write,
					     const struct table_column *columns,
					     size_t column_count);
/* Has the writer sort each span of rows by bucket. Spans have up to 65,536 rows, and fewer if they
 * would take half the job's room. If it `splits`, buckets with enough rows are encoded apart, so
 * that they can move as they are. Call it before the first push. It does nothing for a table
 * without buckets. */
void segment_writer_distribute(struct segment_writer *writer, struct distribution distribution,
			       bool splits);
/* Has the writer keep Bloom filters of these columns, for 4 MiB more. The list outlives the writer.
 * Call it before the first push. */
void segment_writer_add_blooms(struct segment_writer *writer, struct column_positions columns);
/* Takes batches of all the columns from the job's workers. */
struct row_sink *segment_writer_sink(struct segment_writer *writer);
/* Call it once, after the last push has returned. The files are then durable. No rows make no
 * segment. The list lives as long as the writer. */
WEIR_MUST_CHECK int segment_writer_finish(struct segment_writer *writer,
					  const struct segment_info **segments, size_t *count,
					  struct error *err);
/* Removes the files too, unless segment_writer_finish() succeeded. Takes NULL. */
void segment_writer_destroy(struct segment_writer *writer);

/* The segments that this process holds of a table. Only the columns' types and ids are used. */
struct segment_set {
	struct store *store;
	size_t column_count;
	const struct table_column *columns;
	size_t segment_count;
	const struct segment_info *segments;
	/* For dataplane/exec: rows that are read in place of the segments. Usually absent. */
	const struct held_rows *held;
};

struct bounds segment_set_bounds(const struct segment_set *set, size_t column);

/* A source of the `wanted` columns, given by position in the set, with a piece for each block.
 * Its bounds are those of the set's segments. It opens a file when a piece needs it, keeps one
 * open for each worker, and adds to the job's segments_read. A damaged or missing
 * file gives an error that names it. The job and what the set points to outlive the source. */
struct row_source *segment_scan_create(struct job *job, const struct segment_set *set,
				       const uint32_t *wanted, size_t wanted_count);
/* Takes NULL. */
void segment_scan_destroy(struct row_source *source);
