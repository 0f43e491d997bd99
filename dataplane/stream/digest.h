/* XXH3, for frames' checksums and streams' digests, with the vector width chosen at run time. */
#pragma once

#define XXH_STATIC_LINKING_ONLY
#include <xxh_x86dispatch.h>
