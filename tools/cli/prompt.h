/* Line editing and history, through libedit. The prompt is drawn on standard error. */
#pragma once

#include "weir/storage/base/common.h"

struct prompt;

/* History is kept in $WEIR_HISTORY, or else in ~/.weir_history, for its owner's eyes only. */
struct prompt *prompt_open(void);
void prompt_close(struct prompt *prompt);
/* Returns 1 and a line that lasts until the next call, 0 at the end of input, or -EINTR. */
int prompt_read(struct prompt *prompt, const char *label, struct span *line);
/* Adds an entry to the history, unless it might hold a password. */
void prompt_remember(struct prompt *prompt, const char *entry);
