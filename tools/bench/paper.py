"""The experiments behind the design: more nodes, more rows, placement, and a slow node.

The members of a cluster share this machine's cores, so each table gives their CPU time too.
"""

import argparse
import contextlib
import os
import signal
import statistics
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from clusters import WeirCluster
from programs import BASELINES, WEIR, start_benchmark
from report import draw_chart, print_table
from workloads import make_events, read_queries

HEADLINE = read_queries()["B1"]
# A straggler runs for the first of these times, and is stopped for the second.
STRAGGLE_SECONDS = (0.004, 0.016)


@dataclass
class Figures:
    """Milliseconds, each the median of its runs."""

    total: float
    first_row: float
    node_cpu: float  # of the busiest node
    appliance_cpu: float
    wire_bytes: int
    answer: list[str]


def parse_options() -> argparse.Namespace:
    parser = start_benchmark(__doc__)
    parser.add_argument("--experiments", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    parser.add_argument("--rows", type=int, default=48_000_000)
    parser.add_argument("--doublings", type=int, default=2, help="past --rows, on 16 nodes")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--charts", type=Path, default=WEIR.parent / "bench" / "charts")
    return parser.parse_args()


def measure(cluster: WeirCluster, query: str, runs: int) -> Figures:
    answer = sorted(cluster.run(f"{query};").text.splitlines())
    before = cluster.cpu_seconds()
    cluster.run(f"{query};" * runs)
    used = {name: (seconds - before[name]) * 1000 / runs
            for name, seconds in cluster.cpu_seconds().items()}
    lines = cluster.run("SELECT elapsed_ms, first_row_ms, wire_bytes FROM weir.queries"
                        f" WHERE state = 'done' ORDER BY id DESC LIMIT {runs};").text.splitlines()
    total, first_row, wire = (statistics.median(map(float, column))
                              for column in zip(*(line.split(",") for line in lines[1:])))
    appliance = used.pop("appliance")
    return Figures(total, first_row, max(used.values()), appliance, int(wire), answer)


def show(options: argparse.Namespace, name: str, title: str, results: dict[str, Figures],
         charted: dict[str, str]) -> None:
    """`charted` gives the label of each field of the figures that the chart shows."""
    print_table(title, ["Total ms", "First row ms", "Busiest node's CPU ms", "Appliance's CPU ms",
                        "MB sent"],
                {label: [f"{value:.0f}" for value in (one.total, one.first_row, one.node_cpu,
                                                      one.appliance_cpu)]
                 + [f"{one.wire_bytes / 1e6:.2f}"] for label, one in results.items()})
    draw_chart(options.charts / f"{name}.svg", title, "ms", list(charted.values()),
               {label: [getattr(one, field) for field in charted]
                for label, one in results.items()})


def check_agree(results: list[Figures]) -> None:
    if any(one.answer != results[0].answer for one in results):
        raise SystemExit("the answers differ")


def events_of(options: argparse.Namespace) -> Path:
    return make_events(options.dir, options.rows, options.seed)


COSTS = {"total": "Time on shared cores", "node_cpu": "Busiest node's CPU",
         "appliance_cpu": "Appliance's CPU"}


def more_nodes(options: argparse.Namespace) -> None:
    results = {}
    for nodes in 2, 4, 8, 16:
        cluster = WeirCluster(options.dir / "paper", nodes)
        with cluster.loaded(events_of(options)):
            results[f"{nodes} nodes"] = measure(cluster, HEADLINE, options.runs)
    check_agree(list(results.values()))
    show(options, "nodes", f"B1 on {options.rows / 1e6:g} M rows", results, COSTS)


def more_rows(options: argparse.Namespace) -> None:
    """Each doubling adds a copy of the table with other addresses, so the sets grow with it."""
    cluster = WeirCluster(options.dir / "paper", 16)
    results = {}
    with cluster.loaded(events_of(options)):
        for doubling in range(options.doublings + 1):
            if doubling:
                cluster.run("INSERT INTO event_base (inout_id, dev_id, src_ip, dst_ip)"
                            f" SELECT inout_id, dev_id, src_ip + {256 << doubling},"
                            f" dst_ip + {256 << doubling} FROM event_base;")
            each = (options.rows << doubling) / 16e6
            results[f"{each:g} M a node"] = measure(cluster, HEADLINE, options.runs)
    show(options, "rows", "B1 on 16 nodes", results, COSTS)


def placement(options: argparse.Namespace) -> None:
    cluster = WeirCluster(options.dir / "paper", 4)
    results = {}
    with cluster.loaded(events_of(options)):
        cluster.run("CREATE TABLE hashed WITH (distribute_by = 'src_ip') AS"
                    " SELECT dev_id, src_ip, dst_ip FROM event_base;")
        for kind, column in ("Related", "src_ip"), ("Unrelated", "dst_ip"):
            pair = [measure(cluster, f"SELECT dev_id, count(DISTINCT {column}) FROM {table}"
                            " GROUP BY 1", options.runs) for table in ("event_base", "hashed")]
            check_agree(pair)
            results[f"{kind}, round-robin"], results[f"{kind}, hashed"] = pair
    show(options, "placement", "A distinct count by device on 4 nodes", results, COSTS)


@contextlib.contextmanager
def straggling(pid: int) -> Iterator[None]:
    done = threading.Event()

    def hold_back() -> None:
        while not done.wait(STRAGGLE_SECONDS[0]):
            os.kill(pid, signal.SIGSTOP)
            time.sleep(STRAGGLE_SECONDS[1])
            os.kill(pid, signal.SIGCONT)

    thread = threading.Thread(target=hold_back)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def schedules(options: argparse.Namespace) -> None:
    cluster = WeirCluster(options.dir / "paper", 4)
    even, slowed = {}, {}
    cluster.remove()
    with cluster.serving():
        cluster.load(events_of(options))
    for name in "two-phase", "synchronous", "asynchronous":
        cluster.program = WEIR if name == "asynchronous" else BASELINES
        os.environ["WEIR_BASELINE"] = name
        with cluster.serving():
            even[name.capitalize()] = measure(cluster, HEADLINE, options.runs)
            with straggling(cluster.pid_of("node1")):
                slowed[name.capitalize()] = measure(cluster, HEADLINE, options.runs)
    cluster.remove()
    check_agree([*even.values(), *slowed.values()])
    times = {"total": "Total", "first_row": "First row"}
    show(options, "schedules", "B1 on 4 nodes", even, times)
    show(options, "straggler", "B1 on 4 nodes, one of which is slow", slowed, times)


EXPERIMENTS = {"nodes": more_nodes, "rows": more_rows, "placement": placement,
               "schedules": schedules}


def main() -> None:
    options = parse_options()
    options.dir.mkdir(parents=True, exist_ok=True)
    for name in options.experiments:
        EXPERIMENTS[name](options)


if __name__ == "__main__":
    main()
