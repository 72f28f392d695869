"""Debian's Slurm on loopback. To get it: PYTHONPATH=tests python -m playground.slurm install"""

import getpass
import ipaddress
import os
import secrets
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from playground import processes

ROOT = Path(os.environ.get("SLACKWATER_PLAYGROUND_SLURM") or processes.ROOT / ".playground/slurm").absolute()
PACKAGES = ["slurmctld", "slurmd", "slurmdbd", "slurm-client", "munge", "mariadb-server-core"]
_LIBRARIES = ROOT / "usr/lib" / (sysconfig.get_config_var("MULTIARCH") or "")

NODES = {"n1": "CPUs=4 RealMemory=4000", "n2": "CPUs=4 RealMemory=4000"}
PARTITIONS = {"main": "Nodes=ALL Default=YES", "green": "Nodes=ALL"}

_COMMON = """
AuthType=auth/munge
AuthInfo=socket={folder}/munge,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
PluginDir={plugins}
SlurmUser={user}
"""
_SLURM = """
ClusterName=playground
SlurmctldHost=localhost({address})
SlurmctldPort={port}
SlurmdUser={user}
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobSubmitPlugins=lua
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=1
MessageTimeout=3
MaxArraySize=100001
MaxJobCount=200000
SchedulerParameters=sched_interval=1,sched_min_interval=0,batch_sched_delay=0,bf_interval=1
"""
_ACCOUNTING = """
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost={address}
AccountingStoragePort={port}
AccountingStoragePass={folder}/munge
"""
_SLURMDBD = """
DbdHost=localhost
DbdAddr={address}
DbdPort={port}
PidFile={folder}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort={database_port}
StorageUser=slurm
"""
NO_PLUGIN = """
function slurm_job_submit() return slurm.SUCCESS end
function slurm_job_modify() return slurm.SUCCESS end
"""


def installed():
    return (ROOT / "usr/sbin/slurmctld").exists()


def install():
    """Unpack the packages, and those that they need and this machine lacks. No service is set up."""
    if installed():
        return
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    subprocess.run([*sudo, "apt-get", "update", "-qq"], check=True)
    plan = ["apt-get", "install", "--simulate", "--reinstall", "--no-install-recommends", *PACKAGES]
    lines = subprocess.run(plan, check=True, capture_output=True, text=True).stdout.splitlines()
    needed = {line.split()[1] for line in lines if line.startswith("Inst ")}
    needed |= {"slurm-wlm-basic-plugins", "slurm-wlm-mysql-plugin"}
    ROOT.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT.parent) as scratch:
        download = ["apt-get", "download", "-qq", "-o", f"APT::Sandbox::User={getpass.getuser()}", *needed]
        subprocess.run(download, cwd=scratch, check=True)
        for package in Path(scratch).glob("*.deb"):
            subprocess.run(["dpkg", "--extract", package, "root"], cwd=scratch, check=True)
        for daemon in ("slurmctld", "slurmd", "slurmstepd"):
            Path(scratch, "root/usr/sbin", daemon).symlink_to(f"{daemon}-wlm")
        Path(scratch, "root").rename(ROOT)


class Slurm:
    """With `env`, Slurm's commands reach this cluster. The daemons' logs are in `folder`."""

    def __init__(self, folder):
        self.folder = folder
        self.address = socket.gethostbyname(socket.gethostname())  # where Slurm listens, if not everywhere
        if not ipaddress.ip_address(self.address).is_loopback:
            raise RuntimeError(f"Slurm would listen on {self.address}. Make the host's name mean 127.0.0.1.")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM_", "SBATCH_"))} | {
            "PATH": f"{ROOT}/usr/bin:{ROOT}/usr/sbin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{_LIBRARIES}:{_LIBRARIES}/slurm-wlm",
            "SLURM_CONF": str(folder / "slurm.conf"),
        }
        self._commands, self._daemons = {}, {}

    def run(self, *command, stdin="", check=True):
        done = subprocess.run(
            command, input=stdin, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=60
        )
        if check and done.returncode:
            raise RuntimeError(f"{command} failed: {done.stderr}")
        return done.stdout

    def submit(self, *options, script="true"):
        """The job's number."""
        command = ("sbatch", "--parsable", "--output=/dev/null", *options)
        return self.run(*command, stdin=f"#!/bin/sh\n{script}\n").strip()

    def field(self, job, name):
        """As `squeue --Format` names it, for each task. Times are in seconds since 1970."""
        squeue = ("squeue", "--noheader", "--array", "--states=all", f"--jobs={job}", f"--Format={name}:0")
        return self.run("env", "SLURM_TIME_FORMAT=%s", *squeue).removesuffix("\n")

    def start(self, name, *command):
        """With no command, start it again."""
        command = self._commands.setdefault(name, command)
        self._daemons[name] = processes.start(command, self.folder / f"{name}.log", env=self.env)

    def stop(self, name):
        """slurmctld saves its state first."""
        daemon = self._daemons.pop(name)
        daemon.terminate() if name == "slurmctld" else daemon.kill()
        try:
            daemon.wait(15)
        except subprocess.TimeoutExpired:
            daemon.kill()
            daemon.wait()

    def set_plugin(self, lua):
        """slurmctld loads the file again once its time, in seconds, is later."""
        file = self.folder / "job_submit.lua"
        written_s = max(time.time(), file.stat().st_mtime + 1 if file.exists() else 0)
        file.write_text(lua)
        os.utime(file, (written_s, written_s))

    def cancel_all(self):
        if jobs := self.run("squeue", "--all", "--noheader", "--format=%F").split():
            self.run("scancel", *set(jobs), check=False)
        self.wait_for("the jobs to end", lambda: not self.run("squeue", "--all", "--noheader"))

    def wait_for(self, what, ready, timeout_s=60):
        until_s = time.monotonic() + timeout_s
        while not ready():
            dead = [name for name, daemon in self._daemons.items() if daemon.poll() is not None]
            if dead or time.monotonic() > until_s:
                logs = [(self.folder / f"{name}.log").read_text()[-2000:] for name in dead or self._daemons]
                raise RuntimeError("\n".join([f"Gave up waiting for {what}.", *logs]))
            time.sleep(0.1)

    def close(self):
        try:
            if "slurmctld" in self._daemons and self._daemons["slurmctld"].poll() is None:
                self.cancel_all()
        finally:
            for name in reversed(list(self._daemons)):
                self.stop(name)


@contextmanager
def slurm(folder, nodes=NODES, partitions=PARTITIONS, qos=(), settings=""):
    """A running cluster. Any `qos` brings slurmdbd and MariaDB. `settings` are more lines of slurm.conf."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        # A socket's path must be short, and other users must reach it.
        short = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        short.chmod(0o755)
        cluster = Slurm(short)
        stack.callback(lambda: [shutil.copy(log, folder) for log in short.glob("*.log")])
        stack.callback(cluster.close)
        _boot(cluster, nodes, partitions, qos, settings)
        yield cluster


def _boot(cluster, nodes, partitions, qos, settings):
    folder, address = cluster.folder, cluster.address
    port, dbd_port, database_port, *node_ports = (processes.free_port() for _ in range(3 + len(nodes)))
    facts = {"folder": folder, "address": address, "user": getpass.getuser()}
    common = _COMMON.format(plugins=_LIBRARIES / "slurm-wlm", **facts)

    _write_private(folder / "munge.key", secrets.token_hex(64))
    files = (f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed"))
    cluster.start("munged", "munged", "--foreground", "--force", f"--socket={folder}/munge", *files)
    cluster.wait_for("munged", (folder / "munge").exists)

    lines = [common, _SLURM.format(port=port, **facts), settings]
    for (name, node), node_port in zip(nodes.items(), node_ports, strict=True):
        lines.append(f"NodeName={name} NodeAddr={address} Port={node_port} {node}")
    lines += [f"PartitionName={name} {partition}" for name, partition in partitions.items()]
    lines += [_ACCOUNTING.format(port=dbd_port, **facts)] if qos else []
    (folder / "slurm.conf").write_text("\n".join(lines) + "\n")
    cluster.set_plugin(NO_PLUGIN)

    if qos:
        _start_database(cluster, database_port)
        slurmdbd = _SLURMDBD.format(port=dbd_port, database_port=database_port, **facts)
        _write_private(folder / "slurmdbd.conf", common + slurmdbd)
        cluster.start("slurmdbd", "slurmdbd", "-D")
        cluster.wait_for("slurmdbd", lambda: _listens(address, dbd_port))
        cluster.run("sacctmgr", "--immediate", "add", "qos", ",".join(qos))

    cluster.start("slurmctld", "slurmctld", "-D")
    cluster.wait_for("slurmctld", lambda: _listens(address, port))
    for name in nodes:
        cluster.start(name, "slurmd", "-D", "-N", name, "-d", ROOT / "usr/sbin/slurmstepd")
    states = ("sinfo", "--all", "--Node", "--noheader", "--format=%T")
    cluster.wait_for("idle nodes", lambda: set(cluster.run(*states, check=False).split()) == {"idle"})


def _start_database(cluster, port):
    (data := cluster.folder / "database").mkdir()
    shared = ROOT / "usr/share/mysql"
    server = ["mariadbd", "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={data}"]
    server += [f"--lc-messages-dir={shared}", "--innodb-log-file-size=8M", "--debug-no-sync"]
    server += ["--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=0"]
    tables = (shared / "mysql_system_tables.sql").read_text()
    cluster.run(*server, "--bootstrap", stdin=f"CREATE DATABASE mysql;\nUSE mysql;\n{tables}")
    listen = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={data}/socket"]
    cluster.start("mariadbd", *server, *listen, "--skip-grant-tables")
    cluster.wait_for("mariadbd", lambda: _listens("127.0.0.1", port))


def _write_private(file, text):
    file.touch(0o600)
    file.write_text(text)


def _listens(address, port):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


if __name__ == "__main__":
    if sys.argv[1:] != ["install"]:
        sys.exit(__doc__)
    install()
