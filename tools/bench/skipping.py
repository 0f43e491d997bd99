"""Times selective queries on Weir, ClickHouse and DuckDB, each with its indexes and orderings,
and counts the blocks that Weir reads."""

import argparse
import contextlib
import csv
import re
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from clusters import WeirCluster
from engines import ClickHouse, DuckDB, Engine, Weir, comparable
from programs import start_benchmark
from report import print_table
from workloads import make_events

RARE_ROWS_MAX = 10
READ_SHARE_MAX = 0.05
ZORDER_READ_SHARE_MAX = 0.2
ZORDER_COLUMNS = ["src_ip", "src_port"]

QUERIES = {
    "Address": "SELECT ts, dst_ip, dst_port, bytes FROM {table} WHERE src_ip = {address}",
    "Hour": "SELECT dev_id, count(DISTINCT src_ip), count(*), sum(bytes) FROM {table}"
            " WHERE ts >= '2026-01-01 13:00:00' AND ts < '2026-01-01 14:00:00' GROUP BY dev_id",
    "Watch list": "SELECT src_ip, count(DISTINCT dst_ip), min(ts), max(ts) FROM {table}"
                  " WHERE src_ip IN (SELECT ip FROM watchlist) GROUP BY src_ip",
}
BY_ADDRESS = ["Address", "Watch list"]


@dataclass
class Layout:
    """A copy of event_base. `script` makes it, under the name {table}."""
    table: str
    title: str
    script: str
    queries: list[str]


def weir_layout(table: str, options: str, queries: list[str]) -> Layout:
    script = f"CREATE TABLE {{table}} WITH ({options}) AS SELECT * FROM event_base"
    return Layout(table, f"`{options}`", script, queries)


def clickhouse_layout(table: str, title: str, rest: str, queries: list[str]) -> Layout:
    return Layout(table, title, f"CREATE TABLE {{table}} AS event_base {rest};\n"
                  "INSERT INTO {table} SELECT * FROM event_base;\n"
                  "OPTIMIZE TABLE {table} FINAL", queries)


WEIR_LAYOUTS = [
    weir_layout("by_time", "order_by = 'ts', bloom = 'src_ip'", list(QUERIES)),
    weir_layout("by_source", "order_by = 'src_ip'", BY_ADDRESS),
    weir_layout("spread", "distribute_by = 'src_ip', order_by = 'ts'", ["Hour"]),
]
CLICKHOUSE_LAYOUTS = [
    clickhouse_layout("by_time", "ordered by time, Bloom index",
                      ";\nALTER TABLE {table} ADD INDEX source src_ip TYPE bloom_filter(0.001)"
                      " GRANULARITY 1", list(QUERIES)),
    clickhouse_layout("by_source", "ordered by address", "ENGINE = MergeTree ORDER BY src_ip"
                      " SETTINGS index_granularity = 1024", BY_ADDRESS),
]
DUCKDB_LAYOUTS = [
    Layout("event_base", "ordered by time, ART index",
           "CREATE INDEX source ON {table} (src_ip)", list(QUERIES)),
    Layout("by_source", "ordered by address",
           "CREATE TABLE {table} AS SELECT * FROM event_base ORDER BY src_ip", BY_ADDRESS),
]
ZORDERED = Layout("zordered", "", "CREATE TABLE {table} AS SELECT * FROM event_base;\n"
                  f"CALL optimize('{{table}}', zorder_by => '{', '.join(ZORDER_COLUMNS)}')", [])


@dataclass
class Figure:
    engine: Engine
    milliseconds: float
    rows: list[list[str]]
    read_share: float


def parse_options() -> argparse.Namespace:
    parser = start_benchmark(__doc__)
    parser.add_argument("--rows", type=int, default=48_000_000)
    parser.add_argument("--runs", type=int, default=20, help="timed runs, after two to warm up")
    parser.add_argument("--nodes", type=int, nargs="*", default=[4], help="the clusters' sizes")
    return parser.parse_args()


def rows_of(engine: Engine, query: str) -> list[list[str]]:
    return list(csv.reader(engine.timing.sub("", engine.run(query + ";\n").text).splitlines()))[1:]


def make_once(engine: Engine, table: str, script: str) -> None:
    mark = engine.folder / f"made-{table}"
    if not mark.exists():
        print(f"{engine.name}: making {table}", file=sys.stderr)
        engine.run(script.replace("{table}", table) + ";\n")
        mark.touch()


@contextlib.contextmanager
def kept(engine: Engine, events: Path) -> Iterator[None]:
    """Weir's tables are kept for the next run too, since sorting them takes a while."""
    with engine.serving() if isinstance(engine, Weir) else engine.loaded(events):
        mark = engine.folder / "loaded"
        if not mark.exists():
            engine.load(events)
            mark.touch()
        yield


def find_rare_addresses(weir: Engine, events: Path) -> list[str]:
    """Ten sources from all over the file that have few rows."""
    candidates = []
    with events.open("rb") as file:
        for i in range(100):
            file.seek(events.stat().st_size * i // 100)
            file.readline()
            candidates.append(file.readline().decode().split(",")[3])
    rare = {row[0] for row in rows_of(
        weir, f"SELECT src_ip FROM event_base WHERE src_ip IN {tuple(candidates)}"
              f" GROUP BY 1 HAVING count(*) <= {RARE_ROWS_MAX}")}
    found = [address for address in candidates if address in rare]
    return found[::len(found) // 10][:10]


def literal(engine: Engine, address: str) -> str:
    return comparable(address) if engine.is_peer else f"'{address}'"


def make_watchlist(engine: Engine, addresses: list[str]) -> None:
    columns = {"ClickHouse": "(ip UInt32) ENGINE = TinyLog", "DuckDB": "(ip UINTEGER)"}
    values = ", ".join(f"({literal(engine, address)})" for address in addresses)
    make_once(engine, "watchlist", f"CREATE TABLE watchlist {columns.get(engine.name, '(ip inet)')}"
              f";\nINSERT INTO watchlist VALUES {values}")


def mean_milliseconds(engine: Engine, query: str, runs: int) -> float:
    warm_up, timed = f"{query};\n" * 2, f"{query};\n" * runs
    if isinstance(engine, DuckDB):
        # Its shell times a statement only to the millisecond.
        stamp = "SELECT 'stamp ' || epoch_us(now()) AS s;\n"
        output = engine.run(stamp + warm_up + stamp + timed + stamp + stamp)
        _, start, end, after = map(int, re.findall(r"stamp (\d+)", output.text))
        return (end - start - (after - end)) / runs / 1000
    output = engine.run(warm_up + timed)
    return statistics.mean(map(float, engine.timing.findall(output.messages)[-runs:]))


def read_share(weir: Engine, query: str) -> float:
    """Of the blocks of the last table that the query scans."""
    plan = weir.run(f"EXPLAIN ANALYZE {query};").text
    read, skipped = map(int, re.findall(r"blocks_read=(\d+) blocks_skipped=(\d+)", plan)[-1])
    return read / (read + skipped)


def measure(engine: Engine, layout: Layout, addresses: list[str], runs: int) -> dict[str, Figure]:
    make_once(engine, layout.table, layout.script)
    figures = {}
    for name in layout.queries:
        query = QUERIES[name].format(table=layout.table, address=literal(engine, addresses[0]))
        rows = sorted([comparable(value) for value in row] for row in rows_of(engine, query))
        figures[name] = Figure(engine, mean_milliseconds(engine, query, runs), rows,
                               0 if engine.is_peer else read_share(engine, query))
    return figures


def zorder_shares(weir: Engine) -> list[float]:
    """For each column, the most that any of nine ranges reads, each with 1% of the rows."""
    make_once(weir, ZORDERED.table, ZORDERED.script)
    shares = []
    for column in ZORDER_COLUMNS:
        sample = rows_of(weir, f"SELECT {column} FROM event_base WHERE ts < '2026-01-01 00:10:00'"
                               " ORDER BY 1")
        ends = [(sample[len(sample) * start // 100][0], sample[len(sample) * (start + 1) // 100][0])
                for start in range(7, 99, 11)]
        shares.append(max(read_share(weir, f"SELECT count(*) FROM {ZORDERED.table}"
                                           f" WHERE {column} BETWEEN '{low}' AND '{high}'")
                          for low, high in ends))
    return shares


def report(results: dict[str, dict[str, Figure]], zorders: dict[str, list[float]]) -> None:
    names = list(QUERIES)
    fastest = {name: min(figures[name].milliseconds for figures in results.values()
                         if name in figures and figures[name].engine.is_peer) for name in names}
    times, gains = {}, {}
    for title, figures in results.items():
        times[title] = [f"{figures[name].milliseconds:.2f}" if name in figures else ""
                        for name in names]
        if not next(iter(figures.values())).engine.is_peer:
            gains[title] = [f"{figures[name].read_share:.2%}, "
                            f"{fastest[name] / figures[name].milliseconds:.1f}x"
                            if name in figures else "" for name in names]
    print_table("Milliseconds", names, times)
    print_table("Blocks read, and times the faster peer", names, gains)
    print_table("Blocks read by a 1% range, in Z-order", ZORDER_COLUMNS,
                {name: [f"{share:.1%}" for share in shares] for name, shares in zorders.items()})


def faults(results: dict[str, dict[str, Figure]], zorders: dict[str, list[float]]) -> list[str]:
    found = [f"{name}: a Z-ordered range reads too much" for name, shares in zorders.items()
             if max(shares) > ZORDER_READ_SHARE_MAX]
    expected = next(iter(results.values()))
    for title, figures in results.items():
        for name, figure in figures.items():
            if figure.rows != expected[name].rows:
                found.append(f"{title}: {name} has another answer")
            if figure.read_share >= READ_SHARE_MAX:
                found.append(f"{title}: {name} reads too much")
    return found


def main() -> None:
    options = parse_options()
    events = make_events(options.dir, options.rows, options.seed)
    folder = events.parent / "skipping"
    folder.mkdir(exist_ok=True)
    contenders: list[tuple[Engine, list[Layout]]] = [
        (Weir(folder / "weir"), WEIR_LAYOUTS),
        *((WeirCluster(folder / f"cluster-{nodes}", nodes), WEIR_LAYOUTS)
          for nodes in options.nodes),
        (ClickHouse(folder / "clickhouse"), CLICKHOUSE_LAYOUTS),
        (DuckDB(folder / "duckdb"), DUCKDB_LAYOUTS),
    ]
    addresses: list[str] = []
    results, zorders = {}, {}
    for engine, layouts in contenders:
        with kept(engine, events):
            addresses = addresses or find_rare_addresses(engine, events)
            make_watchlist(engine, addresses)
            for layout in layouts:
                results[f"{engine.name}, {layout.title}"] = measure(engine, layout, addresses,
                                                                    options.runs)
            if not engine.is_peer:
                zorders[engine.name] = zorder_shares(engine)
    print(f"{options.rows:,} rows on {contenders[0][0].threads} cores;"
          f" the mean of {options.runs} warm runs")
    report(results, zorders)
    if found := faults(results, zorders):
        sys.exit("\n".join(found))
    print("\nAll answers agree.")


if __name__ == "__main__":
    main()
