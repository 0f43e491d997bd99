/* All that a PostgreSQL client sends on one connection. The rig's user is let in unasked, and any
 * other meets SCRAM. */
#include <poll.h>
#include <sys/socket.h>

#include "control/server/scram.h"
#include "tests/fuzz/rig.h"
#include "weir/storage/base/clock.h"

#define ANSWER_SIZE_MAX MIB
#define PATIENCE_MS 1000

/* The linker puts the first in the place of the second. */
typeof(scram_authenticate) admit_rig_user __asm__("__wrap_scram_authenticate");
typeof(scram_authenticate) real_authenticate __asm__("__real_scram_authenticate");

int admit_rig_user(struct connection *connection, const char *user, struct error *err)
{
	return strcmp(user, RIG_USER) == 0 ? 0 : real_authenticate(connection, user, err);
}

int run_protocol(struct span input, struct error *err)
{
	struct service service = {rig_database(), .listener.patience_ns = PATIENCE_MS * NS_PER_MS};
	struct clients *clients = clients_create(1, connection_serve, &service);
	struct buffer answer = {0};
	int ends[2];

	service.budget = database_budget(service.database);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
		g_error("cannot make sockets");
	send(ends[0], input.data, input.size, 0);
	shutdown(ends[0], SHUT_WR);
	clients_add(clients, ends[1]);
	for (ssize_t got = 1; got > 0 && answer.size < ANSWER_SIZE_MAX;
	     answer.size += (size_t)MAX(got, 0)) {
		poll(&(struct pollfd){ends[0], POLLIN}, 1, PATIENCE_MS);
		got = recv(ends[0], buffer_reserve(&answer, 64 * KIB), 64 * KIB, 0);
	}
	close(ends[0]);
	clients_destroy(clients);

	const char *refusal = memmem(answer.data, answer.size, "SERROR", strlen("SERROR"));
	int rc = refusal ? error_set(err, -EPROTO, "the server sent an error") : 0;

	buffer_free(&answer);
	return rc;
}

struct sent {
	char type; /* 0 for a startup packet */
	const char *body;
	size_t size;
};

#define SENT(type, body)                                                                           \
	{                                                                                          \
		type, body, sizeof(body) - 1                                                       \
	}
#define STARTUP SENT(0, "\0\3\0\0user\0" RIG_USER "\0options\0-c TimeZone=UTC\0\0")

static const struct sent conversations[][10] = {
	{SENT(0, "\x04\xd2\x16\x2f"), SENT(0, "\0\3\0\1user\0other\0_pq_.x\0y\0\0"),
	 SENT('p', "SCRAM-SHA-256\0\0\0\0\x09n,,n=,r=a"), SENT('p', "c=biws,r=a,p=AAAA")},
	{SENT(0, "\x04\xd2\x16\x2e\0\0\0\1\0\0\0\0")},
	{STARTUP, SENT('Q', "BEGIN; SELECT * FROM few; COPY few TO STDOUT; SHOW ALL\0"),
	 SENT('X', "")},
	{STARTUP, SENT('Q', "COPY empty (i, t) FROM STDIN\0"), SENT('d', "1\ta\n"), SENT('c', "")},
	{STARTUP, SENT('P', "s\0SELECT * FROM few WHERE i = ANY($1) OR t = $2\0\0\0"),
	 SENT('D', "Ss\0"), SENT('B', "p\0s\0\0\0\0\2\0\0\0\5{1,2}\0\0\0\1a\0\1\0\1"),
	 SENT('E', "p\0\0\0\0\1"), SENT('H', ""), SENT('E', "p\0\0\0\0\0"), SENT('C', "Pp\0"),
	 SENT('S', "")},
	{STARTUP, SENT('P', "\0SELECT $1, $2, $3\0\0\3\0\0\x06\xa4\0\0\x03\x65\0\0\x04\xa2"),
	 SENT('B', "\0\0\0\1\0\1\0\3\0\0\0\x0a\0\1\0\0\0\0\0\2\0\7\0\0\0\x08\2\x20\0\4\1\2\3\4"
		   "\0\0\0\x10\0\0\0\0\0\0\0\1\0\0\0\2\0\0\0\3\0\0"),
	 SENT('D', "P\0"), SENT('E', "\0\0\0\0\0"), SENT('S', "")},
	{STARTUP,
	 SENT('P', "\0SELECT $1::bool, $2::real, $3::date, $4::timestamp, $5::cidr, $6::text, "
		   "$7::float8\0\0\0"),
	 SENT('B', "\0\0\0\1\0\1\0\7\0\0\0\1\1\0\0\0\4\x3f\x80\0\0\0\0\0\4\0\0\0\1"
		   "\0\0\0\x08\0\0\0\0\0\0\0\1\0\0\0\x08\2\x08\1\4\1\0\0\0\0\0\0\1z"
		   "\0\0\0\x08\x3f\xf0\0\0\0\0\0\0\0\0"),
	 SENT('E', "\0\0\0\0\0"), SENT('S', "")},
	{STARTUP, SENT('P', "\0SELECT 1 = ANY($1)\0\0\1\0\0\x03\xef"),
	 SENT('B', "\0\0\0\1\0\1\0\1\0\0\0\x1c\0\0\0\1\0\0\0\0\0\0\0\x17\0\0\0\1\0\0\0\1\0\0\0\4\0"
		   "\0\0\1\0\0"),
	 SENT('E', "\0\0\0\0\0"), SENT('S', "")},
};

void seed_protocol(GPtrArray *seeds)
{
	for (size_t i = 0; i < COUNT_OF(conversations); i++) {
		struct buffer seed = {0};

		for (const struct sent *sent = conversations[i]; sent->body; sent++) {
			buffer_append(&seed, &sent->type, sent->type != 0);
			buffer_append(&seed, &(uint32_t){htobe32(sent->size + 4)}, 4);
			buffer_append(&seed, sent->body, sent->size);
		}
		seeds_take(seeds, &seed);
	}
}
