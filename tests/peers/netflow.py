#!/usr/bin/env python3
"""Usage: tests/peers/netflow.py [CAPTURE...]

Compares Weir with tshark, softflowd and nfcapd, all on loopback. It makes a packet capture, has
softflowd export it as v5, v9 and IPFIX, and hands each datagram to nfcapd and to `weir collect`.
Each CAPTURE of exports is also compared with tshark's reading of it.
"""

import contextlib
import csv
import ipaddress
import json
import random
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from typing import Iterator

WEIR = Path(__file__).resolve().parents[2] / "build" / "weir"
LOOPBACK = "127.0.0.1"
FLOWS = 3000

Rows = list[tuple[str, ...]]


def output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, text=True, timeout=120,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout


def query(folder: Path, sql: str) -> Rows:
    text = output(WEIR, "sql", "--db", folder / "db", "--format", "csv", "-c", sql)
    return [tuple(row) for row in csv.reader(text.splitlines()[1:])]


def compare(what: str, ours: Rows, theirs: Rows) -> None:
    if not ours or sorted(ours) != sorted(theirs):
        sys.exit(f"{what}: {len(ours)} rows against {len(theirs)}\n"
                 f"only Weir's: {sorted(set(ours) - set(theirs))[:3]}\n"
                 f"only the peer's: {sorted(set(theirs) - set(ours))[:3]}")
    print(f"{what}: all {len(ours)} rows agree")


def ip_frame(source: bytes, destination: bytes, protocol: int, payload: bytes) -> bytes:
    if len(source) == 4:
        header = struct.pack("!HBBHIBBH", 0x0800, 0x45, 0, 20 + len(payload), 0, 64, protocol, 0)
    else:
        header = struct.pack("!HIHBB", 0x86dd, 6 << 28, len(payload), protocol, 64)
    return bytes(12) + header + source + destination + payload


def udp(source_port: int, destination_port: int, payload: bytes) -> bytes:
    return struct.pack("!HHHH", source_port, destination_port, 8 + len(payload), 0) + payload


def write_capture(path: Path, frames: list[bytes]) -> None:
    start = int(time.time()) - 60
    with path.open("wb") as file:
        file.write(struct.pack("=IHHiIII", 0xa1b2c3d4, 2, 4, 0, 0, 65535, 1))
        for i, frame in enumerate(frames):
            file.write(struct.pack("=IIII", start + i // 1000, i % 1000 * 1000, *[len(frame)] * 2))
            file.write(frame)


def traffic() -> Iterator[bytes]:
    chance = random.Random(1)
    for _ in range(FLOWS):
        network = ipaddress.ip_network(chance.choice(["10.0.0.0/16"] * 3 + ["2001:db8::/112"]))
        ends = [network[chance.randrange(1, 65535)].packed for _ in range(2)]
        ports = chance.randrange(20000, 65536), chance.choice([80, 443, 8000])
        is_tcp = chance.random() < 0.7
        for _ in range(chance.randrange(1, 5)):
            data = bytes(chance.randrange(900))
            tcp = struct.pack("!HHQBBHI", *ports, 0, 0x50, chance.choice([2, 16, 24]), 0, 0)
            yield ip_frame(ends[0], ends[1], 6 if is_tcp else 17,
                           tcp + data if is_tcp else udp(*ports, data))


def tshark_packets(capture: Path) -> Rows:
    fields = ["frame.time_epoch", "ip.src", "ipv6.src", "ip.dst", "ipv6.dst", "tcp.srcport",
              "udp.srcport", "tcp.dstport", "udp.dstport", "ip.proto", "ipv6.nxt", "frame.len"]
    text = output("tshark", "-n", "-r", capture, "-T", "fields", *(f"-e{name}" for name in fields))
    return [(line.split()[0][:-3], *line.split()[1:]) for line in text.splitlines()]


def flow_records(tree: object) -> Iterator[dict[str, str]]:
    if isinstance(tree, dict) and ("cflow.srcaddr" in tree or "cflow.srcaddrv6" in tree):
        yield tree
    elif isinstance(tree, (dict, list)):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from flow_records(branch)


def compare_with_tshark(folder: Path, capture: Path) -> None:
    """Two passes let tshark read data that comes before its template."""
    text = output("tshark", "-2", "-n", "-r", capture, "-d", "udp.port==1-65535,cflow",
                  "-T", "json", "--no-duplicate-keys")
    names = [("srcaddr", "srcaddrv6"), ("dstaddr", "dstaddrv6"), ("srcport",), ("dstport",),
             ("protocol",), ("packets", "permanent_packets"), ("octets", "permanent_octets")]
    theirs = [tuple(next((flow[f"cflow.{name}"] for name in choices if f"cflow.{name}" in flow), "")
                    for choices in names) for flow in flow_records(json.loads(text))]
    path = str(capture).replace("'", "''")
    ours = query(folder, "SELECT src_ip, dst_ip, src_port, dst_port, proto, packets, bytes"
                         f" FROM read_flows('{path}')")
    compare(f"{capture.name} and tshark", ours, theirs)


def free_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def running(*command: object) -> Iterator[None]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL,
                          stderr=None if command[0] == WEIR else subprocess.DEVNULL) as process:
        try:
            time.sleep(1)
            yield
            time.sleep(1)
        finally:
            process.send_signal(signal.SIGTERM)


def relay_softflowd(packets: Path, version: int, ports: list[int]) -> list[bytes]:
    """Passes each datagram on to every port, as it comes."""
    datagrams = []
    with socket.socket(type=socket.SOCK_DGRAM) as relay:
        relay.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        relay.bind((LOOPBACK, 0))
        relay.settimeout(2)
        with running("softflowd", "-d", "-a", "-r", packets, "-v", version, "-c", "none",
                     "-p", packets.with_suffix(".pid"),
                     "-n", f"{LOOPBACK}:{relay.getsockname()[1]}"):
            with contextlib.suppress(TimeoutError):
                while True:
                    datagrams.append(relay.recv(65536))
                    for port in ports:
                        relay.sendto(datagrams[-1], (LOOPBACK, port))
                    time.sleep(0.001)
    return datagrams


def nfcapd_flows(records: Path) -> Rows:
    def milliseconds(text: str) -> str:
        return str(round(datetime.fromisoformat(text).timestamp() * 1000))

    text = output("nfdump", "-R", records, "-q", "-N", "-6",
                  "-o", "fmt:%ts,%te,%sa,%da,%sp,%dp,%pr,%pkt,%byt")
    rows = [[field.strip() for field in line.split(",")] for line in text.splitlines()]
    # nfcapd 1.7.1 swaps the start and end that IPFIX gives as uptimes.
    return [(*sorted(map(milliseconds, row[:2])), *row[2:]) for row in rows]


def compare_live(folder: Path, packets: Path, version: int) -> None:
    records = folder / f"nfcapd{version}"
    records.mkdir()
    ports = [free_port(), free_port()]
    with running("nfcapd", "-b", LOOPBACK, "-p", ports[0], "-w", records, "-t", 3600), \
            running(WEIR, "collect", "--db", folder / "db", f"v{version}",
                    "--listen", f"{LOOPBACK}:{ports[1]}"):
        datagrams = relay_softflowd(packets, version, ports)
    ours = query(folder, "SELECT (extract(epoch FROM ts) * 1000)::bigint,"
                         " (extract(epoch FROM end_ts) * 1000)::bigint, src_ip, dst_ip, src_port,"
                         f" dst_port, proto, packets, bytes FROM v{version}")
    compare(f"softflowd's live v{version} and nfcapd", ours, nfcapd_flows(records))
    key = "src_ip, dst_ip, src_port, dst_port, proto"
    # Only IPFIX's clock is finer than a second here.
    if version == 10:
        compare(f"v{version}'s times and the packets'",
                query(folder, f"SELECT {key}, ts, end_ts FROM v{version}"),
                query(folder, f"SELECT {key}, min(ts), max(ts) FROM read_flows('{packets}')"
                              f" GROUP BY {key}"))

    listing = folder / f"v{version}.csv"
    listing.write_text(output("nfdump", "-R", records, "-o", "csv"))
    flows = "SELECT src_ip, dst_ip, src_port, dst_port, proto, packets, bytes, tcp_flags FROM "
    compare(f"v{version} and nfdump's CSV", query(folder, f"{flows} v{version}"),
            query(folder, f"{flows} read_flows('{listing}')"))

    capture = folder / f"v{version}.pcap"
    here = socket.inet_aton(LOOPBACK)
    write_capture(capture, [ip_frame(here, here, 17, udp(50000, 9000, one)) for one in datagrams])
    compare_with_tshark(folder, capture)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        packets = folder / "packets.pcap"
        write_capture(packets, list(traffic()))
        ours = query(folder, "SELECT extract(epoch FROM ts), src_ip, dst_ip, src_port, dst_port,"
                             f" proto, frame_bytes FROM read_flows('{packets}')")
        compare("packets and tshark", ours, tshark_packets(packets))
        for capture in sys.argv[1:]:
            compare_with_tshark(folder, Path(capture))
        for version in 5, 9, 10:
            compare_live(folder, packets, version)


if __name__ == "__main__":
    main()
