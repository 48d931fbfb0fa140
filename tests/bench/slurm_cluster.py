"""A Slurm cluster of one node, on a host that has loopback alone, with its own key and folders."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import harness
from hosts import PATH, Host, host, require, set_up

JOBS = harness.ROOT / "jobs"
CPUS = 4
PATIENCE = 300  # seconds, after which the cluster has hung

# cred_expire is also how long a requeued job waits.
CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire={expiry}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
TmpFS={folder}
MailProg=/bin/true
MessageTimeout=60
BatchStartTimeout=120
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=localhost NodeAddr=127.0.0.1 CPUs={cpus}
PartitionName=ordinary Nodes=localhost Default=YES PriorityTier=1
PartitionName=urgent Nodes=localhost PriorityTier=2 PreemptMode=OFF
"""


@dataclass(frozen=True)
class Cluster:
    node: Host
    folder: Path

    def environment(self) -> dict[str, str]:
        """Without the settings of any real Slurm that the tests themselves run under."""
        foreign = ("SLURM", "SBATCH_", "SRUN_", "SQUEUE_", "SINFO_", "SCANCEL_")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        return kept | {
            "PATH": PATH,
            "SLURM_CONF": str(self.folder / "slurm.conf"),
            "SGMC": str(harness.BINARY),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_hwloc_base_binding_policy": "none",
            "OMPI_MCA_oob_tcp_if_include": "lo",
        }

    def call(self, *words: object, check: bool = True) -> str:
        result = subprocess.run(
            self.node.command(*words),
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        if check and result.returncode:
            raise RuntimeError(f"{words} failed:\n{result.stderr}{self.logs()}")
        return result.stdout.strip()

    def submit(self, *words: object) -> str:
        return self.call("sbatch", "--parsable", *words)

    def facts(self, job: str) -> dict[str, str]:
        words = self.call("scontrol", "--oneliner", "show", "job", job).split()
        return dict(word.split("=", 1) for word in words if "=" in word)

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(self.logs())
            time.sleep(0.2)

    def drain(self) -> None:
        self.wait_until(lambda: not self.call("squeue", "--noheader"))

    def logs(self) -> str:
        files = [*self.folder.glob("*.log"), *Path().glob("slurm-*.out")]
        return "".join(f"\n{file}:\n{file.read_text()[-2000:]}" for file in files)


def start_daemon(cluster: Cluster, *words: object) -> subprocess.Popen[bytes]:
    with (cluster.folder / f"{words[0]}.log").open("w") as log:
        return subprocess.Popen(
            cluster.node.command(*words),
            env=cluster.environment(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )


@contextmanager
def slurm(requeue_delay: int = 120) -> Iterator[Cluster]:
    require("munged", "slurmctld", "slurmd", "sbatch")
    # A socket's path must be short. The daemons end with the host, and are then waited for.
    with (
        tempfile.TemporaryDirectory(prefix="sgmc-slurm-", dir="/tmp") as name,
        ExitStack() as daemons,
        host("localhost", own_processes=True) as node,
    ):
        folder = Path(name)
        cluster = Cluster(node, folder)
        # Slurm resolves no name on a host whose only address is 127.0.0.1.
        set_up(*node.command("ip", "address", "add", "127.0.0.2/8", "dev", "lo"))
        text = CONFIGURATION.format(folder=folder, cpus=CPUS, expiry=requeue_delay)
        (folder / "slurm.conf").write_text(text)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        folder.chmod(0o755)  # munged insists that all can reach its socket
        files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
        options = [f"--{option}={folder}/munge.{ending}" for option, ending in files.items()]
        daemons.enter_context(start_daemon(cluster, "munged", "--foreground", *options))
        cluster.wait_until((folder / "munge.socket").exists)
        daemons.enter_context(start_daemon(cluster, "slurmctld", "-D"))
        daemons.enter_context(start_daemon(cluster, "slurmd", "-D", "-N", "localhost"))
        states = ("sinfo", "--noheader", "--format", "%T")
        cluster.wait_until(lambda: cluster.call(*states, check=False) == "idle")
        yield cluster
