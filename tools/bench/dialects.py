"""How each engine best stores and says things. The peers hold addresses as numbers."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path

from engines import ClickHouse, DuckDB, Engine, Weir, quoted
from programs import WEIR, execute


@dataclass
class Column:
    name: str
    kind: str  # a key of each dialect's `types`
    value: str  # as DuckDB works it out from the row's number, i; an address as a number
    has_nulls: bool = False

    def for_parquet(self) -> str:
        """Parquet has no 128-bit integer, and DuckDB is very slow to write one as text."""
        if self.kind == "ip":
            return (f"({self.name} >> 64)::UBIGINT AS {self.name}_high,"
                    f" ({self.name} & {(1 << 64) - 1})::UBIGINT AS {self.name}_low")
        return f"{self.name}::UINTEGER AS {self.name}" if self.kind == "ipv4" else self.name


@dataclass
class Table:
    name: str
    rows: int
    columns: list[Column]

    def file(self, folder: Path, for_peers: bool) -> Path:
        return folder / f"{self.name}.{'parquet' if for_peers else 'csv'}"


STATES = ["REJ", "RSTO", "S0", "SF"]


class Dialect:
    """Weir's, which is PostgreSQL's."""

    types = {"moment": "timestamptz", "small": "smallint", "int": "int", "big": "bigint",
             "ipv4": "inet", "ip": "inet", "state": "text", "text": "text"}
    difference = "EXCEPT"

    def address(self, text: str) -> str:
        return f"'{text}'"

    def within(self, column: str, *networks: str) -> str:
        return f"{column} <<= ANY ('{{{','.join(networks)}}}'::cidr[])"

    def network(self, column: str, has_ipv6: bool) -> str:
        """The /24 or the /64."""
        return f"network(set_masklen({column}, CASE family({column}) WHEN 4 THEN 24 ELSE 64 END))"

    def bits(self, column: str, mask: int) -> str:
        return f"({column} & {mask})"

    def bucket(self, column: str, minutes: int) -> str:
        return f"date_bin('{minutes} minutes', {column}, timestamptz '2000-01-01Z')"

    def epoch_bucket(self, column: str, seconds: int) -> str:
        return f"floor(extract(epoch FROM {column}) / {seconds}) * {seconds}"

    def distinct_if(self, column: str, condition: str) -> str:
        return f"count(DISTINCT {column}) FILTER (WHERE {condition})"

    def declare(self, table: Table) -> str:
        return ", ".join(f"{column.name} {self.type_of(column)}" for column in table.columns)

    def type_of(self, column: Column) -> str:
        return self.types[column.kind]

    def load(self, engine: Engine, table: Table, folder: Path) -> None:
        assert isinstance(engine, Weir)
        engine.run(f"CREATE TABLE {table.name} ({self.declare(table)});")
        execute([WEIR, "load", *engine.target(), table.name, table.file(folder, False)])


class PeerDialect(Dialect):
    whole_address: str  # from the halves of column {0}

    def from_parquet(self, table: Table) -> str:
        return ", ".join(self.whole_address.format(column.name) if column.kind == "ip"
                         else column.name for column in table.columns)

    def address(self, text: str) -> str:
        return str(int(ipaddress.ip_address(text)))

    def within(self, column: str, *networks: str) -> str:
        """They are spared the IPv6 networks, in which no generated row lies."""
        ranges = [ipaddress.ip_network(text) for text in networks if ":" not in text]
        return "(" + " OR ".join(f"{column} BETWEEN {int(one[0])} AND {int(one[-1])}"
                                 for one in ranges) + ")"


class DuckDBDialect(PeerDialect):
    types = {"moment": "TIMESTAMP", "small": "SMALLINT", "int": "INTEGER", "big": "BIGINT",
             "ipv4": "UINTEGER", "ip": "UHUGEINT", "text": "VARCHAR",
             "state": f"ENUM{tuple(STATES)}"}
    whole_address = "({0}_high::UHUGEINT << 64) + {0}_low::UHUGEINT"

    def network(self, column: str, has_ipv6: bool) -> str:
        if not has_ipv6:
            return f"({column} & 4294967040)"
        return (f"CASE WHEN {column} < 4294967296 THEN {column} >> 8 << 8"
                f" ELSE {column} >> 64 << 64 END")

    def bucket(self, column: str, minutes: int) -> str:
        return f"time_bucket(INTERVAL {minutes} MINUTE, {column})"

    def epoch_bucket(self, column: str, seconds: int) -> str:
        return f"epoch_us({column}) // {seconds}000000 * {seconds}"

    def load(self, engine: Engine, table: Table, folder: Path) -> None:
        engine.run(f"CREATE TABLE {table.name} ({self.declare(table)});\n"
                   f"INSERT INTO {table.name} SELECT {self.from_parquet(table)}"
                   f" FROM {quoted(table.file(folder, True))};\n")


class ClickHouseDialect(PeerDialect):
    types = {"moment": "DateTime64(6, 'UTC')", "small": "Int16", "int": "Int32", "big": "Int64",
             "ipv4": "UInt32", "ip": "UInt128", "state": "String", "text": "String"}
    difference = "EXCEPT DISTINCT"
    whole_address = "bitShiftLeft(toUInt128({0}_high), 64) + {0}_low"

    def network(self, column: str, has_ipv6: bool) -> str:
        if not has_ipv6:
            return f"bitAnd({column}, 4294967040)"
        return (f"bitAnd({column}, if({column} < 4294967296, toUInt128(4294967040),"
                f" toUInt128('{(1 << 128) - (1 << 64)}')))")

    def bits(self, column: str, mask: int) -> str:
        return f"bitAnd({column}, {mask})"

    def bucket(self, column: str, minutes: int) -> str:
        return f"toStartOfInterval({column}, INTERVAL {minutes} MINUTE)"

    def epoch_bucket(self, column: str, seconds: int) -> str:
        return f"toUInt32(toStartOfInterval({column}, INTERVAL {seconds} SECOND))"

    def distinct_if(self, column: str, condition: str) -> str:
        return f"uniqExactIf({column}, ifNull({condition}, 0))"

    def type_of(self, column: Column) -> str:
        name = self.types[column.kind]
        name = f"Nullable({name})" if column.has_nulls else name
        return f"LowCardinality({name})" if column.kind == "state" else name

    def load(self, engine: Engine, table: Table, folder: Path) -> None:
        order = next((column.name for column in table.columns if column.kind == "moment"), "()")
        engine.run(f"CREATE TABLE {table.name} ({self.declare(table)})"
                   f" ENGINE = MergeTree ORDER BY {order};\n"
                   f"INSERT INTO {table.name} SELECT {self.from_parquet(table)}"
                   f" FROM file({quoted(table.file(folder, True))}, Parquet);\n"
                   f"OPTIMIZE TABLE {table.name} FINAL;\n")


def dialect_of(engine: Engine) -> Dialect:
    if isinstance(engine, DuckDB):
        return DuckDBDialect()
    return ClickHouseDialect() if isinstance(engine, ClickHouse) else Dialect()
