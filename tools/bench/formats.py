"""Writes the same made-up flows in each format that Weir loads."""

import json
import random
import socket
import struct
import time
from dataclasses import dataclass
from typing import Callable, Iterator, Optional

START = 1767225600


@dataclass
class Flow:
    time: float
    source: str
    destination: str
    source_port: int
    destination_port: int
    packets: int
    size: int

    def clock(self, pattern: str) -> str:
        return time.strftime(pattern, time.gmtime(self.time)) + f"{self.time % 1:.3f}"[1:]

    def addresses(self) -> bytes:
        return socket.inet_aton(self.source) + socket.inet_aton(self.destination)


def make_flows(count: int, seed: int) -> Iterator[Flow]:
    chance = random.Random(seed)
    for i in range(count):
        yield Flow(START + i / 1000, socket.inet_ntoa(chance.randbytes(4)),
                   "10.0.%d.%d" % tuple(chance.randbytes(2)), chance.randrange(1024, 65536),
                   chance.choice([22, 53, 80, 443]), chance.randrange(1, 99),
                   chance.randrange(40, 99999))


def zeek_fields(flow: Flow) -> dict[str, object]:
    return {"ts": flow.time, "uid": "C" + (flow.addresses() + b"\1").hex()[:17],
            "id.orig_h": flow.source, "id.orig_p": flow.source_port,
            "id.resp_h": flow.destination, "id.resp_p": flow.destination_port, "proto": "tcp",
            "service": "ssl", "duration": flow.size / 1000, "orig_bytes": flow.size,
            "resp_bytes": flow.size // 2, "conn_state": "SF", "missed_bytes": 0,
            "history": "ShADadfF", "orig_pkts": flow.packets, "orig_ip_bytes": flow.size + 40,
            "resp_pkts": flow.packets, "resp_ip_bytes": flow.size // 2 + 40}


def suricata_fields(flow: Flow) -> dict[str, object]:
    when = flow.clock("%Y-%m-%dT%H:%M:%S") + "000+0000"
    return {"timestamp": when, "flow_id": flow.size * flow.source_port, "event_type": "flow",
            "src_ip": flow.source, "src_port": flow.source_port, "dest_ip": flow.destination,
            "dest_port": flow.destination_port, "proto": "TCP", "app_proto": "tls",
            "flow": {"pkts_toserver": flow.packets, "pkts_toclient": flow.packets,
                     "bytes_toserver": flow.size, "bytes_toclient": flow.size // 2, "start": when,
                     "end": when, "age": 0, "state": "closed", "reason": "timeout",
                     "alerted": False}}


def json_line(fields: dict[str, object]) -> str:
    return json.dumps(fields, separators=(",", ":"))


def captured(flow: Flow, protocol: int, payload: bytes, addresses: bytes) -> bytes:
    frame = (bytes(12) + struct.pack("!HBBHIBBH", 0x800, 0x45, 0, 20 + len(payload), 0, 64,
                                     protocol, 0) + addresses + payload)
    return struct.pack("=IIII", int(flow.time), 0, len(frame), len(frame)) + frame


def packets(flows: list[Flow]) -> bytes:
    return b"".join(captured(flow, 6, struct.pack("!HH16x", flow.source_port,
                                                  flow.destination_port), flow.addresses())
                    for flow in flows)


def exports(version: int, flows: list[Flow]) -> bytes:
    """All three versions carry v5's record, which the other two describe in a template."""
    elements = [(8, 4), (12, 4), (15, 4), (10, 2), (14, 2), (2, 4), (1, 4), (22, 4), (21, 4),
                (7, 2), (11, 2), (210, 1), (6, 1), (4, 1), (5, 1), (210, 8)]
    template = struct.pack("!4H", 0 if version == 9 else 2, 8 + 4 * len(elements), 256,
                           len(elements)) + b"".join(struct.pack("!HH", *one) for one in elements)
    datagrams = []
    for first in range(0, len(flows), 25):
        some = flows[first:first + 25]
        now = int(some[0].time)
        body = b"".join(flow.addresses() + struct.pack(
            "!8xII8xHHxBB9x", flow.packets, flow.size, flow.source_port, flow.destination_port,
            27, 6) for flow in some)
        sets = (b"" if first else template) + struct.pack("!HH", 256, 4 + len(body)) + body
        message = {5: struct.pack("!HHIIII4x", 5, len(some), 0, now, 0, first) + body,
                   9: struct.pack("!HHIIII", 9, len(some), 0, now, first // 25, 0) + sets,
                   10: struct.pack("!HHIII", 10, 16 + len(sets), now, first, 0) + sets}[version]
        header = struct.pack("!HHHH", 50000, 2055, 8 + len(message), 0)
        datagrams.append(captured(some[0], 17, header + message, bytes([192, 0, 2, 1] * 2)))
    return b"".join(datagrams)


def lines(line: Callable[[Flow], str]) -> Callable[[list[Flow]], bytes]:
    return lambda flows: "".join(line(flow) + "\n" for flow in flows).encode()


@dataclass
class Format:
    name: str
    header: bytes
    body: Callable[[list[Flow]], bytes]
    duckdb: Optional[str]  # its table function, with {} for the file


PCAP = struct.pack("=IHHiIII", 0xa1b2c3d4, 2, 4, 0, 0, 65535, 1)
ZEEK_NAMES = "\t".join(zeek_fields(next(make_flows(1, 1))))

FORMATS = [
    Format("Zeek TSV", f"#fields\t{ZEEK_NAMES}\n".encode(),
           lines(lambda f: "\t".join(map(str, zeek_fields(f).values()))),
           "read_csv({}, delim = '\t', skip = 1, header = false, nullstr = '-')"),
    Format("Zeek JSON", b"", lines(lambda f: json_line(zeek_fields(f))), "read_ndjson({})"),
    Format("Suricata EVE", b"", lines(lambda f: json_line(suricata_fields(f))), "read_ndjson({})"),
    Format("nfdump CSV",
           b"firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes\n",
           lines(lambda f: f"{f.clock('%Y-%m-%d %H:%M:%S')},{f.size / 1000},6,{f.source},"
                 f"{f.source_port},{f.destination},{f.destination_port},{f.packets},{f.size}"),
           "read_csv({})"),
    Format("Argus", b"StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,TotPkts,TotBytes\n",
           lines(lambda f: f"{f.clock('%Y/%m/%d %H:%M:%S')}000,{f.size / 1000},tcp,{f.source},"
                 f"{f.source_port},   ->,{f.destination},{f.destination_port},FSPA_FSPA,"
                 f"{f.packets},{f.size}"), "read_csv({})"),
    Format("SiLK rwcut", b"sIP|dIP|sPort|dPort|pro|packets|bytes|flags|sTime|\n",
           lines(lambda f: f"{f.source:>15}|{f.destination:>15}|{f.source_port:5}|"
                 f"{f.destination_port:5}|  6|{f.packets:10}|{f.size:10}|FS PA   |"
                 f"{f.clock('%Y/%m/%dT%H:%M:%S')}|"), "read_csv({}, delim = '|')"),
    Format("AWS VPC", b"",
           lines(lambda f: f"2 123456789012 eni-0a1b2c3d {f.source} {f.destination} "
                 f"{f.source_port} {f.destination_port} 6 {f.packets} {f.size} {int(f.time)} "
                 f"{int(f.time) + 60} ACCEPT OK"), "read_csv({}, delim = ' ', header = false)"),
    Format("Packets", PCAP, packets, None),
    Format("NetFlow v5", PCAP, lambda flows: exports(5, flows), None),
    Format("NetFlow v9", PCAP, lambda flows: exports(9, flows), None),
    Format("IPFIX", PCAP, lambda flows: exports(10, flows), None),
]
