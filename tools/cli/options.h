/* Options that several subcommands take. A bad one prints its cause and exits with EXIT_USAGE. */
#pragma once

#include <argp.h>
#include <sys/socket.h>

#include "weir/control/coordinator/resources.h"

/* TARGET: at most one of the two is set. */
struct target {
	const char *folder; /* --db */
	const char *url;    /* --connect */
};

/* Children for a subcommand's argp. At ARGP_KEY_INIT, point state->child_inputs[N] at the struct.
 * They leave every short option, and the keys from 256 to 999, to their parent. */
extern const struct argp target_argp;	 /* fills a struct target */
extern const struct argp resources_argp; /* --threads and --memory-limit of a resource_options */

/* Refuses resources for a target that is a server. */
void option_check_resources(const struct argp_state *state, const struct target *target,
			    const struct resource_options *resources);

size_t option_size(const struct argp_state *state, const char *option, const char *text);
uint64_t option_number(const struct argp_state *state, const char *option, const char *text,
		       uint64_t min, uint64_t max);
/* Checks that the text is a postgresql:// URL, and returns a copy that lasts as long as the
 * process. A password in `text` is overwritten, so that it does not stay in the process list. */
const char *option_url(const struct argp_state *state, const char *option, char *text);
/* As in SQL, a name is in lower case unless it is in double quotes. It is rewritten in place. */
const char *option_table(const struct argp_state *state, char *name);

struct udp_endpoint {
	const char *text; /* NULL if none was given */
	struct sockaddr_storage address;
	socklen_t size;
};

/* HOST:PORT, with an IPv6 address in brackets. */
struct udp_endpoint option_endpoint(const struct argp_state *state, const char *option,
				    const char *text);
