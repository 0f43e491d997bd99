"""Times a cluster on an object store, which is a private MinIO on loopback.

resize: going from 4 nodes to 8, with few rows and with many.
query: the reference queries, cold and warm, beside the same cluster on local disks.
kill: the first reference query, with a node killed and wiped in the middle of it.
The tables are loaded once, and kept for the next run.
"""

import contextlib
import os
import shutil
import signal
import statistics
import subprocess
import threading
import time
from pathlib import Path
from typing import Iterator

from clusters import WeirCluster
from programs import HERE, start_benchmark
from report import print_table
from workloads import make_events, read_queries

FEW_ROWS = 1_000_000
SPARE_NODES = [f"node{number}" for number in range(5, 9)]
TABLES = ["event_base", "by_source"]
QUERIES = {name: text for name, text in read_queries().items() if name in ("B1", "B2", "B3")}


@contextlib.contextmanager
def object_store(folder: Path, port: int) -> Iterator[None]:
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(AWS_ACCESS_KEY_ID="benchmark", AWS_SECRET_ACCESS_KEY="benchmark-secret",
                      AWS_ENDPOINT_URL=f"http://127.0.0.1:{port}", no_proxy="*")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ready").unlink(missing_ok=True)
    script = HERE.parents[1] / "tests" / "support" / "minio"
    with subprocess.Popen([script, folder, str(port)]) as server:
        try:
            deadline = time.monotonic() + 120
            while not (folder / "ready").exists():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit("MinIO did not start: run tools/install-minio, "
                                     f"and see {folder / 'log'}")
                time.sleep(0.05)
            yield
        finally:
            server.kill()


def prepare(cluster: WeirCluster, store: str, events: Path) -> None:
    """Loads four nodes. Any others are drained, and nothing moves unasked."""
    mark = cluster.folder / "loaded"
    if mark.exists():
        return
    cluster.create("--memory-limit", "2G", "--store", store)
    cluster.postpone_rebalancing()
    with cluster.serving():
        if cluster.nodes > 4:
            call_on_spares(cluster, "drain_node")
        cluster.load(events)
        cluster.run("CREATE TABLE by_source WITH (distribute_by = 'src_ip') AS"
                    " SELECT dev_id, src_ip, dst_ip FROM event_base;")
    mark.touch()


def call_on_spares(cluster: WeirCluster, procedure: str) -> None:
    cluster.run("".join(f"CALL {procedure}('{node}');" for node in SPARE_NODES))


def run_once(cluster: WeirCluster, sql: str) -> tuple[float, list[str]]:
    """The milliseconds, and the rows in order."""
    output = cluster.run(f"{sql};")
    milliseconds, = cluster.timing.findall(output.messages + output.text)
    return float(milliseconds), sorted(cluster.timing.sub("", output.text).splitlines()[1:])


def wipe(cluster: WeirCluster, node: str) -> None:
    os.kill(cluster.pid_of(node), signal.SIGKILL)
    shutil.rmtree(cluster.folder / node)


def node_traffic(cluster: WeirCluster) -> int:
    """The bytes that the nodes have read and written, as the kernel counts them."""
    total = 0
    for number in range(1, cluster.nodes + 1):
        words = Path(f"/proc/{cluster.pid_of(f'node{number}')}/io").read_text().split()
        total += int(words[words.index("rchar:") + 1]) + int(words[words.index("wchar:") + 1])
    return total


def resize(cluster: WeirCluster, runs: int) -> list[str]:
    """The four new nodes start with empty folders, and then both tables are rebalanced."""
    times: dict[str, list[float]] = {table: [] for table in TABLES}
    whole, traffic = [], 0
    with cluster.serving():
        for _ in range(runs):
            for node in SPARE_NODES:
                wipe(cluster, node)
            start = time.monotonic()
            cluster.up()
            call_on_spares(cluster, "resume_node")
            before = node_traffic(cluster)
            for table in TABLES:
                times[table].append(run_once(cluster, f"CALL rebalance('{table}')")[0])
            whole.append(1000 * (time.monotonic() - start))
            traffic = max(traffic, node_traffic(cluster) - before)
            _, (even,) = run_once(cluster, "SELECT count(*) FROM weir.placement"
                                           " WHERE of_mean BETWEEN 0.97 AND 1.03")
            if int(even) != cluster.nodes * len(TABLES):
                raise SystemExit("the rows were not spread over all the nodes")
            call_on_spares(cluster, "drain_node")
    return [*(f"{statistics.median(each):.0f}" for each in [whole, *times.values()]),
            f"{traffic:,}"]


def compare(local: WeirCluster, stored: WeirCluster, runs: int) -> dict[str, list[str]]:
    """The two take turns, so that both meet the same machine."""
    results = {}
    with local.serving(), stored.serving():
        for name, query in QUERIES.items():
            first, answer = run_once(stored, query)
            times: dict[WeirCluster, list[float]] = {local: [], stored: []}
            for cluster in [local, stored] * runs:
                milliseconds, rows = run_once(cluster, query)
                times[cluster].append(milliseconds)
                if rows != answer:
                    raise SystemExit(f"{name}: the answers differ")
            on_disk, warm = (statistics.median(times[cluster]) for cluster in (local, stored))
            results[name] = [f"{on_disk:.0f}", f"{warm:.0f}", f"{warm / on_disk:.2f}",
                             f"{first:.0f}"]
    return results


def survive(cluster: WeirCluster) -> list[str]:
    with cluster.serving():
        _, answer = run_once(cluster, QUERIES["B1"])
        usual, _ = run_once(cluster, QUERIES["B1"])
        log = cluster.folder / "appliance.log"
        reruns = log.read_text().count("runs again")
        killer = threading.Timer(usual / 1000 * 0.6, wipe, [cluster, "node2"])
        killer.start()
        milliseconds, rows = run_once(cluster, QUERIES["B1"])
        killer.join()
    if rows != answer:
        raise SystemExit("the answer changed")
    return [f"{usual:.0f}", f"{milliseconds:.0f}",
            str(log.read_text().count("runs again") - reruns)]


def main() -> None:
    parser = start_benchmark(__doc__)
    parser.add_argument("--parts", nargs="*", choices=["resize", "query", "kill"],
                        default=["resize", "query", "kill"])
    parser.add_argument("--rows", type=int, default=48_000_000)
    parser.add_argument("--runs", type=int, default=7, help="of which the median is taken")
    parser.add_argument("--port", type=int, default=13400, help="of the server")
    options = parser.parse_args()

    events = make_events(options.dir, options.rows, options.seed)
    folder = events.parent / "store"
    few, many = WeirCluster(folder / "few", 8), WeirCluster(folder / "many", 8)
    local = WeirCluster(folder / "local", 4)
    with object_store(folder / "server", options.port):
        prepare(few, "s3://weir", make_events(options.dir, FEW_ROWS, options.seed))
        prepare(many, "s3://weir", events)
        prepare(local, "none", events)
        if "resize" in options.parts:
            print_table("From 4 nodes to 8",
                        ["In all, ms", "Round-robin, ms", "By bucket, ms", "Nodes' bytes"],
                        {f"{FEW_ROWS:,} rows": resize(few, options.runs),
                         f"{options.rows:,} rows": resize(many, options.runs)})
        if "query" in options.parts:
            print_table("Query", ["Local disks, ms", "Warm, ms", "Ratio", "First run, ms"],
                        compare(local, many, options.runs))
        if "kill" in options.parts:
            print_table("Query", ["Usually, ms", "With a node lost, ms", "Reruns"],
                        {"B1": survive(many)})


if __name__ == "__main__":
    main()
