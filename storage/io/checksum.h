#pragma once

#include <isa-l/crc.h>

#include "weir/storage/base/common.h"

/* CRC32C of under 2 GiB. `so_far` is 0, or the checksum of the bytes that come before. */
static inline uint32_t checksum(uint32_t so_far, const void *bytes, size_t size)
{
	return ~crc32_iscsi((unsigned char *)bytes, (int)size, ~so_far);
}
