/* What the writer and the reader of a plan's bytes agree on. */
#pragma once

#include "dataplane/exec/wire.h"

#define PLAN_VERSION 1

enum cell_form {
	CELL_NULL,
	CELL_INLINE,
	CELL_BOXED,
	CELL_FORM_COUNT,
};
