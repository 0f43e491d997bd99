"""Times the merge alone, through `weir replay`, beside a heap merge and one locked hash set.

It captures B1's encrypted frames with tcpdump, which needs root, from a cluster over UDP in a
network namespace of its own.
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

from clusters import WeirCluster
from programs import BASELINES, WEIR, enter_own_network, execute, start_benchmark
from report import draw_chart, print_table
from workloads import make_events, read_queries

LINK_GBIT = 10
# What a jumbo frame on Ethernet carries for Weir: 9000 less IPv4 and UDP, of 9038 on the wire.
FRAME_SHARE = 8972 / 9038
RATES = re.compile(r"([\d.]+) M tuples/s, ([\d.]+) Gbit/s")


def parse_options() -> argparse.Namespace:
    parser = start_benchmark(__doc__)
    parser.add_argument("--rows", type=int, default=48_000_000)
    parser.add_argument("--streams", type=int, nargs="+", default=[4, 16])
    parser.add_argument("--charts", type=Path, default=WEIR.parent / "bench" / "charts")
    return parser.parse_args()


def capture(cluster: WeirCluster, path: Path) -> list[str]:
    """Returns the query's answer."""
    with path.open("wb") as file, subprocess.Popen(
            ["tcpdump", "-i", "lo", "-B", "1048576", "-w", "-", "udp"],
            stdout=file, stderr=subprocess.PIPE, text=True) as tcpdump:
        assert tcpdump.stderr
        if "listening" not in (message := tcpdump.stderr.readline()):
            raise SystemExit(message)
        try:
            return sorted(cluster.run(read_queries()["B1"] + ";").text.splitlines())
        finally:
            time.sleep(2)  # tcpdump takes its packets a second's worth at a time
            tcpdump.send_signal(signal.SIGINT)


def replay(path: Path, secret: Path, baseline: str, threads: int,
           answer: list[str]) -> tuple[float, float]:
    """Returns millions of tuples, and Gbit, a second."""
    os.environ["WEIR_BASELINE"] = baseline
    output = execute([BASELINES if baseline else WEIR, "replay", path, "--format", "csv",
                      "--secret-file", secret, "--threads", threads,
                      "--loop", {"": 20, "heap": 2}.get(baseline, 1)])
    if sorted(output.text.splitlines()) != answer:
        raise SystemExit(f"the {baseline or 'Weir'} merge gave another answer")
    tuples, gbit = RATES.findall(output.messages)[0]
    return float(tuples), float(gbit)


def main() -> None:
    options = parse_options()
    enter_own_network()
    events = make_events(options.dir, options.rows, options.seed)
    merges = {"Weir, 2 cores": ("", 2), "Weir, 1 core": ("", 1), "Heap, 1 core": ("heap", 1),
              "Locked set, 2 cores": ("locked-map", 2)}
    rates = {}
    for streams in options.streams:
        cluster = WeirCluster(events.parent / "merge", streams, "udp")
        path = events.parent / f"b1-{streams}.pcap"
        secret = path.with_suffix(".secret")
        with cluster.loaded(events):
            answer = capture(cluster, path)
            shutil.copy(cluster.folder / "secret", secret)
        # The cluster has stopped, since its background work would take a part of the cores.
        measured = [replay(path, secret, *merge, answer) for merge in merges.values()]
        tuples, gbit = measured[0]
        line = LINK_GBIT * FRAME_SHARE
        rates[f"{streams} streams"] = [(tuples * line / gbit, line), *measured]
    series = ["A full 10GbE link", *merges]
    print_table("M tuples/s (Gbit/s)", series,
                {name: [f"{tuples:.0f} ({gbit:.2f})" for tuples, gbit in row]
                 for name, row in rates.items()})
    draw_chart(options.charts / "merge.svg", "The merge alone, on encrypted frames", "M tuples/s",
               series, {name: [tuples for tuples, _ in row] for name, row in rates.items()})


if __name__ == "__main__":
    main()
