/* Turns Ctrl-C, SIGTERM and SIGHUP into a cancellation, so that the program can clean up.
 * A blocking call that a signal arrives in fails with EINTR. A process has one watch at a time. */
#pragma once

/* `cancel` is called on a thread of the watch's own. */
void interrupt_watch(void (*cancel)(void *context), void *context);
void interrupt_unwatch(void);
/* The signal that has arrived since interrupt_clear(), or 0. */
int interrupt_pending(void);
/* Forgets a Ctrl-C, once its cancellation is over. The other signals stay pending. */
void interrupt_clear(void);
