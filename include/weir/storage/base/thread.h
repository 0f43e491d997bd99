/* Threads for short work. One that has finished waits for more, since making a thread, and faulting
 * in its stack and its allocator's caches, can cost more than the work. Any thread may call these.
 */
#pragma once

struct thread;

/* Returns NULL if the system refuses a thread. The work must leave its thread as it found it. */
struct thread *thread_start(void (*work)(void *argument), void *argument);
/* Returns once the work is done. If the thread has not woken yet, the caller does the work. */
void thread_join(struct thread *thread);
