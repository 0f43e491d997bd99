#include "control/monitor/peer.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static void name_end(const union address *address, __be32 *host, __be16 *port)
{
	if (address->any.sa_family == AF_INET6) {
		memcpy(host, &address->v6.sin6_addr, sizeof(address->v6.sin6_addr));
		*port = address->v6.sin6_port;
	} else {
		*host = address->v4.sin_addr.s_addr;
		*port = address->v4.sin_port;
	}
}

bool peer_is_own_user(int connection)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {{sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
		     {.sdiag_protocol = IPPROTO_TCP,
		      .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} reply = {0};
	union address own = {0}, peer = {0};

	if (getsockname(connection, &own.any, &(socklen_t){sizeof(own)}) < 0 ||
	    getpeername(connection, &peer.any, &(socklen_t){sizeof(peer)}) < 0)
		return false;
	request.body.sdiag_family = (uint8_t)peer.any.sa_family;
	name_end(&peer, request.body.id.idiag_src, &request.body.id.idiag_sport);
	name_end(&own, request.body.id.idiag_dst, &request.body.id.idiag_dport);

	int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	if (kernel < 0)
		return false;
	if (send(kernel, &request, sizeof(request), 0) > 0)
		recv(kernel, &reply, sizeof(reply), MSG_DONTWAIT);
	close(kernel);
	/* A socket that has been closed is said to be root's. */
	return reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
	       reply.body.idiag_state == TCP_ESTABLISHED && reply.body.idiag_uid == geteuid();
}
