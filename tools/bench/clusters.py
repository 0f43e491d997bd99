"""Weir as a cluster whose members share this machine."""

import configparser
import contextlib
import os
from pathlib import Path
from typing import Iterator

from engines import Weir
from programs import WEIR, Command, enter_own_network, execute

# These need root.
VIRTUAL_DEVICES = {"af_packet": "net_af_packet0,framecnt=4096", "af_xdp": "net_af_xdp0"}
LINKS = ["memif", "udp", *VIRTUAL_DEVICES]


class WeirCluster(Weir):
    is_one_process = False

    def __init__(self, folder: Path, nodes: int, link: str = "memif") -> None:
        super().__init__(folder)
        self.name = f"Weir, {nodes} node{'s' if nodes > 1 else ''}"
        self.name += "" if link == "memif" else f", {'UDP' if link == 'udp' else link}"
        self.link = link
        self.program = WEIR
        self.nodes = nodes
        self.url = ""

    def target(self) -> Command:
        return ["--connect", self.url]

    def up(self, *options: object) -> None:
        started = execute([self.program, "cluster", "up", "--dir", self.folder, "--nodes",
                           self.nodes, *options])
        self.url = started.text.splitlines()[-1]

    def down(self) -> None:
        execute([WEIR, "cluster", "down", "--dir", self.folder])

    @contextlib.contextmanager
    def running(self, *options: object) -> Iterator[None]:
        try:
            self.up(*options)
            yield
        finally:
            if self.members():
                self.down()

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        with self.running("--link", self.link):
            yield

    def create(self, *options: object) -> None:
        """Leaves a new cluster stopped, for configure()."""
        self.remove()
        with self.running(*options):
            pass

    def members(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.conf"))

    def configure(self, member: str, section: str, **settings: str) -> None:
        """Replaces a section of a member's settings."""
        path = self.folder / f"{member}.conf"
        config = configparser.ConfigParser()
        config.read(path)
        config[section] = settings
        with path.open("w") as file:
            config.write(file)

    def postpone_rebalancing(self) -> None:
        self.configure("appliance", "rebalance", delay="1000000")

    def pid_of(self, member: str) -> int:
        return int((self.folder / f"{member}.pid").read_text())

    def cpu_seconds(self) -> dict[str, float]:
        """What each member has used so far."""
        def used(member: str) -> float:
            fields = Path(f"/proc/{self.pid_of(member)}/stat").read_text().rpartition(")")[2]
            return sum(map(int, fields.split()[11:13])) / os.sysconf("SC_CLK_TCK")

        return {member: used(member) for member in self.members()}


class BridgedCluster(WeirCluster):
    """Each member's DPDK port is one end of a veth pair, whose other end is on a bridge."""

    def plug(self, member: str, number: int, undo: contextlib.ExitStack) -> None:
        execute(["ip", "link", "add", f"{member}-port", "up", "master", "data", "type", "veth",
                 "peer", "name", member])
        undo.callback(execute, ["ip", "link", "delete", member])
        execute(["ip", "link", "set", member, "up"])
        self.configure(member, "link", kind="dpdk", address=f"10.0.1.{number}:7401",
                       device=f"{VIRTUAL_DEVICES[self.link]},iface={member}")

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        self.create()
        with contextlib.ExitStack() as undo:
            execute(["ip", "link", "add", "data", "up", "type", "bridge"])
            undo.callback(execute, ["ip", "link", "delete", "data"])
            # A switch does not run its packets through iptables.
            execute(["sysctl", "-qe", "net.bridge.bridge-nf-call-iptables=0"])
            for number, member in enumerate(self.members(), 1):
                self.plug(member, number, undo)
            with self.running():
                yield


def cluster_over(link: str, folder: Path, nodes: int) -> WeirCluster:
    """Call it early: it may start the benchmark again, in a network of its own."""
    if link not in VIRTUAL_DEVICES:
        return WeirCluster(folder, nodes, link)
    enter_own_network()
    return BridgedCluster(folder, nodes, link)
