/* The backend whose tables are segment files in the database's own folder. */
#pragma once

#include "weir/control/coordinator/backend.h"

struct backend *embedded_backend_create(const char *database_folder);
