#include "weir/storage/types/lanes.h"

/* A lane that is in the set goes after those below it. */
#define PLACED(set, lane)                                                                          \
	((uint64_t)((set) >> (lane)&1) * (lane) << 8 * __builtin_popcount((set) % (1 << (lane))))
#define LIST(set)                                                                                  \
	(PLACED(set, 1) | PLACED(set, 2) | PLACED(set, 3) | PLACED(set, 4) | PLACED(set, 5) |      \
	 PLACED(set, 6) | PLACED(set, 7))
#define LISTS_4(set) LIST(set), LIST((set) + 1), LIST((set) + 2), LIST((set) + 3)
#define LISTS_16(set) LISTS_4(set), LISTS_4((set) + 4), LISTS_4((set) + 8), LISTS_4((set) + 12)
#define LISTS_64(set)                                                                              \
	LISTS_16(set), LISTS_16((set) + 16), LISTS_16((set) + 32), LISTS_16((set) + 48)

const uint64_t lane_lists[1 << LANES] = {LISTS_64(0), LISTS_64(64), LISTS_64(128), LISTS_64(192)};
