"""Times the reference queries on Weir, ClickHouse and DuckDB, and compares their answers."""

import argparse
import re
import statistics
import subprocess
import sys
from pathlib import Path

from engines import HERE, WEIR, ClickHouse, DuckDB, Engine, Result, Weir, WeirCluster

Results = dict[Engine, dict[str, Result]]


def read_queries() -> dict[str, str]:
    text = (HERE / "queries.sql").read_text()
    return dict(re.findall(r"^-- (\w+)\n([^;]+);", text, re.MULTILINE))


def parse_options(queries: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench/run", description=__doc__)
    parser.add_argument("--rows", type=int, default=48_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3, help="timed runs, after one to warm up")
    parser.add_argument("--nodes", type=int, nargs="*", default=[4], help="the clusters' sizes")
    parser.add_argument("--queries", nargs="+", choices=queries, default=queries)
    parser.add_argument("--dir", type=Path, default=WEIR.parent / "bench",
                        help="where the events and the peers' tables are kept")
    return parser.parse_args()


def make_events(folder: Path, rows: int, seed: int) -> Path:
    events = folder / "events.csv"
    if not events.exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = events.with_suffix(".partial")
        with partial.open("w") as output:
            subprocess.run([str(WEIR), "gen", "--rows", str(rows), "--seed", str(seed)],
                           stdout=output, check=True)
        partial.rename(events)
    return events


def print_table(title: str, queries: list[str], rows: dict[str, list[str]]) -> None:
    print(f"\n| {title} | {' | '.join(queries)} |\n|---|{'---:|' * len(queries)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


def report(results: Results, queries: list[str]) -> None:
    fastest = {query: min(by_query[query].seconds
                          for engine, by_query in results.items() if engine.is_peer)
               for query in queries}
    seconds, ratios, memory = {}, {}, {}
    for engine, by_query in results.items():
        seconds[engine.name] = [f"{by_query[query].seconds:.3f}" for query in queries]
        if engine.is_one_process:
            memory[engine.name] = [f"{(by_query[query].peak_bytes or 0) >> 20}"
                                   for query in queries]
        if not engine.is_peer:
            gains = [fastest[query] / by_query[query].seconds for query in queries]
            ratios[engine.name] = [f"{gain:.1f}"
                                   for gain in [*gains, statistics.geometric_mean(gains)]]
    print_table("Seconds", queries, seconds)
    print_table("Times the faster peer", [*queries, "Geometric mean"], ratios)
    print_table("Peak MiB", queries, memory)


def disagreements(results: Results) -> list[str]:
    (first, expected), *others = results.items()
    return [f"{query}: {engine.name} and {first.name} give different answers"
            for engine, by_query in others
            for query, result in by_query.items() if result.rows != expected[query].rows]


def main() -> None:
    queries = read_queries()
    options = parse_options(list(queries))
    folder = options.dir.resolve() / f"{options.rows}-{options.seed}"
    events = make_events(folder, options.rows, options.seed)
    engines = [ClickHouse(folder / "clickhouse"), DuckDB(folder / "duckdb"), Weir(folder / "weir"),
               *(WeirCluster(folder / "cluster", nodes) for nodes in options.nodes)]
    results: Results = {}
    for engine in engines:
        print(f"{engine.name}: loading", file=sys.stderr)
        results[engine] = {}
        with engine.loaded(events):
            for name in options.queries:
                result = engine.measure(queries[name], options.runs, "ORDER BY" in queries[name])
                results[engine][name] = result
                print(f"{engine.name}: {name} {result.seconds:.3f} s", file=sys.stderr)
    print(f"{options.rows:,} rows on {engines[0].threads} cores; best of {options.runs} warm runs")
    report(results, options.queries)
    if wrong := disagreements(results):
        sys.exit("\n".join(wrong))
    print("\nAll answers agree.")


if __name__ == "__main__":
    main()
