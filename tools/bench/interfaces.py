"""Times whole commands, as users run them: start-up, a large result, and the collector.

The peers run their own shells, embedded, since that is their fastest way to give rows.
"""

import argparse
import re
import socket
import subprocess
import time
from pathlib import Path
from typing import Callable

from engines import WEIR, ClickHouse, DuckDB, Engine, Output, Weir, WeirCluster, execute, quoted
from formats import FORMATS, make_flows
from report import print_table
from workloads import make_events

PSYCOPG = """
import sys, psycopg
from psycopg.types.string import TextLoader
with psycopg.connect(sys.argv[1]) as connection:
    connection.adapters.register_loader("inet", TextLoader)
    print("\\n" * len(connection.execute(sys.argv[2]).fetchall()))
"""
COLLECTED_FLOWS = 200_000


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench/run interfaces", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="in the large result")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--dir", type=Path, default=WEIR.parent / "bench")
    return parser.parse_args()


def best_ms(command: Callable[[], Output], runs: int, check: Callable[[str], bool]) -> str:
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        text = command().text
        times.append(time.perf_counter() - start)
        if not check(DuckDB.timing.sub("", text)):
            raise SystemExit(f"a wrong answer: {text[:200]}")
    return f"{min(times) * 1000:.0f}"


def engines_in(folder: Path) -> list[Engine]:
    return [ClickHouse(folder / "clickhouse"), DuckDB(folder / "duckdb"), Weir(folder / "weir")]


def time_start_up(options: argparse.Namespace) -> None:
    folder = options.dir / f"10000-{options.seed}"
    events = make_events(folder, 10_000, options.seed)
    sources = len({line.split(",")[3] for line in events.read_text().splitlines()[1:]})
    readers = [f"file({quoted(events)})", quoted(events), f"read_flows({quoted(events)})"]
    rows: dict[str, list[str]] = {"10,000 stored rows": [], "A CSV file of 10,000 rows": []}
    engines = engines_in(folder)
    for engine, reader in zip(engines, readers):
        with engine.loaded(events):
            for cells, source in zip(rows.values(), ["event_base", reader]):
                query = f"SELECT count(DISTINCT src_ip) FROM {source};\n"
                cells.append(best_ms(lambda: engine.run(query), 5 * options.runs,
                                     lambda text: text.split()[-1] == str(sources)))
    print_table("A distinct count, from starting the program, ms",
                [engine.name for engine in engines], rows)


def time_large_results(options: argparse.Namespace) -> None:
    folder = options.dir / f"{options.rows}-{options.seed}"
    events = make_events(folder, options.rows, options.seed)
    plain = "SELECT ts, src_ip, dst_ip, dst_port, bytes FROM event_base"
    queries = {"As stored": plain, "Sorted": f"{plain} ORDER BY bytes, src_ip"}
    lines: int = options.rows + 1
    rows = {}

    def time_all(ask: Callable[[str], Output]) -> list[str]:
        return [best_ms(lambda: ask(query), options.runs, lambda text: text.count("\n") == lines)
                for query in queries.values()]

    cluster = WeirCluster(folder / "cluster", 4)
    for engine in [*engines_in(folder), cluster]:
        with engine.loaded(events):
            rows[engine.name] = time_all(lambda query: engine.run(f"{query};\n"))
            if engine is cluster:
                rows["psql"] = time_all(
                    lambda query: execute(["psql", cluster.url, "-X", "--csv", "-c", query]))
                rows["psycopg"] = time_all(
                    lambda query: execute(["/usr/bin/python3", "-c", PSYCOPG, cluster.url, query]))
    print_table(f"{options.rows:,} rows of five columns, ms", list(queries), rows)


def free_udp_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def time_collector(options: argparse.Namespace) -> None:
    """Sends exports as fast as `weir replay` can, and counts the flows that were stored."""
    weir = Weir(options.dir / "collected")
    capture = options.dir / "exports.pcap"
    flows = list(make_flows(COLLECTED_FLOWS))
    rows = {}
    for form in (form for form in FORMATS if re.match("NetFlow|IPFIX", form.name)):
        weir.remove()
        capture.write_bytes(form.header + form.body(flows))
        address = f"127.0.0.1:{free_udp_port()}"
        with subprocess.Popen([WEIR, "collect", "--db", weir.folder, "flows", "--listen", address],
                              stderr=subprocess.PIPE, text=True) as collector:
            assert collector.stderr
            collector.stderr.readline()
            start = time.perf_counter()
            try:
                execute([WEIR, "replay", capture, "--to", address, "--full-speed", "--loop", 10])
            finally:
                collector.terminate()
                collector.communicate()
        seconds = time.perf_counter() - start
        stored = int(weir.run("SELECT count(*) FROM flows;").text.split()[1])
        rows[form.name] = [f"{10 * COLLECTED_FLOWS:,}", f"{stored:,}",
                           f"{stored / seconds / 1e6:.1f}"]
    weir.remove()
    print_table("weir collect", ["Flows sent", "Stored", "M flows/s"], rows)


def main() -> None:
    options = parse_options()
    options.dir = options.dir.resolve()
    time_start_up(options)
    time_large_results(options)
    time_collector(options)


if __name__ == "__main__":
    main()
