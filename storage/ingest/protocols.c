#include "storage/ingest/protocols.h"

#include <glib.h>

/* In order of number. A bar divides the names of one protocol. */
static const char names[] =
	"hopopt|ip icmp igmp ggp ipv4|ipip|ipnip|ip-encap|ipencap st tcp cbt "
	"egp igp " /* 0 */
	"bbn-rcc-mon|bbn|bbn-rcc nvp-ii|nvpii|nvp pup argus emcon|encom xnet chaos "
	"udp|rtp|rtcp|udt mux dcn-meas|dcn " /* 10 */
	"hmp prm xns-idp|xns trunk-1|trnk1 trunk-2|trnk2 leaf-1|leaf1 "
	"leaf-2|leaf2 rdp irtp iso-tp4|iso-4 " /* 20 */
	"netblt|netbk mfe-nsp|mfesp merit-inp|meinp dccp 3pc idpr xtp ddp "
	"idpr-cmtp tp++ " /* 30 */
	"il ipv6 sdrp ipv6-route|rte6 ipv6-frag|frag6 idrp rsvp gre dsr|mhrp "
	"bna " /* 40 */
	"esp|ipv6-crypt ah|ipv6-auth i-nlsp|inlsp swipe narp mobile|mobil tlsp "
	"skip ipv6-icmp|icmp6|icmpv6 ipv6-nonxt|nohe6|ipv6-no " /* 50 */
	"ipv6-opts|opts6 host cftp net sat-expak|satnt kryptolan|klan rvd ippc "
	"fs sat-mon|satm " /* 60 */
	"visa ipcv cpnx cphb wsn pvp br-sat-mon|bsatm sun-nd|sunnd "
	"wb-mon|wbmon wb-expak|wbexp " /* 70 */
	"iso-ip|isoip vmtp secure-vmtp|svmtp vines ttp|iptm nsfnet-igp|nsigp "
	"dgp tcf eigrp ospf|ospfigp " /* 80 */
	"sprite-rpc|s-rpc larp mtp ax.25 os micp scc-sp|sccsp etherip|ethip "
	"encap crypt "						 /* 90 */
	"gmtp ifmp pnni pim aris scps qnx a/n ipcomp|ipcmp snp " /* 100 */
	"compaq-peer|cpqpp ipx-in-ip|ipxip vrrp|carp pgm 0hop l2tp ddx iatp "
	"stp srp "						   /* 110 */
	"uti smp sm ptp isis|isis4 fire crtp crudp sscopmce iplt " /* 120 */
	"sps pipe sctp fc rsvp-e2e-ignore mobility-header|mhead udplite|udp-l "
	"mpls-in-ip|mpls manet hip " /* 130 */
	"shim6 wesp rohc ethernet";  /* 140 */

static void *index_names(void *unused)
{
	GHashTable *numbers = g_hash_table_new(g_str_hash, g_str_equal);
	g_auto(GStrv) protocols = g_strsplit(names, " ", 0);

	(void)unused;
	for (int number = 0; protocols[number]; number++) {
		g_autofree char **own = g_strsplit(protocols[number], "|", 0);

		for (char **name = own; *name; name++)
			g_hash_table_insert(numbers, *name, g_memdup2(&number, sizeof(number)));
	}
	return numbers;
}

int protocol_number(const char *name)
{
	static GOnce once = G_ONCE_INIT;
	const int *number = g_hash_table_lookup(g_once(&once, index_names, NULL), name);

	return number ? *number : -1;
}
