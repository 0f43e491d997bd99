/* The table of targets. tools/fuzz reads their names from it. */
#include "tests/fuzz/target.h"

const struct fuzz_target fuzz_targets[] = {
	{"frames", run_frames, seed_frames},
	{"tuples", run_tuples, seed_tuples},
	{"control", run_control, seed_control},
	{"plans", run_plans, seed_plans},
	{"protocol", run_protocol, seed_protocol},
	{"sql", run_sql, seed_sql, mutate_sql},
	{"segments", run_segments, seed_segments},
	{"copy", run_copy, seed_copy},
	/* A file's format is told from its content, so only their seeds differ. */
	{"csv", run_file},
	{"json", run_file},
	{"logs", run_file},
	{"packets", run_file, seed_packets},
	{"netflow", run_file, seed_netflow},
	{"xml", run_xml},
	{"views", run_views, seed_views},
	{"texts", run_texts},
	{0},
};

/* The linker puts this in the place of the library's. */
unsigned constant_crc(void) __asm__("__wrap_crc32_iscsi");

unsigned constant_crc(void)
{
	return 0;
}
