"""Times a workload's queries on Weir, ClickHouse and DuckDB, and compares their answers."""

import argparse
import statistics
import sys

from clusters import LINKS, cluster_over
from engines import ClickHouse, DuckDB, Engine, Result, Weir
from programs import start_benchmark
from report import print_table
from workloads import WORKLOADS, Workload

Results = dict[Engine, dict[str, Result]]


def parse_options() -> argparse.Namespace:
    parser = start_benchmark(__doc__)
    parser.add_argument("--workload", choices=WORKLOADS, default="reference")
    parser.add_argument("--rows", type=int, default=0, help="48 M for the reference, else 8 M")
    parser.add_argument("--ipv6", type=int, default=0, help="percent; not for the reference")
    parser.add_argument("--queries", nargs="+", help="their names")
    parser.add_argument("--runs", type=int, default=3, help="timed runs, after one to warm up")
    parser.add_argument("--nodes", type=int, nargs="*", default=[4], help="the clusters' sizes")
    parser.add_argument("--links", nargs="+", choices=LINKS, default=["memif"])
    parser.add_argument("--no-peers", action="store_true")
    manner = parser.add_mutually_exclusive_group()
    manner.add_argument("--cold", action="store_true", help="one run, with empty caches")
    manner.add_argument("--clients", type=int, help="that ask at once, each --runs times")
    return parser.parse_args()


def measure(engine: Engine, workload: Workload, options: argparse.Namespace) -> dict[str, Result]:
    queries = workload.queries(engine)
    results = {}
    if unknown := set(options.queries or []) - set(queries):
        sys.exit(f"the workload has no query {min(unknown)}")
    print(f"{engine.name}: loading", file=sys.stderr)
    with engine.loaded(workload.make(), workload.load):
        for name in options.queries or queries:
            query, ordered = queries[name], "ORDER BY" in queries[name]
            if options.cold:
                results[name] = engine.measure_cold(query, ordered)
            elif options.clients:
                results[name] = engine.measure_clients(query, options.clients, options.runs,
                                                       ordered)
            else:
                results[name] = engine.measure(query, options.runs, ordered)
            print(f"{engine.name}: {name} {results[name].seconds:.4f} s", file=sys.stderr)
    return results


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.{0 if seconds > 0.01 else 1}f}"


def report(results: Results) -> None:
    queries = list(next(iter(results.values())))
    peers = [engine for engine in results if engine.is_peer]
    ours = [engine for engine in results if not engine.is_peer]
    gains = {engine: [min(results[peer][query].seconds for peer in peers)
                      / results[engine][query].seconds for query in queries]
             for engine in ours if peers}
    rows = {query: [milliseconds(by_query[query].seconds) for by_query in results.values()]
            + [f"{gain[at]:.1f}" for gain in gains.values()] for at, query in enumerate(queries)}
    if gains:
        rows["Geometric mean"] = [""] * len(results) + [f"{statistics.geometric_mean(gain):.1f}"
                                                        for gain in gains.values()]
    print_table("ms", [engine.name for engine in results] + [f"Times, {engine.name}"
                                                             for engine in gains], rows)
    peaks = {engine.name: [str(result.peak_bytes >> 20) for result in by_query.values()
                           if result.peak_bytes] for engine, by_query in results.items()}
    print_table("Peak MiB", queries, {name: cells for name, cells in peaks.items() if cells})


def disagreements(results: Results) -> list[str]:
    (first, expected), *others = results.items()
    return [f"{query}: {engine.name} and {first.name} give different answers"
            for engine, by_query in others
            for query, result in by_query.items() if result.rows != expected[query].rows]


def main() -> None:
    options = parse_options()
    workload = WORKLOADS[options.workload](options.dir, options.rows, options.seed,
                                           options.ipv6)
    folder = workload.folder
    peers = [ClickHouse(folder / "clickhouse"), DuckDB(folder / "duckdb")]
    clusters = [cluster_over(link, folder / "cluster", nodes)
                for nodes in ([] if options.cold else options.nodes) for link in options.links]
    engines = [*([] if options.no_peers else peers), Weir(folder / "weir"), *clusters]
    results = {engine: measure(engine, workload, options) for engine in engines}
    print(f"{workload.rows:,} rows on {engines[0].threads} cores")
    report(results)
    if wrong := disagreements(results):
        sys.exit("\n".join(wrong))
    print("\nAll answers agree." if len(engines) > 1 else "")


if __name__ == "__main__":
    main()
