/* Turns Ctrl-C, SIGTERM and SIGHUP into a cancellation, so that the program can clean up. If that
 * has not worked a few seconds after a second Ctrl-C, or after either other signal, the program
 * exits. A process has one watch. */
#pragma once

#include <stdbool.h>

/* `cancel` is called on a thread of the watch's own, again and again while a signal is pending. */
void interrupt_watch(void (*cancel)(void *context), void *context);
void interrupt_unwatch(void);
/* The signal that has arrived since interrupt_clear(), or 0. */
int interrupt_pending(void);
/* Forgets a Ctrl-C, once its cancellation is over. The other signals stay pending. */
void interrupt_clear(void);
/* While this is on, a pending signal makes the calling thread's reads fail with EINTR. */
void interrupt_reads(bool on);
