/* Names, strings and flags as SQL spells them. */
#pragma once

#include "weir/storage/base/arena.h"

/* "name" and 'text', with the quotes within doubled. */
const char *quote_name(struct arena *arena, const char *name);
const char *quote_text(struct arena *arena, const char *text);

/* Reads "on", "false" and the other spellings of a boolean. */
WEIR_MUST_CHECK int flag_parse(const char *text, bool *flag, struct error *err);
