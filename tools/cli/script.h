/* Cuts text into statements and backslash commands, a line at a time, as psql does.
 * Start with `{0}`. */
#pragma once

#include "weir/storage/base/memory.h"

struct script {
	struct buffer text; /* the statement so far, from its first word to a byte past the limit */
	size_t first_line;  /* where `text` starts, from 1 */
	size_t line;	    /* the number of lines read */
	struct buffer last; /* the last line */
	struct span rest;   /* what is unread of it */
	struct buffer closer;  /* what ends the quotation that is open, if one is */
	bool has_escapes;      /* in that quotation */
	size_t comment_depth;  /* of block comments */
	size_t bracket_depth;  /* a semicolon inside brackets ends nothing */
	struct buffer command; /* the last backslash command */
};

enum script_item {
	SCRIPT_NEEDS_LINE,
	SCRIPT_STATEMENT, /* in `text`; call script_clear() once it has run */
	SCRIPT_COMMAND,	  /* in `command`, without the backslash */
};

/* Copies a line, with its newline. */
void script_add_line(struct script *script, struct span line);
/* A NUL follows `text` and `command`. */
enum script_item script_next(struct script *script);
/* Whether an unfinished statement or comment is waiting for more lines. */
bool script_is_open(const struct script *script);
/* Forgets the statement so far. */
void script_clear(struct script *script);
void script_free(struct script *script);
