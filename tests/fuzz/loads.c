/* Files as `weir load` reads them, and the data of a COPY. */
#include <sys/mman.h>

#include "tests/fuzz/rig.h"
#include "tests/support/packets.h"
#include "weir/storage/ingest/flow_files.h"
#include "weir/storage/segment/codec.h"

static int take_rows(struct row_sink *sink, unsigned worker, const struct batch *batch,
		     struct error *err)
{
	(void)sink;
	must(batch_validate(batch, err), err);
	return rig_sink.push(&rig_sink, worker, batch, err);
}

static struct row_sink validating_sink = {take_rows};

struct audience {
	struct file_listener listener;
	int rc; /* of the last bad row */
};

static void ignore_notice(struct file_listener *listener, const char *message)
{
	(void)listener, (void)message;
}

static int skip_row(struct file_listener *listener, struct span header, struct span row,
		    struct error *err)
{
	(void)err;
	g_free(g_memdup2(header.data, header.size));
	g_free(g_memdup2(row.data, row.size));
	CONTAINER_OF(listener, struct audience, listener)->rc = -EINVAL;
	return 0;
}

static int load(struct flow_files *files, struct input_file *file, struct arena *arena,
		struct error *err)
{
	struct ingest_target target = {"t", .sink = &validating_sink};
	struct table_column *columns;

	TRY(flow_files_open(files, file, false, err));
	TRY(flow_files_infer(files, arena, &columns, &target.column_count, err));
	target.columns = columns;
	TRY(flow_files_read(files, &target, err));
	return flow_files_finish(files, err);
}

/* The bytes as a file. */
struct opened {
	struct job job;
	int descriptor;
	char *path;
	struct input_file *file;
};

static int open_input(struct span input, struct opened *opened, struct error *err)
{
	rig_start_job(&opened->job);
	opened->descriptor = memfd_create("input", 0);
	opened->path = g_strdup_printf("/proc/self/fd/%d", opened->descriptor);
	if (write(opened->descriptor, input.data, input.size) < 0)
		g_error("cannot write the input");
	return input_file_open(opened->path, &opened->job.budget, NULL, &opened->file, err);
}

static void close_input(struct opened *opened)
{
	input_file_close(opened->file);
	close(opened->descriptor);
	g_free(opened->path);
	job_finish(&opened->job);
}

int run_file(struct span input, struct error *err)
{
	static const struct file_options options;
	struct audience audience = {{ignore_notice, skip_row}};
	struct arena arena = {0};
	struct opened opened;
	int rc = open_input(input, &opened, err);
	struct flow_files *files = flow_files_create(&opened.job, &options, &audience.listener);

	if (rc == 0)
		rc = load(files, opened.file, &arena, err);
	flow_files_destroy(files);
	arena_free(&arena);
	close_input(&opened);
	return rc < 0 ? rc : audience.rc;
}

static void add_capture(GPtrArray *seeds, int link, const char *const *frames)
{
	g_ptr_array_add(seeds, g_byte_array_free_to_bytes(capture_from_hex(link, frames)));
}

#define ETHERNET "020000000001 020000000002 "
#define IPV4(size, fragment, protocol)                                                             \
	"4500 00" size " 0001 " fragment " 40" protocol " 0000 0a000001 0a000002 "
#define IPV6(size, next)                                                                           \
	"60000000 00" size " " next                                                                \
	"40 20010db8000000000000000000000001 20010db8000000000000000000000002 "
#define TCP "04d2 0050 00000001 00000000 5012 ffff 0000 0000"

void seed_packets(GPtrArray *seeds)
{
	add_capture(seeds, LINK_ETHERNET,
		    (const char *[]){ETHERNET "0800 " IPV4("28", "0000", "06") TCP,
				     ETHERNET
				     "8100 0007 86dd " IPV6("1c", "00") "0600 0000 0000 0000 " TCP,
				     NULL});
	add_capture(seeds, LINK_RAW,
		    (const char *[]){IPV4("1c", "2000", "11") "0035 0035 0010 0000",
				     IPV4("1c", "0001", "11") "0000 0000 0000 0000",
				     IPV6("08", "3a") "8000 0000 0000 0000", NULL});
}

void seed_netflow(GPtrArray *seeds)
{
	static const char *const exports[][2] = {
		{V5("00"), V5("01")},
		{V9("01", "00") DATA, V9("02", "00") V9_TEMPLATE DATA},
		{IPFIX("00", "00") "0002 ( 0100 0006 001b 0010 001c 0010 0001 0008 0098 0008 0052 "
				   "ffff 8001 0002 00007279 ) "
				   "0003 ( 0101 0002 0001 0095 0004 0022 0004 ) )",
		 IPFIX("00",
		       "00") "0101 ( 00000000 00000064 ) 0100 ( 20010db8000000000000000000000001 "
			     "20010db8000000000000000000000002 0000000000000064 0000019b76daa800 "
			     "03657468 0001 ) )"},
	};

	for (size_t i = 0; i < COUNT_OF(exports); i++) {
		g_autofree char *first = udp_hex(1, exports[i][0]);
		g_autofree char *second = udp_hex(1, exports[i][1]);

		add_capture(seeds, LINK_RAW, (const char *[]){first, second, NULL});
	}
}

static const struct table_column copy_columns[] = {
	{"i", TYPE_INT4, TYPE_NO_MODIFIER},	   {"t", TYPE_TEXT, TYPE_NO_MODIFIER},
	{"a", TYPE_INET, TYPE_NO_MODIFIER},	   {"n", TYPE_NUMERIC, TYPE_NO_MODIFIER},
	{"s", TYPE_TIMESTAMPTZ, TYPE_NO_MODIFIER}, {"f", TYPE_FLOAT8, TYPE_NO_MODIFIER},
	{"v", TYPE_INTERVAL, TYPE_NO_MODIFIER},	   {"o", TYPE_BOOL, TYPE_NO_MODIFIER},
};

/* The first byte picks the format. */
static int copy_into(struct span input, struct row_sink *sink, struct error *err)
{
	static const struct copy_options formats[] = {{COPY_TEXT},
						      {COPY_CSV, COPY_HEADER_MATCH},
						      {COPY_WEIR},
						      {COPY_CSV, .escape = '\\', .null = "-"}};
	const uint8_t *format = span_take(&input, 1);
	struct copy_options options = formats[format ? *format % COUNT_OF(formats) : 0];
	struct buffer contents = {0};
	struct ingest_target target = {"t", COUNT_OF(copy_columns), copy_columns, sink, &contents};
	struct opened opened;
	uint64_t rows;

	must(copy_options_settle(&options, err), err);

	int rc = open_input(input, &opened, err)
			 ?: ingest_copy(&opened.job, &opened.file->source, &options, NULL, &target,
					&rows, err);

	close_input(&opened);
	buffer_free(&contents);
	return rc;
}

int run_copy(struct span input, struct error *err)
{
	return copy_into(input, &validating_sink, err);
}

struct encoder {
	struct row_sink sink;
	struct buffer bytes;
};

static int encode_batch(struct row_sink *sink, unsigned worker, const struct batch *batch,
			struct error *err)
{
	(void)worker, (void)err;
	batch_encode(batch, &CONTAINER_OF(sink, struct encoder, sink)->bytes);
	return 0;
}

void seed_copy(GPtrArray *seeds)
{
	static const char text[] = "\0001\ta\\tlonger \\x41\\101\t::1/64\t1e-3\t2024-03-31 "
				   "01:02:03.5+02\t1e300\t1 day 2:03\tt\n"
				   "\\N\t\t10.0.0.1\tNaN\tinfinity\t-0\tP1Y\t\\N\n\\.\n";
	static const char csv[] = "\1i,t,a,n,s,f,v,o\r\n-1,\"a,\"\"\nb\",10.0.0.1,1.50,2024-03-31,."
				  "5,3 mons ago,no\r\n";
	struct encoder encoder = {{encode_batch}};
	struct error err;

	seeds_add(seeds, text, sizeof(text) - 1);
	seeds_add(seeds, csv, sizeof(csv) - 1);
	buffer_append(&encoder.bytes, "\2", 1);
	copy_weir_begin(copy_columns, COUNT_OF(copy_columns), &encoder.bytes);
	must(copy_into((struct span){text, sizeof(text) - 1}, &encoder.sink, &err), &err);
	copy_weir_end(&(struct buffer){0}, &encoder.bytes);
	seeds_take(seeds, &encoder.bytes);
}
