"""What every benchmark needs to start, and to run other programs."""

import argparse
import functools
import os
import signal
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Sequence

HERE = Path(__file__).resolve().parent
WEIR = HERE.parents[1] / "build" / "weir"
BASELINES = WEIR.parent / "tools" / "bench" / "weir-baselines"

Command = Sequence[object]


@dataclass
class Output:
    text: str
    messages: str
    peak_bytes: int


def start_benchmark(summary: Optional[str]) -> argparse.ArgumentParser:
    """Gives the options that all benchmarks have. One that is told to end stops its servers."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    parser = argparse.ArgumentParser(prog=f"tools/bench/run {Path(sys.argv[0]).stem}",
                                     description=summary)
    parser.add_argument("--dir", type=lambda text: Path(text).resolve(),
                        default=WEIR.parent / "bench", help="where data and tables are kept")
    parser.add_argument("--seed", type=int, default=1, help="of the data")
    return parser


def execute(command: Command, script: str = "") -> Output:
    """Runs a program with `script` as its input, and exits if it fails."""
    with tempfile.NamedTemporaryFile("r") as usage:
        words = ["/usr/bin/time", "-f", "%M", "-o", usage.name, *map(str, command)]
        done = subprocess.run(words, input=script, text=True, capture_output=True)
        if done.returncode != 0:
            raise SystemExit(f"{command[0]} failed:\n{done.stderr}")
        return Output(done.stdout, done.stderr, int(usage.read()) * 1024)


@functools.cache
def enter_own_network() -> None:
    """Starts this program again in a network namespace that has only a loopback."""
    if not os.environ.get("WEIR_BENCH_ISOLATED"):
        os.environ["WEIR_BENCH_ISOLATED"] = "yes"
        as_root = ["--map-root-user"] if os.geteuid() else []
        os.execvp("unshare", ["unshare", *as_root, "--net", "--mount", sys.executable, *sys.argv])
    execute(["mount", "-t", "sysfs", "sysfs", "/sys"])  # which lists the namespace's interfaces
    execute(["ip", "link", "set", "lo", "up"])


def free_port(kind: socket.SocketKind = socket.SOCK_STREAM) -> int:
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
