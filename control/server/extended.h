/* The messages of the extended query protocol. */
#pragma once

#include "control/server/connection.h"

#define STATEMENTS_MAX 4096
#define PORTALS_MAX 64
#define NAME_SIZE_MAX 255

typedef int message_handler(struct connection *connection, struct message *message,
			    struct error *err);

message_handler extended_parse;
message_handler extended_bind;
message_handler extended_describe;
message_handler extended_execute;
message_handler extended_close;
