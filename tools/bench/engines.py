"""The engines under test. Each keeps the events in its own storage, with its best types."""

import contextlib
import csv
import ipaddress
import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, Optional

from programs import HERE, WEIR, Command, Output, execute

MOMENT = re.compile(r"\d{4}-\d\d-\d\d ")
ADDRESS = re.compile(r"\d+\.\d+\.\d+\.|[\da-f]*:")
FRACTION = re.compile(r"-?\d+\.\d+(e[-+]?\d+)?")

# Each column's name, and its type in Weir, DuckDB and ClickHouse.
COLUMNS = [
    ("ts", "timestamp", "TIMESTAMP", "DateTime('UTC')"),
    ("inout_id", "smallint", "SMALLINT", "Int16"),
    ("dev_id", "smallint", "SMALLINT", "Int16"),
    ("src_ip", "inet", "VARCHAR", "IPv4"),
    ("dst_ip", "inet", "VARCHAR", "IPv4"),
    ("src_port", "int", "INTEGER", "Int32"),
    ("dst_port", "int", "INTEGER", "Int32"),
    ("proto", "smallint", "SMALLINT", "Int16"),
    ("bytes", "bigint", "BIGINT", "Int64"),
]

DECLARED_COLUMNS = ", ".join(f"{column[0]} {column[1]}" for column in COLUMNS)


@dataclass
class Result:
    seconds: float
    rows: list[list[str]]
    peak_bytes: Optional[int]


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def comparable(value: str) -> str:
    """One spelling for what the engines print differently. The peers hold addresses as numbers."""
    if value in ("\\N", "NULL"):
        return ""
    if MOMENT.match(value):
        return re.sub(r"\.?0*$", "", value.removesuffix("+00")) if "." in value else value[:19]
    if ADDRESS.match(value):
        return str(int(ipaddress.ip_address(value.partition("/")[0])))
    if not FRACTION.fullmatch(value):
        return value
    return str(int(float(value))) if float(value).is_integer() else f"{float(value):.9g}"


def forget_files(folder: Path) -> None:
    """Drops a folder's files from the page cache."""
    os.sync()
    for path in filter(Path.is_file, folder.rglob("*")):
        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class Engine:
    name: str
    is_peer = False
    is_one_process = True
    timing = re.compile(r"^Time: ([\d.]+) ms\n", re.MULTILINE)
    timing_unit = 1e-3
    timing_step = 1e-3  # in that unit

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.threads = len(os.sched_getaffinity(0))

    def run(self, script: str) -> Output:
        raise NotImplementedError

    def load(self, events: Path) -> None:
        raise NotImplementedError

    @contextlib.contextmanager
    def loaded(self, events: Path, load: Optional["Loader"] = None) -> Iterator[None]:
        """A peer's tables are kept for the next run. `load` may make others than event_base."""
        mark = self.folder / "loaded"
        if not mark.exists():
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(parents=True)
            (load or type(self).load)(self, events)
            mark.touch()
        yield

    def read_result(self, output: Output, repeats: int, ordered: bool) -> Result:
        """Takes the output of one query run `repeats` times. The first of several is not timed."""
        times = self.timing.findall(output.messages + output.text)[-max(repeats - 1, 1):]
        lines = self.timing.sub("", output.text).splitlines()
        size = len(lines) // repeats or 1
        answers = [lines[start + 1:start + size] for start in range(0, size * repeats, size)]
        if any(sorted(answer) != sorted(answers[0]) for answer in answers):
            raise SystemExit(f"{self.name} changed its answer")
        rows = [[comparable(value) for value in row] for row in csv.reader(answers[0])]
        return Result(max(min(map(float, times)), self.timing_step / 2) * self.timing_unit,
                      rows if ordered else sorted(rows),
                      output.peak_bytes if self.is_one_process else None)

    def measure(self, query: str, runs: int, ordered: bool) -> Result:
        """Runs the query once to warm up and `runs` times more, and takes the best of those."""
        return self.read_result(self.run(f"{query};\n" * (runs + 1)), runs + 1, ordered)

    def measure_cold(self, query: str, ordered: bool) -> Result:
        """One run by a new process, with no stored byte in memory."""
        forget_files(self.folder)
        return self.read_result(self.run(f"{query};\n"), 1, ordered)

    def measure_clients(self, query: str, clients: int, runs: int, ordered: bool) -> Result:
        """Each client asks `runs` times. Gives the time for one answer, start-up included."""
        start = time.perf_counter()
        outputs = self.run_together(f"{query};\n" * runs, clients)
        seconds = (time.perf_counter() - start) / (clients * runs)
        first, *others = (self.read_result(output, clients * runs // len(outputs), ordered).rows
                          for output in outputs)
        if any(rows != first for rows in others):
            raise SystemExit(f"{self.name} gave its clients different answers")
        return Result(seconds, first, None)

    def run_together(self, script: str, clients: int) -> list[Output]:
        with ThreadPoolExecutor(clients) as pool:
            return list(pool.map(self.run_beside_others, [script] * clients))

    def run_beside_others(self, script: str) -> Output:
        return self.run(script)


Loader = Callable[[Engine, Path], None]


class Weir(Engine):
    name = "Weir"

    def target(self) -> Command:
        return ["--db", self.folder]

    def run(self, script: str) -> Output:
        return execute([WEIR, "sql", *self.target(), "--format", "csv", "--timing"], script)

    def load(self, events: Path) -> None:
        self.run(f"CREATE TABLE event_base ({DECLARED_COLUMNS});")
        execute([WEIR, "load", *self.target(), "event_base", events])

    @contextlib.contextmanager
    def loaded(self, events: Path, load: Optional["Loader"] = None) -> Iterator[None]:
        self.remove()
        with self.serving():
            (load or type(self).load)(self, events)
            yield
        self.remove()

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        yield


class DuckDB(Engine):
    name = "DuckDB"
    is_peer = True
    timing = re.compile(r"^Run Time \(s\): real ([\d.]+).*\n", re.MULTILINE)
    timing_unit = 1.0

    def run(self, script: str, options: Command = ()) -> Output:
        settings = f"SET threads = {self.threads};\n.timer on\n"
        return execute(["duckdb", "-csv", "-bail", *options, self.folder / "events.db"],
                       settings + script)

    def run_beside_others(self, script: str) -> Output:
        return self.run(script, ["-readonly"])

    def load(self, events: Path) -> None:
        types = ", ".join(f"{column[0]}: '{column[2]}'" for column in COLUMNS)
        number = " + ".join(f"split_part(a, '.', {i + 1})::UINTEGER * {1 << 8 * (3 - i)}"
                            for i in range(4))
        self.run(f"CREATE MACRO number(a) AS ({number})::UINTEGER;\n"
                 "CREATE TABLE event_base AS SELECT * REPLACE"
                 " (number(src_ip) AS src_ip, number(dst_ip) AS dst_ip)"
                 f" FROM read_csv({quoted(events)}, types = {{{types}}});\n")


class ClickHouse(Engine):
    name = "ClickHouse"
    is_peer = True

    def run(self, script: str) -> Output:
        return execute(["node", HERE / "clickhouse.js", self.folder, self.threads],
                       "CREATE DATABASE IF NOT EXISTS bench;\nUSE bench;\n" + script)

    def run_together(self, script: str, clients: int) -> list[Output]:
        """Only one process can open its folder, so the clients take turns in it."""
        return [self.run(script * clients)]

    def load(self, events: Path) -> None:
        columns = ", ".join(f"{column[0]} {column[3]}" for column in COLUMNS)
        self.run(f"CREATE TABLE event_base ({columns.replace('IPv4', 'UInt32')})"
                 " ENGINE = MergeTree ORDER BY ts;\n"
                 "INSERT INTO event_base SELECT * FROM"
                 f" file({quoted(events)}, CSVWithNames, $${columns}$$);\n"
                 "OPTIMIZE TABLE event_base FINAL;\n")
