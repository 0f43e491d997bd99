/* weir gen: the reference workload, a day of flow events. A row depends only on the seed, its own
 * number and the number of rows, so slices are made side by side. */
#include <glib.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>

#include "tools/cli/command.h"
#include "tools/cli/options.h"
#include "weir/storage/base/random.h"
#include "weir/storage/types/digits.h"

#define HEADER "ts,inout_id,dev_id,src_ip,dst_ip,src_port,dst_port,proto,bytes\n"
#define DAY "2026-01-01"
#define SECONDS_PER_DAY 86400
/* A row's number times the seconds of a day must fit in 64 bits. */
#define ROWS_MAX UINT64_C(100000000000000)
#define ROW_SIZE_MAX 128
#define SLICE_ROWS 16384

enum {
	OPTION_ROWS = 256,
	OPTION_SEED
};

struct generator {
	uint64_t rows;
	bool has_rows;
	uint64_t seed;
	uint64_t first_row; /* of the slices that are being made */
	struct buffer *slices;
};

WEIR_INLINE uint64_t hash(const struct generator *generator, uint64_t number, unsigned salt)
{
	uint64_t state = generator->seed + random_mix(number * 16 + salt);

	return random_next(&state);
}

WEIR_INLINE double uniform(const struct generator *generator, uint64_t row, unsigned salt)
{
	return (double)(int64_t)(hash(generator, row, salt) >> 11) * 0x1p-53;
}

/* Below `count`, and the more often small the higher the skew, which is given in halves. */
WEIR_INLINE uint32_t pick(const struct generator *generator, uint64_t row, unsigned salt,
			  uint32_t count, unsigned skew_halves)
{
	double draw = uniform(generator, row, salt);

	return (uint32_t)(count * __builtin_powi(draw, (int)skew_halves / 2) *
			  (skew_halves % 2 ? sqrt(draw) : 1));
}

/* A number under EIGHT_DIGITS and the character after it. */
WEIR_INLINE char *put_number(char *out, uint32_t number, char after)
{
	out = write_short_number(out, number, 1);
	*out = after;
	return out + 1;
}

/* Sixty-four neighbouring ranks share a /24, and the /24s are scattered over the unicast space. */
WEIR_INLINE char *put_address(char *out, const struct generator *generator, uint32_t rank,
			      unsigned salt)
{
	uint32_t middle = hash(generator, rank >> 6, salt + 1) % 65536;

	out = put_number(out, 1 + hash(generator, rank >> 6, salt) % 223, '.');
	out = put_number(put_number(out, middle / 256, '.'), middle % 256, '.');
	return put_number(out, hash(generator, rank, salt + 2) % 256, ',');
}

static char *put_time(char *out, uint64_t second)
{
	out = write_pair(mempcpy(out, DAY, strlen(DAY)), ' ', second / 3600);
	out = write_pair(write_pair(out, ':', second / 60 % 60), ':', second % 60);
	*out = ',';
	return out + 1;
}

static char *put_row(char *out, const struct generator *generator, uint64_t row)
{
	double service = uniform(generator, row, 5);
	double protocol = uniform(generator, row, 7);
	const uint32_t ports[] = {443, 80, 53, pick(generator, row, 6, 65536, 6)};
	const uint32_t protocols[] = {6, 17, 1};

	out = put_time(out, row * SECONDS_PER_DAY / generator->rows);
	out = put_number(out, pick(generator, row, 0, 8, 3), ',');
	out = put_number(out, pick(generator, row, 1, 16, 3), ',');
	out = put_address(out, generator, pick(generator, row, 2, 16000000, 6), 0);
	out = put_address(out, generator, pick(generator, row, 3, 2000000, 8), 4);
	out = put_number(out, 1024 + pick(generator, row, 4, 64512, 2), ',');
	out = put_number(out, ports[(service >= 0.5) + (service >= 0.65) + (service >= 0.8)], ',');
	out = put_number(out, protocols[(protocol >= 0.8) + (protocol >= 0.98)], ',');
	return put_number(out, 40 + pick(generator, row, 8, 1000000, 16), '\n');
}

static int make_slice(void *context, unsigned worker, size_t index, struct error *err)
{
	const struct generator generator = *(struct generator *)context;
	struct buffer *slice = &generator.slices[index];
	uint64_t first = generator.first_row + index * SLICE_ROWS;

	(void)worker, (void)err;
	slice->size = 0;

	char *out = buffer_reserve(slice, SLICE_ROWS * ROW_SIZE_MAX);

	for (uint64_t row = first; row < MIN(first + SLICE_ROWS, generator.rows); row++)
		out = put_row(out, &generator, row);
	slice->size = (size_t)(out - (char *)slice->data);
	return 0;
}

static int generate(struct generator *generator, struct error *err)
{
	struct job job;
	int rc = 0;

	job_init(&job, NULL, SIZE_MAX, cpu_count(), NULL);

	size_t count = 2 * job.workers;

	generator->slices = g_new0(struct buffer, count);
	fputs(HEADER, stdout);
	for (; rc == 0 && generator->first_row < generator->rows && !ferror(stdout);
	     generator->first_row += count * SLICE_ROWS) {
		rc = job_run(&job, count, make_slice, generator, err);
		for (size_t i = 0; rc == 0 && i < count; i++)
			fwrite(generator->slices[i].data, 1, generator->slices[i].size, stdout);
	}
	for (size_t i = 0; i < count; i++)
		buffer_free(&generator->slices[i]);
	g_free(generator->slices);
	job_finish(&job);
	return rc;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct generator *generator = state->input;

	switch (key) {
	case OPTION_ROWS:
		generator->rows = option_number(state, "--rows", text, 0, ROWS_MAX);
		generator->has_rows = true;
		return 0;
	case OPTION_SEED:
		generator->seed = option_number(state, "--seed", text, 0, UINT64_MAX);
		return 0;
	case ARGP_KEY_END:
		if (!generator->has_rows)
			argp_error(state, "--rows is needed");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int command_gen(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{"rows", OPTION_ROWS, "N", 0, "How many rows to write"},
		{"seed", OPTION_SEED, "S", 0, "The same seed gives the same rows (default 0)"},
		{0},
	};
	static const struct argp argp = {
		options, parse_option, .doc = "Writes a day of flow events as CSV, with a header."};
	struct generator generator = {0};
	struct error err;

	argp_parse(&argp, argc, argv, 0, NULL, &generator);
	/* A reader that has seen enough is no error, and there is nothing to clean up. */
	signal(SIGPIPE, SIG_DFL);
	return command_exit_code(generate(&generator, &err), &err);
}
