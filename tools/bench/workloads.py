"""The data and the queries that the engines are compared on."""

import re
import subprocess
from pathlib import Path

from dialects import Column, Table, dialect_of
from engines import Engine, quoted
from programs import HERE, WEIR, execute
from questions import questions

# draw(i, n) is the nth random fraction of row i. An IPv6 address lies in 2001:db8::/32.
MACROS = """
CREATE MACRO draw(i, n) AS (hash(i * 64 + n + (getvariable('seed') << 48)) >> 11) / 2.0 ** 53;
CREATE MACRO rank(i, n, size, skew) AS floor(size * draw(i, n) ** skew)::BIGINT;
CREATE MACRO one_of(i, n, items) AS items[1 + rank(i, n, len(items), 1)];
CREATE MACRO scattered(k) AS 184549376 + k * 2654435761 % 3500000000;
CREATE MACRO ipv6(k) AS (536939960::UHUGEINT << 96) + ((k % 97)::UHUGEINT << 64) + k::UHUGEINT;
CREATE MACRO dotted(a) AS concat_ws('.', a >> 24, a >> 16 & 255, a >> 8 & 255, a & 255);
CREATE MACRO spelled(a) AS CASE
    WHEN a < 4294967296 THEN dotted(a::UINTEGER)
    WHEN a IS NOT NULL THEN printf('2001:db8:0:%x::%x:%x', (a >> 64 & 65535)::INT,
                                   (a >> 16 & 65535)::INT, (a & 65535)::INT) END;
"""


def read_queries() -> dict[str, str]:
    text = (HERE / "queries.sql").read_text()
    return dict(re.findall(r"^-- (\w+)\n([^;]+);", text, re.MULTILINE))


def make_events(root: Path, rows: int, seed: int) -> Path:
    """Returns the reference CSV, in a folder where its tables may be kept too."""
    folder = root / f"{rows}-{seed}"
    events = folder / "events.csv"
    if not events.exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = events.with_suffix(".partial")
        with partial.open("w") as output:
            subprocess.run([str(WEIR), "gen", "--rows", str(rows), "--seed", str(seed)],
                           stdout=output, check=True)
        partial.rename(events)
    return events


class Workload:
    """The reference: `weir gen`'s events, and the queries B1 to B7."""

    usual_rows = 48_000_000

    def __init__(self, root: Path, rows: int, seed: int, ipv6_percent: int) -> None:
        self.rows = rows or self.usual_rows
        self.seed = seed
        self.ipv6 = ipv6_percent / 100
        self.folder = root / f"{self.rows}-{seed}"

    def make(self) -> Path:
        """Writes the data, unless it is there, and returns what load() takes."""
        return make_events(self.folder.parent, self.rows, self.seed)

    def load(self, engine: Engine, made: Path) -> None:
        engine.load(made)

    def queries(self, engine: Engine) -> dict[str, str]:
        return read_queries()


class Generated(Workload):
    """Tables that DuckDB writes twice: with addresses as text, and as numbers for the peers."""

    usual_rows = 8_000_000

    def __init__(self, root: Path, rows: int, seed: int, ipv6_percent: int) -> None:
        super().__init__(root, rows, seed, ipv6_percent)
        self.folder = root / f"{type(self).__name__.lower()}-{self.rows}-{seed}-{ipv6_percent}"
        self.address_kind = "ip" if self.ipv6 else "ipv4"

    def tables(self) -> list[Table]:
        raise NotImplementedError

    def write(self, table: Table) -> str:
        values = ", ".join(f"{column.value} AS {column.name}" for column in table.columns)
        numbers = ", ".join(column.for_parquet() for column in table.columns)
        spelled = ", ".join(f"spelled({column.name}) AS {column.name}"
                            for column in table.columns if column.kind.startswith("ip"))
        return (f"CREATE TABLE {table.name} AS SELECT {values} FROM range({table.rows}) AS t(i);"
                f"COPY (SELECT {numbers} FROM {table.name})"
                f" TO {quoted(table.file(self.folder, True))};"
                f"COPY (SELECT * REPLACE ({spelled}) FROM {table.name})"
                f" TO {quoted(table.file(self.folder, False))};")

    def make(self) -> Path:
        mark = self.folder / "made"
        if not mark.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            execute(["duckdb", "-bail"], f"SET VARIABLE seed = {self.seed}::BIGINT;{MACROS}"
                    + "\n".join(map(self.write, self.tables())))
            mark.touch()
        return self.folder

    def load(self, engine: Engine, made: Path) -> None:
        for table in self.tables():
            dialect_of(engine).load(engine, table, made)


class Questions(Generated):
    """An hour of a sensor's flows, with NULLs and a busy inside network."""

    def with_beacons(self, first: int, others: str) -> str:
        """Five hosts each call a place of their own once a minute."""
        stride = self.rows // 300 + 1
        return f"if(i % {stride} = 0, ({first} + i // {stride} % 5)::UHUGEINT, {others})"

    def address(self, draw: int, hosts: int, inside: float, nulls: float = 0.005) -> str:
        host = f"rank(i, {draw}, {hosts}, 4)"
        return (f"CASE WHEN draw(i, {draw + 1}) < {nulls} THEN NULL"
                f" WHEN draw(i, {draw + 1}) < {self.ipv6} THEN ipv6({host})"
                f" WHEN draw(i, {draw + 2}) < {inside} THEN (167772160 + {host} % 65536)::UHUGEINT"
                f" ELSE scattered({host})::UHUGEINT END")

    def tables(self) -> list[Table]:
        microseconds = f"((i * 3600 / {self.rows} + draw(i, 0) * 30) * 1e6)::BIGINT"
        return [Table("event_base", self.rows, [
            Column("ts", "moment", f"TIMESTAMP '2024-04-19' + to_microseconds({microseconds})"),
            Column("dev_id", "int", "rank(i, 1, 16, 2)"),
            Column("inout_id", "small", "rank(i, 2, 2, 1)"),
            Column("src_ip", self.address_kind,
                   self.with_beacons(0x0a010001, self.address(3, self.rows // 3, 0.4)), True),
            Column("dst_ip", self.address_kind,
                   self.with_beacons(0xf0000001, self.address(6, self.rows // 20, 0.3)), True),
            Column("src_port", "int", "1024 + rank(i, 9, 64512, 1)"),
            Column("dst_port", "int", "coalesce(one_of(i, 10, [443, 443, 443, 80, 53, 22, 445,"
                   " 3389, NULL, NULL]), rank(i, 11, 65536, 3))"),
            Column("proto", "small", "one_of(i, 12, [6, 6, 6, 17, 1])"),
            Column("tcp_flags", "small", "one_of(i, 13, [2, 18, 24, 27, 20, NULL])", True),
            Column("state", "state", "one_of(i, 14, ['SF', 'SF', 'SF', 'S0', 'REJ', 'RSTO', NULL])",
                   True),
            Column("bytes", "big", "40 + rank(i, 15, 1000000, 8)"),
            Column("sampling_rate", "int", "one_of(i, 16, [1, 1, 100, 1000])"),
        ]), Table("watchlist", 10, [
            Column("ip", self.address_kind, self.address(6, self.rows // 20, 0.3, nulls=0)),
        ])]

    def queries(self, engine: Engine) -> dict[str, str]:
        return questions(dialect_of(engine), self.ipv6 > 0)


class Values(Generated):
    """Addresses, 64-bit ids and host names, each spread in four ways."""

    KINDS = ["address", "id", "name"]
    SPREADS = ["uniform", "skewed", "equal", "different"]

    def tables(self) -> list[Table]:
        ranks = [f"rank(i, 1, {self.rows // 4}, 1)", f"rank(i, 2, {self.rows}, 16)",
                 "7::BIGINT", "i"]
        columns = [Column("dev_id", "int", "rank(i, 0, 16, 2)")]
        for spread, rank in zip(self.SPREADS, ranks):
            domain = f"['.example.com', '.cdn.example.net', '.example'][1 + {rank} % 3]"
            columns += [
                Column(f"address_{spread}", self.address_kind,
                       f"CASE WHEN draw({rank}, 3) < {self.ipv6} THEN ipv6({rank})"
                       f" ELSE scattered({rank})::UHUGEINT END"),
                Column(f"id_{spread}", "big",
                       f"(hash({rank})::HUGEINT - (1::HUGEINT << 63))::BIGINT"),
                Column(f"name_{spread}", "text", f"'h' || scattered({rank}) || {domain}"),
            ]
        return [Table("sample", self.rows, columns)]

    def queries(self, engine: Engine) -> dict[str, str]:
        queries = {f"{kind} {spread}": f"SELECT count(DISTINCT {kind}_{spread}) FROM sample"
                   for kind in self.KINDS for spread in self.SPREADS}
        for kind in self.KINDS:
            queries[f"{kind} by device"] = (f"SELECT dev_id, count(DISTINCT {kind}_uniform)"
                                            " FROM sample GROUP BY 1")
            queries[f"top {kind}"] = (f"SELECT {kind}_skewed, count(DISTINCT address_uniform) AS n"
                                      " FROM sample GROUP BY 1 ORDER BY n DESC, 1 LIMIT 20")
        return queries


WORKLOADS = {"reference": Workload, "questions": Questions, "values": Values}
