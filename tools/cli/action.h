/* The arguments of a subcommand that takes the name of an action, and then perhaps one operand. */
#pragma once

#include <argp.h>

/* The first member of each entry in a subcommand's table. */
struct action_syntax {
	const char *name;
	const char *operand; /* what it takes after its name, if anything */
};

struct action_choice {
	const void *table;
	size_t count;
	size_t entry_size;
	/* Looks at the options, once the action and its operand are known to be there. */
	void (*check)(struct argp_state *state);

	const void *action; /* the entry that was named */
	const char *operand;
};

#define ACTION_CHOICE(table, check)                                                                \
	((struct action_choice){table, sizeof(table) / sizeof(*(table)), sizeof(*(table)), check})

/* For the keys that are none of the subcommand's options. */
error_t action_parse(struct action_choice *choice, int key, const char *text,
		     struct argp_state *state);
