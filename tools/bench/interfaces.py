"""Times whole commands, as users run them: start-up, a large result, and the collector.

ClickHouse and DuckDB run their own shells, embedded, since that is their fastest way to give rows.
For psql and psycopg the peer is PostgreSQL, which shows how much of the time is the client's own.
"""

import argparse
import re
import socket
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Callable

from clusters import WeirCluster
from engines import ClickHouse, DuckDB, Engine, Weir, quoted
from formats import FORMATS, make_flows
from postgres import postgres_server
from programs import WEIR, Command, Output, execute, free_port, start_benchmark
from report import print_table
from workloads import make_events

PSYCOPG = """
import sys, psycopg
from psycopg.types.string import TextLoader
with psycopg.connect(sys.argv[1]) as connection:
    connection.adapters.register_loader("inet", TextLoader)
    print("bytes", *(row[-1] for row in connection.execute(sys.argv[2]).fetchall()), sep="\\n")
"""
PLAIN = "SELECT ts, src_ip, dst_ip, dst_port, bytes FROM event_base"
LARGE_QUERIES = {"As stored": PLAIN, "Sorted": f"{PLAIN} ORDER BY bytes, src_ip"}
COLLECTED_FLOWS = 200_000
COLLECTED_LOOPS = 25


def parse_options() -> argparse.Namespace:
    parser = start_benchmark(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rows", type=int, default=1_000_000, help="in the large result")
    parser.add_argument("--runs", type=int, default=3, help="of which the best counts")
    return parser.parse_args()


def best_ms(command: Callable[[], Output], runs: int, check: Callable[[str], bool]) -> str:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        text = command().text
        times.append(time.perf_counter() - start)
        if not check(DuckDB.timing.sub("", text)):
            raise SystemExit(f"a wrong answer: {text[:200]}")
    return f"{min(times) * 1000:.0f}"


def engines_in(folder: Path) -> list[Engine]:
    return [ClickHouse(folder / "clickhouse"), DuckDB(folder / "duckdb"), Weir(folder / "weir")]


def time_start_up(options: argparse.Namespace) -> None:
    events = make_events(options.dir, 10_000, options.seed)
    sources = len({line.split(",")[3] for line in events.read_text().splitlines()[1:]})
    readers = [f"file({quoted(events)})", quoted(events), f"read_flows({quoted(events)})"]
    rows: dict[str, list[str]] = {"10,000 stored rows": [], "A CSV file of 10,000 rows": []}
    engines = engines_in(events.parent)
    for engine, reader in zip(engines, readers):
        with engine.loaded(events):
            for cells, source in zip(rows.values(), ["event_base", reader]):
                query = f"SELECT count(DISTINCT src_ip) FROM {source};\n"
                cells.append(best_ms(lambda: engine.run(query), 5 * options.runs,
                                     lambda text: text.split()[-1] == str(sources)))
    print_table("A distinct count, from starting the program, ms",
                [engine.name for engine in engines], rows)


def last_column(text: str) -> list[int]:
    return [int(line.rpartition(",")[2]) for line in text.splitlines()[1:]]


class LargeResults:
    """Times a program on each large query. The last column must hold the file's values."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.events = make_events(options.dir, options.rows, options.seed)
        self.expected = sorted(last_column(self.events.read_text()))
        self.cluster = WeirCluster(self.events.parent / "cluster", 4)
        self.rows: dict[str, list[str]] = {}

    def is_right(self, query: str, text: str) -> bool:
        values = last_column(text)
        return (values if "ORDER BY" in query else sorted(values)) == self.expected

    def time(self, name: str, ask: Callable[[str], Output]) -> None:
        self.rows[name] = [best_ms(lambda: ask(query), self.options.runs,
                                   partial(self.is_right, query))
                           for query in LARGE_QUERIES.values()]

    def print(self) -> None:
        print_table(f"{self.options.rows:,} rows of five columns, ms", list(LARGE_QUERIES),
                    self.rows)


def time_shells(options: argparse.Namespace) -> None:
    results = LargeResults(options)
    for engine in [*engines_in(results.events.parent), results.cluster]:
        with engine.loaded(results.events):
            results.time(engine.name, lambda query: engine.run(f"{query};\n"))
    results.print()


def time_client(name: str, command: Callable[[str, str], Command],
                options: argparse.Namespace) -> None:
    results = LargeResults(options)
    with results.cluster.loaded(results.events), postgres_server("-c work_mem=1GB") as postgres:
        postgres.load(results.events)
        for server, url in (postgres, postgres.url), (results.cluster, results.cluster.url):
            results.time(f"{name}, {server.name}", lambda query: execute(command(url, query)))
    results.print()


def time_collector(options: argparse.Namespace) -> None:
    """Sends exports as fast as `weir replay` can, and counts the flows that were stored."""
    weir = Weir(options.dir / "collected")
    capture = options.dir / "exports.pcap"
    flows = list(make_flows(COLLECTED_FLOWS, options.seed))
    rows = {}
    options.dir.mkdir(parents=True, exist_ok=True)
    for form in (form for form in FORMATS if re.match("NetFlow|IPFIX", form.name)):
        weir.remove()
        capture.write_bytes(form.header + form.body(flows))
        address = f"127.0.0.1:{free_port(socket.SOCK_DGRAM)}"
        with subprocess.Popen([WEIR, "collect", "--db", weir.folder, "flows", "--listen", address],
                              stderr=subprocess.PIPE, text=True) as collector:
            assert collector.stderr
            collector.stderr.readline()
            start = time.perf_counter()
            try:
                execute([WEIR, "replay", capture, "--to", address, "--full-speed",
                         "--loop", COLLECTED_LOOPS])
            finally:
                collector.terminate()
                collector.communicate()
        seconds = time.perf_counter() - start
        stored = int(weir.run("SELECT count(*) FROM flows;").text.split()[1])
        rows[form.name] = [f"{COLLECTED_LOOPS * COLLECTED_FLOWS:,}", f"{stored:,}",
                           f"{stored / seconds / 1e6:.1f}"]
    weir.remove()
    capture.unlink()
    print_table("weir collect", ["Flows sent", "Stored", "M flows/s"], rows)


PARTS: dict[str, Callable[[argparse.Namespace], None]] = {
    "start": time_start_up,
    "shells": time_shells,
    "psql": partial(time_client, "psql", lambda url, sql: ["psql", url, "-X", "--csv", "-c", sql]),
    "psycopg": partial(time_client, "psycopg",
                       lambda url, sql: ["/usr/bin/python3", "-c", PSYCOPG, url, sql]),
    "collector": time_collector,
}


def main() -> None:
    options = parse_options()
    for name in options.parts:
        PARTS[name](options)


if __name__ == "__main__":
    main()
