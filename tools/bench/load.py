"""Times the loading of the reference CSV on each engine, and of each flow format beside DuckDB."""

import argparse
import shutil
import subprocess
import time
from pathlib import Path
from typing import Callable, Optional

from engines import ClickHouse, DuckDB, Weir, quoted
from formats import FORMATS, make_flows
from programs import WEIR, Output, execute, start_benchmark
from workloads import make_events

# A format's file repeats this many flows. It is more than an engine compresses at once.
DISTINCT_FLOWS = 200_000
PACKERS = {"gz": "gzip", "zst": "zstd"}


class TimedClickHouse(ClickHouse):
    """Its load ends by merging its parts, which makes it smaller, and is not counted as time."""

    merge_seconds = 0.0

    def run(self, script: str) -> Output:
        output = super().run(script)
        last = self.timing.findall(output.messages + output.text)[-1]
        self.merge_seconds = float(last) * self.timing_unit
        return output


def parse_options() -> argparse.Namespace:
    parser = start_benchmark(__doc__)
    parser.add_argument("--rows", type=int, default=48_000_000, help="of the reference CSV")
    parser.add_argument("--flows", type=int, default=2_000_000, help="in each format")
    parser.add_argument("--engines", nargs="*", default=["Weir", "DuckDB", "ClickHouse"],
                        help="for the reference CSV")
    return parser.parse_args()


def timed(folder: Path, load: Callable[[], object]) -> float:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    start = time.perf_counter()
    load()
    return time.perf_counter() - start


def megabytes(folder: Path) -> int:
    """ClickHouse keeps the parts that it has merged for some minutes, and they do not count."""
    parts = [path for path in folder.rglob("all_*") if path.is_dir()]
    if parts:
        folder = max(parts, key=lambda part: int(part.name.split("_")[3]))
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) // 10**6


def warm(path: Path) -> None:
    subprocess.run(["cat", path], stdout=subprocess.DEVNULL, check=True)


def time_reference(options: argparse.Namespace) -> None:
    events = make_events(options.dir, options.rows, options.seed)
    folder = options.dir / "loading"
    print(f"\n| {options.rows:,} rows of CSV | Seconds | MB on disk |\n|---|---:|---:|")
    for engine in Weir(folder), DuckDB(folder), TimedClickHouse(folder):
        if engine.name in options.engines:
            warm(events)
            seconds = timed(folder, lambda: engine.load(events))
            seconds -= engine.merge_seconds if isinstance(engine, TimedClickHouse) else 0
            print(f"| {engine.name} | {seconds:.1f} | {megabytes(folder)} |", flush=True)


def time_file(name: str, path: Path, reader: Optional[str], rows: int, folder: Path) -> None:
    def check(count: str) -> None:
        if int(count.split()[1]) != rows:
            raise SystemExit(f"{name} gave the wrong number of rows: {count}")

    warm(path)
    ours = timed(folder, lambda: execute([WEIR, "load", "--db", folder, "t", path]))
    check(Weir(folder).run("SELECT count(*) FROM t;").text)
    theirs = ""
    if reader:
        script = f"CREATE TABLE t AS FROM {reader.format(quoted(path))};\n"
        theirs = f"{timed(folder, lambda: DuckDB(folder).run(script)):.2f}"
        check(DuckDB(folder).run("SELECT count(*) FROM t;\n").text)
    print(f"| {name} | {path.stat().st_size // 10**6} | {ours:.2f} | {theirs} |", flush=True)


def make_format_files(folder: Path, repeats: int, seed: int) -> None:
    partial = folder.with_suffix(".partial")
    partial.mkdir(parents=True, exist_ok=True)
    flows = list(make_flows(DISTINCT_FLOWS, seed))
    for form in FORMATS:
        (partial / form.name).write_bytes(form.header + form.body(flows) * repeats)
    for packer in PACKERS.values():
        subprocess.run([packer, "-1qkf", partial / FORMATS[0].name], check=True)
    partial.rename(folder)


def time_formats(options: argparse.Namespace) -> None:
    repeats = -(-options.flows // DISTINCT_FLOWS)
    rows = repeats * DISTINCT_FLOWS
    files, folder = options.dir / f"formats-{rows}-{options.seed}", options.dir / "loading"
    if not files.exists():
        make_format_files(files, repeats, options.seed)
    print(f"\n| {rows:,} flows | MB | Weir, s | DuckDB, s |\n|---|---:|---:|---:|")
    for form in FORMATS:
        time_file(form.name, files / form.name, form.duckdb, rows, folder)
    for suffix, packer in PACKERS.items():
        form = FORMATS[0]
        time_file(f"{form.name}, {packer}", files / f"{form.name}.{suffix}", form.duckdb, rows,
                  folder)


def main() -> None:
    options = parse_options()
    if options.engines:
        time_reference(options)
    if options.flows:
        time_formats(options)
    shutil.rmtree(options.dir / "loading", ignore_errors=True)


if __name__ == "__main__":
    main()
