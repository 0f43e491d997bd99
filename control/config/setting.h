/* The kinds of value that a config file holds. */
#pragma once

#include "weir/control/config/config.h"

struct setting_text {
	const char *text;
	const char *folder; /* where relative paths start */
	struct arena *arena;
	uint64_t min; /* of a number, a size or a secret's length */
	uint64_t max;
};

/* Stores the value in `field`, whose type is given beside each parser. */
typedef int setting_parser(const struct setting_text *value, void *field, struct error *err);

setting_parser setting_string;	      /* const char * */
setting_parser setting_node_name;     /* const char * */
setting_parser setting_path;	      /* const char * */
setting_parser setting_secret_file;   /* struct span */
setting_parser setting_number;	      /* unsigned */
setting_parser setting_size;	      /* size_t */
setting_parser setting_cores;	      /* struct core_list */
setting_parser setting_link_kind;     /* enum link_kind */
setting_parser setting_host;	      /* struct in_addr */
setting_parser setting_host_and_port; /* struct host_and_port */
setting_parser setting_address;	      /* struct sockaddr_in */
setting_parser setting_addresses;     /* struct address_list */
setting_parser setting_url_file;      /* struct span */
