"""Hosts made of namespaces. Their networks reach one another at most, and vanish with them."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import harness

SUBNET = "192.0.2"  # set aside for documentation, so never a real host's
PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"


class Unavailable(Exception):
    """This machine cannot run the component; the message says why."""


def require(*programs: str) -> None:
    if os.geteuid() != 0:
        raise Unavailable("making namespaces needs root")
    for program in programs:
        if not shutil.which(program, path=PATH):
            raise Unavailable(f"{program} is absent; jobs/install cluster adds it")


def set_up(*words: object) -> None:
    environment = {**os.environ, "PATH": PATH}
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=environment)
    if result.returncode:
        raise Unavailable(f"the kernel refuses a test network: {result.stderr.strip()}")


@dataclass(frozen=True)
class Host:
    name: str
    pid: int
    own_processes: bool

    def command(self, *words: object) -> list[str]:
        """The words that run a command on the host, in the present folder."""
        spaces = {"net": "net", "uts": "uts", "mount": "mnt"}
        if self.own_processes:
            spaces["pid"] = "pid_for_children"
        options = [f"--{kind}=/proc/{self.pid}/ns/{file}" for kind, file in spaces.items()]
        return ["nsenter", *options, f"--wd={Path.cwd()}", *map(str, words)]


@contextmanager
def host(name: str, own_processes: bool = False) -> Iterator[Host]:
    """A host with loopback alone. With `own_processes`, whatever runs on it ends with it."""
    require("unshare", "nsenter", "ip")
    words = ["unshare", "--net", "--uts", "--mount"]
    if own_processes:
        words += ["--pid", "--fork", "--mount-proc"]
    # The shell holds the namespaces until its input closes, as it does if this process is killed.
    script = (
        f"hostname {name} && ip link set lo up && mount -t tmpfs none /dev/shm && echo && read -r"
    )
    with subprocess.Popen(
        [*words, "bash", "-c", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={**os.environ, "PATH": PATH},
    ) as holder:
        assert holder.stdout
        if (said := holder.stdout.readline()) != "\n":
            raise Unavailable(f"the kernel refuses namespaces: {said.strip()}")
        yield Host(name, holder.pid, own_processes)


@dataclass(frozen=True)
class Network:
    hosts: list[Host]
    agent: Path

    def command(self, *arguments: object, ranks: list[int]) -> list[str]:
        """The words of an sgmc command that has ranks[i] ranks on host i."""
        slots = ",".join(f"{h.name}:{n}" for h, n in zip(self.hosts, ranks, strict=True))
        mpirun, *rest = harness.command(*arguments, ranks=sum(ranks))
        # Open MPI 4 and 5 name their settings differently.
        settings = [
            f"{prefix}_{name}={value}"
            for prefix in ["OMPI_MCA_plm_rsh", "PRTE_MCA_plm_ssh"]
            for name, value in [("agent", self.agent), ("no_tree_spawn", 1)]
        ]
        options = ["--host", slots, "--bind-to", "none", "--mca", "pml", "ob1"]
        options += ["--mca", "btl_tcp_if_include", f"{SUBNET}.0/24"]
        return self.hosts[0].command("env", *settings, mpirun, *options, *rest)

    def bytes_received(self) -> list[int]:
        counts = []
        for each in self.hosts:
            lines = Path(f"/proc/{each.pid}/net/dev").read_text().splitlines()
            counts += [int(line.split()[1]) for line in lines if line.split()[0] == "eth0:"]
        return counts


def plug_in(member: Host, number: int, switch: Host, names: Path) -> None:
    port = f"port{number}"
    set_up(
        *("ip", "link", "add", "eth0", "netns", member.pid, "type", "veth"),
        *("peer", "name", port, "netns", switch.pid),
    )
    set_up(*switch.command("ip", "link", "set", port, "master", "bridge", "up"))
    set_up(*member.command("ip", "address", "add", f"{SUBNET}.{number}/24", "dev", "eth0"))
    set_up(*member.command("ip", "link", "set", "eth0", "up"))
    set_up(*member.command("mount", "--bind", names, "/etc/hosts"))


@contextmanager
def network(count: int, folder: Path) -> Iterator[Network]:
    """Hosts on one switch, and a script that stands in for ssh between them."""
    with ExitStack() as stack:
        switch = stack.enter_context(host("switch"))
        hosts = [stack.enter_context(host(f"node{i + 1}")) for i in range(count)]
        names = folder.absolute() / "hosts"
        lines = [f"{SUBNET}.{i + 1} {each.name}\n" for i, each in enumerate(hosts)]
        names.write_text("127.0.0.1 localhost\n" + "".join(lines))
        set_up(*switch.command("ip", "link", "add", "name", "bridge", "up", "type", "bridge"))
        for i, each in enumerate(hosts):
            plug_in(each, i + 1, switch, names)
        agent = folder.absolute() / "agent"
        cases = "".join(f"{each.name}) pid={each.pid} ;;\n" for each in hosts)
        agent.write_text(
            f"#!/bin/sh\ncase $1 in\n{cases}*) exit 255 ;;\nesac\nshift\n"
            'exec nsenter --target $pid --net --uts --mount sh -c "$*"\n'
        )
        agent.chmod(0o700)
        yield Network(hosts, agent)
