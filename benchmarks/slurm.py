"""What the Slurm adapter costs, beside the bare commands. Run with PYTHONPATH=tests."""

import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from playground.slurm import slurm
from slackwater.live.cluster import Action, Order
from slackwater.live.config import load_config
from slackwater.live.slurm.adapter import SlurmCluster
from slackwater.live.slurm.plugin import plugin_lua

JOBS, TASKS = 2000, 50_000
CONFIG = "sites: [{name: home, grid: grid.csv}]\nslurm: {partitions: green, grace: 1h}\n"


@contextmanager
def timed(what):
    began_s = time.perf_counter()
    yield
    print(f"  {what}: {time.perf_counter() - began_s:.2f} s")


def measure(cluster, config):
    with timed("squeue --array"):
        cluster.run("squeue", "--array")
    adapter, until_ms = SlurmCluster(config), round(time.time() + 7200) * 1000
    with timed("a poll"):
        keys = [work.request.key for work in adapter.changes()]
    with timed("holds, all alike"):
        adapter.carry_out([Order(key, Action.HOLD, "", None, until_ms) for key in keys])
    with timed("holds, all different"):
        adapter.carry_out([Order(key, Action.HOLD, key, None, until_ms) for key in keys])
    cluster.cancel_all()


with tempfile.TemporaryDirectory() as folder:
    Path(folder, "live.yaml").write_text(CONFIG)
    config = load_config(Path(folder, "live.yaml"))
    for title, submissions in {
        f"{JOBS:,} jobs": [[]] * JOBS,
        f"An array of {TASKS:,}": [[f"--array=1-{TASKS}"]],
    }.items():
        print(title)
        with slurm(folder) as cluster:
            os.environ.update(cluster.env)
            cluster.set_plugin(plugin_lua(config))
            for options in submissions:
                cluster.submit("--partition=green", *options)
            measure(cluster, config)
