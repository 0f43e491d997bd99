/* Types that differ only in how large their values may be. */
#pragma once

#include "weir/storage/types/datum.h"

static inline bool type_is_integer(enum type type)
{
	return type >= TYPE_INT2 && type <= TYPE_INT8;
}

static inline bool type_is_text(enum type type)
{
	return type == TYPE_TEXT || type == TYPE_VARCHAR;
}
