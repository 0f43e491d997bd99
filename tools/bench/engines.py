"""The engines under test. Each keeps the events in its own storage, with its best types."""

import contextlib
import csv
import ipaddress
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Optional, Sequence

HERE = Path(__file__).resolve().parent
WEIR = HERE.parents[1] / "build" / "weir"

Command = Sequence[object]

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


@dataclass
class Output:
    text: str
    messages: str
    peak_bytes: int


@dataclass
class Result:
    seconds: float
    rows: list[list[str]]
    peak_bytes: Optional[int]


def execute(command: Command, script: str = "") -> Output:
    """Runs a program with `script` as its input, and exits if it fails."""
    with tempfile.NamedTemporaryFile("r") as usage:
        words = ["/usr/bin/time", "-f", "%M", "-o", usage.name, *map(str, command)]
        done = subprocess.run(words, input=script, text=True, capture_output=True)
        if done.returncode != 0:
            raise SystemExit(f"{command[0]} failed:\n{done.stderr}")
        return Output(done.stdout, done.stderr, int(usage.read()) * 1024)


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def comparable(value: str) -> str:
    """The peers hold addresses as numbers."""
    return str(int(ipaddress.IPv4Address(value))) if value.count(".") == 3 else value


class Engine:
    name: str
    is_peer = False
    is_one_process = True
    timing = re.compile(r"^Time: ([\d.]+) ms\n", re.MULTILINE)
    timing_unit = 1e-3

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.threads = len(os.sched_getaffinity(0))

    def run(self, script: str) -> Output:
        raise NotImplementedError

    def load(self, events: Path) -> None:
        raise NotImplementedError

    @contextlib.contextmanager
    def loaded(self, events: Path) -> Iterator[None]:
        """A peer's table is kept for the next run."""
        mark = self.folder / "loaded"
        if not mark.exists():
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir()
            self.load(events)
            mark.touch()
        yield

    def measure(self, query: str, runs: int, ordered: bool) -> Result:
        """Runs the query once to warm up and `runs` times more, and takes the best of those."""
        output = self.run(f"{query};\n" * (runs + 1))
        times = self.timing.findall(output.messages + output.text)[-runs:]
        lines = list(csv.reader(self.timing.sub("", output.text).splitlines()))
        size = len(lines) // (runs + 1)
        answers = []
        for start in range(0, len(lines), size):
            rows = [[comparable(value) for value in row] for row in lines[start + 1:start + size]]
            answers.append(rows if ordered else sorted(rows))
        if any(answer != answers[0] for answer in answers):
            raise SystemExit(f"{self.name} changed its answer to: {query}")
        peak = output.peak_bytes if self.is_one_process else None
        return Result(min(map(float, times)) * self.timing_unit, answers[0], peak)


class Weir(Engine):
    name = "Weir"

    def target(self) -> Command:
        return ["--db", self.folder]

    def run(self, script: str) -> Output:
        return execute([WEIR, "sql", *self.target(), "--format", "csv", "--timing"], script)

    def load(self, events: Path) -> None:
        columns = ", ".join(f"{column[0]} {column[1]}" for column in COLUMNS)
        self.run(f"CREATE TABLE event_base ({columns});")
        execute([WEIR, "load", *self.target(), "event_base", events])

    @contextlib.contextmanager
    def loaded(self, events: Path) -> Iterator[None]:
        shutil.rmtree(self.folder, ignore_errors=True)
        with self.serving():
            self.load(events)
            yield
        shutil.rmtree(self.folder)

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        yield


class WeirCluster(Weir):
    is_one_process = False

    def __init__(self, folder: Path, nodes: int) -> None:
        super().__init__(folder)
        self.name = f"Weir, {nodes} node{'s' if nodes > 1 else ''}"
        self.nodes = nodes
        self.url = ""

    def target(self) -> Command:
        return ["--connect", self.url]

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        started = execute([WEIR, "cluster", "up", "--dir", self.folder, "--nodes", self.nodes])
        self.url = started.text.splitlines()[-1]
        try:
            yield
        finally:
            execute([WEIR, "cluster", "down", "--dir", self.folder])


class DuckDB(Engine):
    name = "DuckDB"
    is_peer = True
    timing = re.compile(r"^Run Time \(s\): real ([\d.]+).*\n", re.MULTILINE)
    timing_unit = 1.0

    def run(self, script: str) -> Output:
        settings = f"SET threads = {self.threads};\n.timer on\n"
        return execute(["duckdb", "-csv", "-bail", self.folder / "events.db"], settings + script)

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

    def load(self, events: Path) -> None:
        columns = ", ".join(f"{column[0]} {column[3]}" for column in COLUMNS)
        self.run(f"CREATE TABLE event_base ({columns.replace('IPv4', 'UInt32')})"
                 " ENGINE = MergeTree ORDER BY ts;\n"
                 "INSERT INTO event_base SELECT * FROM"
                 f" file({quoted(events)}, CSVWithNames, $${columns}$$);\n"
                 "OPTIMIZE TABLE event_base FINAL;\n")
