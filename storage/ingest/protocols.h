/* The names of IP protocols. Any thread may call this. */
#pragma once

/* Takes IANA's keyword, or a flow tool's own, in lower case. Returns -1 for any other. */
int protocol_number(const char *name);
