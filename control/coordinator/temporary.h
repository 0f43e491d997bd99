/* The folder of a temporary database. A process that is killed cannot remove its own, so each is
 * locked while it is in use, and making one removes the user's others that no one holds. */
#pragma once

#include "weir/storage/base/error.h"

struct temporary_folder;

WEIR_MUST_CHECK int temporary_folder_make(struct temporary_folder **folder, struct error *err);
const char *temporary_folder_path(const struct temporary_folder *folder);
/* Removes all that it holds, too. */
void temporary_folder_remove(struct temporary_folder *folder);
