"""Times queries over PostgreSQL shards, through Weir and through postgres_fdw.

Each shard is a PostgreSQL server of its own, on loopback, with an even share of the reference rows.
One script declares them, both to Weir and to one more PostgreSQL. That one has all that helps
postgres_fdw: asynchronous scans, large fetches, remote estimates, aggregation by partition and
enough work_mem to sort in memory. It runs each query with its own sort and with the shards', and
the faster counts. Every answer must be the same.
"""

import argparse
import contextlib
import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from engines import COLUMNS, WEIR, Command, Engine, Output, Result, Weir, WeirCluster, execute
from report import print_table
from workloads import make_events

PROGRAMS = Path("/usr/lib/postgresql/15/bin")
PASSWORD = "bench"
HEADLINE = ("SELECT inout_id, dev_id, count(DISTINCT src_ip), count(DISTINCT dst_ip)"
            " FROM event_base {} GROUP BY inout_id, dev_id")
QUERIES = {
    "headline": HEADLINE.format(""),
    "filtered": HEADLINE.format("WHERE proto = 6 AND bytes > 100"),
    "totals": "SELECT proto, count(*), sum(bytes) FROM event_base GROUP BY proto",
    "top": "SELECT bytes FROM event_base ORDER BY bytes DESC LIMIT 20",
}
TABLE = "event_base (" + ", ".join(f"{column[0]} {column[1]}" for column in COLUMNS) + ")"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench/run shards", description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--shards", type=int, default=4)
    parser.add_argument("--runs", type=int, default=2, help="after one to warm up; the best counts")
    parser.add_argument("--queries", nargs="+", choices=QUERIES, default=list(QUERIES))
    parser.add_argument("--dir", type=Path, default=WEIR.parent / "bench")
    return parser.parse_args()


def unprivileged(command: Command) -> Command:
    """PostgreSQL refuses to run as root."""
    user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    return [*(user if os.geteuid() == 0 else []), "env", "--chdir=/", *command]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Postgres(Engine):
    name = "postgres_fdw"
    is_one_process = False
    timing = re.compile(r"^Time: ([\d.]+) ms.*\n", re.MULTILINE)

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.port = free_port()
        self.sorts = "on"

    def psql(self) -> list[str]:
        return [str(PROGRAMS / "psql"), "-qX", "--csv", "-v", "ON_ERROR_STOP=1",
                "-h", str(self.folder), "-p", str(self.port), "-U", "postgres"]

    def run(self, script: str) -> Output:
        return execute(self.psql(), f"SET enable_sort = {self.sorts};\n\\timing on\n{script}")

    def measure(self, query: str, runs: int, ordered: bool) -> Result:
        results = []
        for self.sorts in ("off", "on"):
            results.append(super().measure(query, runs, ordered))
        return min(results, key=lambda result: result.seconds)


@contextlib.contextmanager
def postgres_server(settings: str) -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory() as name:
        server = Postgres(Path(name))
        control = [PROGRAMS / "pg_ctl", "-D", name, "-l", f"{name}/log"]
        if os.geteuid() == 0:
            shutil.chown(name, "nobody")
        execute(unprivileged([PROGRAMS / "initdb", "--no-sync", "--locale=C", "--encoding=UTF8",
                              "--auth-local=trust", "--auth-host=scram-sha-256",
                              "--username=postgres", name]))
        execute(unprivileged([*control, "start", "-o",
                              f"-k {name} -p {server.port} -h 127.0.0.1 -F -c jit=off {settings}"]))
        try:
            server.run(f"ALTER USER postgres PASSWORD '{PASSWORD}';")
            yield server
        finally:
            execute(unprivileged([*control, "stop", "-m", "immediate"]))


def fill(shard: Postgres, events: Path, number: int, count: int) -> None:
    shard.run(f"CREATE UNLOGGED TABLE {TABLE};")
    with subprocess.Popen(["sed", "-n", f"{number + 2}~{count}p", events],
                          stdout=subprocess.PIPE) as rows:
        subprocess.run([*shard.psql(), "-c", "COPY event_base FROM STDIN (FORMAT csv)"],
                       stdin=rows.stdout, check=True)
    shard.run("VACUUM (FREEZE, ANALYZE) event_base;")


def declarations(shards: list[Postgres]) -> str:
    """Nothing is asked of the partition key, since the rows were dealt in turn."""
    script = f"CREATE EXTENSION postgres_fdw; CREATE TABLE {TABLE} PARTITION BY HASH (src_port);\n"
    for number, shard in enumerate(shards):
        script += f"""
            CREATE SERVER shard{number} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                host '127.0.0.1', port '{shard.port}', dbname 'postgres',
                async_capable 'true', fetch_size '10000', use_remote_estimate 'true');
            CREATE USER MAPPING FOR CURRENT_USER SERVER shard{number}
                OPTIONS (user 'postgres', password '{PASSWORD}');
            CREATE FOREIGN TABLE events{number} PARTITION OF event_base
                FOR VALUES WITH (MODULUS {len(shards)}, REMAINDER {number})
                SERVER shard{number} OPTIONS (table_name 'event_base');
        """
    return script


def compare(peer: Engine, ours: list[Engine], names: list[str], runs: int) -> None:
    cells: dict[str, list[str]] = {engine.name: [] for engine in [peer, *ours]}
    for query in map(QUERIES.__getitem__, names):
        theirs = peer.measure(query, runs, False)
        cells[peer.name].append(f"{theirs.seconds:.2f}")
        for engine in ours:
            result = engine.measure(query, runs, False)
            if result.rows != theirs.rows:
                raise SystemExit(f"{engine.name} and postgres_fdw differ on: {query}")
            cells[engine.name].append(
                f"{result.seconds:.2f} ({theirs.seconds / result.seconds:.1f}x)")
    print_table("Seconds", names, cells)


def main() -> None:
    options = parse_options()
    events = make_events(options.dir / f"{options.rows}-1", options.rows, 1)
    with contextlib.ExitStack() as stack:
        shards = [stack.enter_context(postgres_server("-c shared_buffers=512MB"))
                  for _ in range(options.shards)]
        for number, shard in enumerate(shards):
            fill(shard, events, number, len(shards))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cluster = WeirCluster(folder / "cluster", len(shards))
        stack.enter_context(cluster.serving())
        peer = stack.enter_context(
            postgres_server("-c work_mem=2GB -c enable_partitionwise_aggregate=on"))
        ours: list[Engine] = [Weir(folder / "embedded"), cluster]
        for engine in [peer, *ours]:
            engine.run(declarations(shards))
        compare(peer, ours, options.queries, options.runs)


if __name__ == "__main__":
    main()
