"""Shows, for growing skew, the slowest node's work with and without rebalancing.

A first load, of even rows, gives the buckets their homes. In a second, a growing share of the rows
comes from a few busy sources that all have their home on one node.
"""

import argparse
import re
import time
from pathlib import Path

from clusters import WeirCluster
from programs import WEIR, execute, start_benchmark
from report import draw_chart, print_table
from workloads import make_events

QUERY = "SELECT dev_id, count(DISTINCT src_ip), count(DISTINCT dst_ip) FROM skewed GROUP BY 1"
BUSY_SOURCES = 32
NODE_FIGURES = re.compile(r"Node (\S+): rows_scanned=(\d+).*time=([\d.]+)")


def parse_options() -> argparse.Namespace:
    parser = start_benchmark(__doc__)
    parser.add_argument("--rows", type=int, default=8_000_000, help="in the second load")
    parser.add_argument("--nodes", type=int, default=4)
    parser.add_argument("--shares", type=int, nargs="+", default=[0, 20, 40, 60, 80],
                        help="of the busy sources, in percent")
    parser.add_argument("--charts", type=Path, default=WEIR.parent / "bench" / "charts")
    return parser.parse_args()


def column(cluster: WeirCluster, sql: str) -> list[str]:
    return cluster.run(sql).text.splitlines()[1:]


def find_busy_sources(cluster: WeirCluster) -> list[str]:
    """Adds a row of each candidate, and sees which node it went to."""
    on_node = "SELECT row_count FROM weir.placement WHERE table_name = 'skewed' AND node = 'node1';"
    candidates = [f"10.0.0.{i}" for i in range(256)]
    script = on_node + "".join(f"INSERT INTO skewed (src_ip) VALUES ('{source}');{on_node}"
                               for source in candidates)
    counts = [line for line in column(cluster, script) if line.isdigit()]
    return [source for source, before, after in zip(candidates, counts, counts[1:])
            if before != after][:BUSY_SOURCES]


def load_skewed(cluster: WeirCluster, share: int) -> None:
    cluster.run("DROP TABLE IF EXISTS skewed;"
                "CREATE TABLE skewed WITH (distribute_by = 'src_ip') AS"
                " SELECT dev_id, src_ip, dst_ip FROM event_base LIMIT 300000;")
    sources = find_busy_sources(cluster)
    cases = " ".join(f"WHEN {i} THEN inet '{source}'" for i, source in enumerate(sources))
    cluster.run(f"INSERT INTO skewed SELECT dev_id, CASE WHEN src_port % 100 < {share}"
                f" THEN CASE src_port / 100 % {len(sources)} {cases} END ELSE src_ip END, dst_ip"
                " FROM event_base;")


def slowest_node(cluster: WeirCluster) -> tuple[int, float]:
    """The most rows that a node scans, and the most time that one takes, at best of three."""
    runs = []
    for _ in range(3):
        rows: dict[str, int] = {}
        times: dict[str, float] = {}
        plan = cluster.run(f"EXPLAIN ANALYZE {QUERY};").text
        for node, scanned, milliseconds in NODE_FIGURES.findall(plan):
            rows[node] = int(scanned)
            times[node] = times.get(node, 0) + float(milliseconds)
        runs.append((max(rows.values()), max(times.values())))
    return min(runs)


def measure(cluster: WeirCluster, share: int) -> tuple[list[str], list[float]]:
    """Returns a row of the table, and one of the chart."""
    load_skewed(cluster, share)
    skew, = column(cluster, "SELECT skew FROM weir.tables WHERE name = 'skewed';")
    answer, before = sorted(column(cluster, QUERY)), slowest_node(cluster)
    start = time.perf_counter()
    cluster.run("CALL rebalance('skewed');")
    seconds = time.perf_counter() - start
    moved, = column(cluster, "SELECT rows_copied FROM weir.migrations ORDER BY id DESC LIMIT 1;")
    if sorted(column(cluster, QUERY)) != answer:
        raise SystemExit("rebalancing changed the answer")
    after = slowest_node(cluster)
    return ([f"{float(skew):.3f}", f"{before[0]:,}", f"{after[0]:,}", f"{before[1]:.0f}",
             f"{after[1]:.0f}", f"{int(moved):,}", f"{seconds * 1000:.0f}"],
            [before[0] / 1000, after[0] / 1000])


def main() -> None:
    options = parse_options()
    events = make_events(options.dir, options.rows, options.seed)
    cluster = WeirCluster(events.parent / "skew", options.nodes)
    cluster.create()
    cluster.postpone_rebalancing()
    with cluster.serving():
        execute([WEIR, "load", *cluster.target(), "event_base", events])
        results = {str(share): measure(cluster, share) for share in options.shares}
    cluster.remove()
    print_table("Busy percent", ["Skew", "Slowest node's rows", "Rebalanced", "Its ms",
                                 "Rebalanced", "Rows moved", "In ms"],
                {share: row for share, (row, _) in results.items()})
    draw_chart(options.charts / "skew.svg", "The slowest node's work, by the busy sources' percent",
               "thousand rows scanned", ["As loaded", "Rebalanced"],
               {share: bars for share, (_, bars) in results.items()})


if __name__ == "__main__":
    main()
