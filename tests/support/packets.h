/* Makes datagrams and capture files from text. */
#pragma once

#include <glib.h>

/* Pairs of hexadecimal digits, with any spaces. "(" stands for two bytes: the size of all from two
 * bytes before it up to its ")", which is how a NetFlow set gives its length. */
GByteArray *bytes_from_hex(const char *hex);

#define LINK_ETHERNET 1
#define LINK_RAW 101

/* A pcap file of these frames, a second apart from 2026-01-01 on. The list ends with NULL. */
GByteArray *capture_from_hex(int link, const char *const *frames);

/* An IPv4 packet from 192.0.2.HOST, with a UDP datagram for port 9000. For g_free(). */
char *udp_hex(int host, const char *payload_hex);

/* Headers that are sent at 2026-01-01 00:00:00, after 100 s of uptime. IPFIX's needs a ")". */
#define V9(sequence, domain) "0009 0000 000186a0 6955b900 000000" sequence " 000000" domain " "
#define IPFIX(sequence, domain) "000a ( 6955b900 000000" sequence " 000000" domain " "
/* One TCP flow from 10.0.0.1 to 10.0.0.2, of 3 packets and 300 bytes, that began 10 s earlier. */
#define V5(sequence)                                                                               \
	"0005 0001 000186a0 6955b900 00000000 000000" sequence " 0000 0000 "                       \
	"0a000001 0a000002 00000000 0001 0002 00000003 0000012c 00015f90 000186a0 "                \
	"04d2 0050 00 1b 06 00 0000 0000 18 18 0000"
/* A v9 template of a source, a destination and bytes; and a record of it. */
#define V9_TEMPLATE "0000 ( 0100 0003 0008 0004 000c 0004 0001 0004 ) "
#define DATA "0100 ( 0a000001 0a000002 00000064 ) "
/* The same id with the addresses the other way round. */
#define V9_OTHER_TEMPLATE "0000 ( 0100 0003 000c 0004 0008 0004 0001 0004 ) "
