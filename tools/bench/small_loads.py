"""Times the reference queries after many small loads, and after one load of the same rows.

Each small load is a COPY, or a `weir load` of its own, and nothing asks for compaction. The tables
are kept, so a run that is interrupted goes on where it stopped.
"""

import argparse
import itertools
import statistics
from pathlib import Path
from typing import Iterator

from clusters import WeirCluster
from engines import DECLARED_COLUMNS, Result, Weir
from programs import WEIR, execute, start_benchmark
from report import print_table
from workloads import make_events, read_queries

LAYOUTS = {"plain": "", "hashed": "WITH (distribute_by = 'src_ip')"}
ROUNDS = 3
SESSION_LOADS = 500


def parse_options() -> argparse.Namespace:
    parser = start_benchmark(__doc__)
    parser.add_argument("--loads", type=int, default=5000)
    parser.add_argument("--rows", type=int, default=1000, help="in each load")
    parser.add_argument("--nodes", type=int, nargs="+", default=[0, 4], help="0 is embedded")
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=list(LAYOUTS))
    parser.add_argument("--processes", action="store_true", help="one for each load")
    return parser.parse_args()


def table_fact(weir: Weir, table: str, fact: str) -> int:
    return int(weir.run(f"SELECT {fact} FROM weir.tables WHERE name = '{table}'").text.split()[1])


def load_each(weir: Weir, table: str, batches: Iterator[str], in_processes: bool) -> None:
    if in_processes:
        path = weir.folder.with_suffix(".csv")
        for batch in batches:
            path.write_text(batch)
            execute([WEIR, "load", *weir.target(), table, path])
    while script := "".join(f"COPY {table} FROM STDIN (FORMAT csv, HEADER);\n{batch}\\.\n"
                            for batch in itertools.islice(batches, SESSION_LOADS)):
        path = weir.folder.with_suffix(".sql")
        path.write_text(script)
        execute([WEIR, "sql", *weir.target(), "-f", path])


def fill(weir: Weir, layout: str, events: Path, options: argparse.Namespace) -> None:
    for table in (f"{layout}_bulk", f"{layout}_small"):
        weir.run(f"CREATE TABLE IF NOT EXISTS {table} ({DECLARED_COLUMNS}) {LAYOUTS[layout]}")
    if not table_fact(weir, f"{layout}_bulk", "row_count"):
        execute([WEIR, "load", *weir.target(), f"{layout}_bulk", events])
    with events.open() as file:
        header = next(file)
        lines = itertools.islice(file, table_fact(weir, f"{layout}_small", "row_count"), None)
        batches = iter(lambda: "".join(itertools.islice(lines, options.rows)), "")
        load_each(weir, f"{layout}_small", (header + rows for rows in batches), options.processes)


def slowdown(weir: Weir, layout: str, query: str) -> float:
    """The two tables take turns, so that a busy moment does not fall on one alone."""
    bulk: list[Result] = []
    small: list[Result] = []
    for _ in range(ROUNDS):
        for table, results in ((f"{layout}_bulk", bulk), (f"{layout}_small", small)):
            results.append(weir.measure(query.replace("event_base", table), 2, False))
    if small[0].rows != bulk[0].rows:
        raise SystemExit(f"the tables give different answers to: {query}")
    return min(result.seconds for result in small) / min(result.seconds for result in bulk)


def main() -> None:
    options = parse_options()
    events = make_events(options.dir, options.loads * options.rows, options.seed)
    queries = read_queries()
    results = {}
    for nodes, layout in itertools.product(options.nodes, options.layouts):
        way = "processes" if options.processes else "copies"
        place = events.parent / f"{way}-of-{options.rows}-on-{nodes}"
        weir = WeirCluster(place, nodes) if nodes else Weir(place)
        with weir.serving():
            fill(weir, layout, events, options)
            ratios = [slowdown(weir, layout, query) for query in queries.values()]
            segments = [table_fact(weir, f"{layout}_{size}", "segments")
                        for size in ("small", "bulk")]
        results[f"{weir.name}, {layout}"] = [
            *(f"{ratio:.2f}" for ratio in [*ratios, statistics.geometric_mean(ratios)]),
            *map(str, segments)]
    print_table("Times one load's time", [*queries, "Mean", "Segments", "Of one load"], results)


if __name__ == "__main__":
    main()
