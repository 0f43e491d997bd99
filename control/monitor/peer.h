/* Asks the kernel who is at the other end of a TCP connection over loopback. */
#pragma once

#include <stdbool.h>

/* Whether that is the user that this process runs as. False if the kernel will not say. */
bool peer_is_own_user(int connection);
