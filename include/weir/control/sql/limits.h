/* The limits on the text of a statement. */
#pragma once

#include "weir/storage/base/common.h"

/* A statement past any of these is refused before it is parsed. Each bracket, operator, join and
 * set operation is a level; the items of a list, and of a chain of ANDs or ORs, share one. */
#define SQL_SIZE_MAX (4 * MIB)
#define SQL_TOKENS_MAX 500000
#define SQL_DEPTH_MAX 1000
