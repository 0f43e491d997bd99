/* File systems that are easy to fill. Only this process and its children see them. */
#pragma once

#include "weir/storage/base/common.h"

/* Moves the process, which has one thread, into namespaces of its own, as the same user. These two
 * return false if the system does not allow it. */
bool small_disk_prepare(void);
bool small_disk_mount(const char *folder, size_t size);
