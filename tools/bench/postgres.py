"""A private PostgreSQL server, as an engine."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from engines import DECLARED_COLUMNS, Engine
from programs import Command, Output, execute, free_port

PROGRAMS = Path("/usr/lib/postgresql/15/bin")
PASSWORD = "bench"


def unprivileged(command: Command) -> Command:
    """PostgreSQL refuses to run as root."""
    user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    return [*(user if os.geteuid() == 0 else []), "env", "--chdir=/", *command]


class Postgres(Engine):
    name = "PostgreSQL"
    is_peer = True
    is_one_process = False
    timing = re.compile(r"^Time: ([\d.]+) ms.*\n", re.MULTILINE)

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.port = free_port()
        self.url = f"postgresql://postgres:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def psql(self) -> list[str]:
        return [str(PROGRAMS / "psql"), "-qX", "--csv", "-v", "ON_ERROR_STOP=1",
                "-h", str(self.folder), "-p", str(self.port), "-U", "postgres"]

    def run(self, script: str) -> Output:
        return execute(self.psql(), f"\\timing on\n{script}")

    def load(self, events: Path, share: int = 0, shares: int = 1) -> None:
        """Takes one row in each `shares`."""
        self.run(f"CREATE UNLOGGED TABLE event_base ({DECLARED_COLUMNS});")
        with subprocess.Popen(["sed", "-n", f"{share + 2}~{shares}p", events],
                              stdout=subprocess.PIPE) as rows:
            subprocess.run([*self.psql(), "-c", "COPY event_base FROM STDIN (FORMAT csv)"],
                           stdin=rows.stdout, check=True)
        self.run("VACUUM (FREEZE, ANALYZE) event_base;")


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
