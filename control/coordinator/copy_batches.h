/* COPY TO STDOUT (FORMAT weir): what COPY FROM takes in that format. A whole table's rows go with
 * the contents that they were loaded from. */
#pragma once

#include "control/coordinator/run.h"

command_runner copy_batches_out;
