"""Times queries over PostgreSQL shards, through Weir and through postgres_fdw.

Each shard is a PostgreSQL server of its own, on loopback, with an even share of the reference rows.
One script declares them, both to Weir and to one more PostgreSQL. That one has all that helps
postgres_fdw: asynchronous scans, large fetches, remote estimates, aggregation by partition and
enough work_mem to sort in memory. It runs each query with its own sort and with the shards', and
the faster counts. Every answer must be the same.
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

from clusters import WeirCluster
from engines import DECLARED_COLUMNS, Engine, Result, Weir
from postgres import PASSWORD, Postgres, postgres_server
from programs import start_benchmark
from report import print_table
from workloads import make_events

HEADLINE = ("SELECT inout_id, dev_id, count(DISTINCT src_ip), count(DISTINCT dst_ip)"
            " FROM event_base {} GROUP BY inout_id, dev_id")
QUERIES = {
    "headline": HEADLINE.format(""),
    "filtered": HEADLINE.format("WHERE proto = 6 AND bytes > 100"),
    "totals": "SELECT proto, count(*), sum(bytes) FROM event_base GROUP BY proto",
    "top": "SELECT bytes FROM event_base ORDER BY bytes DESC LIMIT 20",
}
TABLE = f"event_base ({DECLARED_COLUMNS})"


def parse_options() -> argparse.Namespace:
    parser = start_benchmark(__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--shards", type=int, default=4)
    parser.add_argument("--runs", type=int, default=2, help="after one to warm up; the best counts")
    parser.add_argument("--queries", nargs="+", choices=QUERIES, default=list(QUERIES))
    return parser.parse_args()


def measure_both_sorts(peer: Engine, query: str, runs: int) -> Result:
    results = []
    for setting in "off", "on":
        peer.run(f"ALTER DATABASE postgres SET enable_sort = {setting};")
        results.append(peer.measure(query, runs, False))
    return min(results, key=lambda result: result.seconds)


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
        theirs = measure_both_sorts(peer, query, runs)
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
    events = make_events(options.dir, options.rows, options.seed)
    with contextlib.ExitStack() as stack:
        shards = [stack.enter_context(postgres_server("-c shared_buffers=512MB"))
                  for _ in range(options.shards)]
        for number, shard in enumerate(shards):
            shard.load(events, number, len(shards))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cluster = WeirCluster(folder / "cluster", len(shards))
        stack.enter_context(cluster.serving())
        peer = stack.enter_context(
            postgres_server("-c work_mem=2GB -c enable_partitionwise_aggregate=on"))
        peer.name = "postgres_fdw"
        ours: list[Engine] = [Weir(folder / "embedded"), cluster]
        for engine in [peer, *ours]:
            engine.run(declarations(shards))
        compare(peer, ours, options.queries, options.runs)


if __name__ == "__main__":
    main()
