"""Measures what it costs to keep generated views current, with and without sharing.

Each run has a cluster of its own, over UDP in a private network namespace, so every byte between
its members is counted: tuples, stored rows and calls. The same loads with no views are subtracted.
"""

import argparse
import hashlib
import shutil
import subprocess
import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from clusters import WeirCluster
from engines import DECLARED_COLUMNS
from programs import WEIR, enter_own_network, execute, start_benchmark
from report import print_table

UNSHARED = WEIR.parent / "tools" / "bench" / "weir-unshared"
PLANNING = UNSHARED.with_name("planning")
COMPARED_VIEWS = 100


@dataclass
class Cost:
    cpu_seconds: float
    network_bytes: int
    seconds: float

    def __sub__(self, other: "Cost") -> "Cost":
        return Cost(self.cpu_seconds - other.cpu_seconds, self.network_bytes - other.network_bytes,
                    self.seconds - other.seconds)


def parse_options() -> argparse.Namespace:
    parser = start_benchmark(__doc__)
    parser.add_argument("--views", type=int, default=1000)
    parser.add_argument("--classes", type=int, default=100, help="of equivalent views")
    parser.add_argument("--loads", type=int, default=2)
    parser.add_argument("--rows", type=int, default=100_000, help="in each load")
    parser.add_argument("--minutes", type=int, default=5, help="of event time in each load")
    parser.add_argument("--nodes", type=int, default=2)
    return parser.parse_args()


def write_loads(options: argparse.Namespace, folder: Path) -> list[Path]:
    """The generator spreads its rows over a day, of which this takes the start."""
    rows_a_day = options.rows * 24 * 60 // options.minutes
    paths = [folder / f"load{i}.csv" for i in range(options.loads)]
    with subprocess.Popen([WEIR, "gen", "--rows", str(rows_a_day), "--seed", str(options.seed)],
                          stdout=subprocess.PIPE) as gen:
        assert gen.stdout
        header = gen.stdout.readline()
        for path in paths:
            path.write_bytes(header + b"".join(islice(gen.stdout, options.rows)))
    return paths


def spent(cluster: WeirCluster) -> Cost:
    loopback = Path("/proc/net/dev").read_text().partition("lo:")[2]
    return Cost(sum(cluster.cpu_seconds().values()), int(loopback.split()[0]), time.monotonic())


def measure(program: Path, cluster: WeirCluster, views: str, loads: list[Path]) -> tuple[Cost, str]:
    """Returns the cost of the loads, and a digest of what some of the views then hold."""
    cluster.program = program
    cluster.remove()
    with cluster.serving():
        cluster.run(f"CREATE TABLE event_base ({DECLARED_COLUMNS}); {views}")
        before = spent(cluster)
        for path in loads:
            execute([WEIR, "load", *cluster.target(), "event_base", path])
        cost = spent(cluster) - before
        names = cluster.run("SELECT name FROM weir.standing WHERE state = 'current' ORDER BY 1"
                            f" LIMIT {COMPARED_VIEWS}").text.split()[1:]
        rows = cluster.run("".join(f"TABLE {name};" for name in names)).text.splitlines()
    return cost, hashlib.sha256("\n".join(names + sorted(rows)).encode()).hexdigest()


def main() -> None:
    options = parse_options()
    programs = [path.relative_to(WEIR.parent) for path in (WEIR, UNSHARED, PLANNING)]
    execute(["ninja", "-C", WEIR.parent, *programs])
    enter_own_network()
    folder = options.dir / "upkeep"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    loads = write_loads(options, folder)
    views = execute([PLANNING, "--print", "--queries", options.views,
                     "--classes", options.classes]).text
    cluster = WeirCluster(folder / "cluster", options.nodes, "udp")
    idle, _ = measure(WEIR, cluster, "", loads)
    shared, answer = measure(WEIR, cluster, views, loads)
    unshared, same_answer = measure(UNSHARED, cluster, views, loads)
    shutil.rmtree(folder)
    if answer != same_answer:
        raise SystemExit("sharing changed what the views hold")
    shared, unshared = shared - idle, unshared - idle
    rows = {name: [f"{cost.cpu_seconds:.2f}", f"{cost.network_bytes / 1e6:.1f}",
                   f"{cost.seconds:.2f}"]
            for name, cost in {"Loads alone": idle, "Upkeep, shared": shared,
                               "Upkeep, not shared": unshared}.items()}
    rows["Ratio"] = [f"{unshared.cpu_seconds / shared.cpu_seconds:.1f}",
                     f"{unshared.network_bytes / shared.network_bytes:.1f}",
                     f"{unshared.seconds / shared.seconds:.1f}"]
    print_table(f"{options.views} views", ["CPU s", "Network MB", "Elapsed s"], rows)


if __name__ == "__main__":
    main()
