"""Times the reference queries on some rows and on ten times as many, embedded.

The rows go straight from `weir gen` to their table, which is kept for the next run.
"""

import argparse
import subprocess
from pathlib import Path

from engines import DECLARED_COLUMNS, Weir
from programs import WEIR, start_benchmark
from report import print_table
from workloads import read_queries

GROWTH = 10


def parse_options() -> argparse.Namespace:
    parser = start_benchmark(__doc__)
    parser.add_argument("--rows", type=int, default=19_200_000, help="in the smaller table")
    parser.add_argument("--queries", nargs="*", choices=read_queries(), default=read_queries())
    parser.add_argument("--runs", type=int, default=2, help="after one to warm up; the best counts")
    return parser.parse_args()


def generated(root: Path, rows: int, seed: int) -> Weir:
    weir = Weir(root / f"{rows}-{seed}" / "generated")
    if not weir.folder.exists():
        partial = Weir(weir.folder.with_suffix(".partial"))
        partial.remove()
        partial.folder.parent.mkdir(parents=True, exist_ok=True)
        partial.run(f"CREATE TABLE event_base ({DECLARED_COLUMNS});")
        subprocess.run(["bash", "-c", 'set -o pipefail; "$0" gen --rows "$1" --seed "$2" |'
                        ' "$0" load --db "$3" event_base -',
                        *map(str, [WEIR, rows, seed, partial.folder])], check=True)
        partial.folder.rename(weir.folder)
    return weir


def main() -> None:
    options = parse_options()
    sizes = [options.rows, GROWTH * options.rows]
    databases = [generated(options.dir, rows, options.seed) for rows in sizes]
    table = {}
    for name in options.queries:
        small, large = (weir.measure(read_queries()[name], options.runs, False).seconds
                        for weir in databases)
        table[name] = [f"{small * 1000:.0f}", f"{large * 1000:.0f}", f"{large / small:.1f}"]
    print_table("ms", [*(f"{rows / 1e6:g} M rows" for rows in sizes), "Ratio"], table)


if __name__ == "__main__":
    main()
