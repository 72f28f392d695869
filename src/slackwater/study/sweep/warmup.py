"""Spares workers from each compiling and loading the same kernels."""

import tempfile
from pathlib import Path

from filelock import FileLock
from numba.core import event

from slackwater.study.kinds import compare, load

_ONE_JOB = {
    "jobs.csv": "submitted,duration,cores\n2024-01-01T00:00Z,1h,1\n",
    "grid.csv": "time,g/kWh\n2024-01-01T00:00Z,1\n2024-01-01T01:00Z,1\n",
    "scenario.yaml": """
        jobs: {file: jobs.csv}
        sites: [{name: a, grid: grid.csv, hosts: [{cores: 1, power: {idle: 1 W, peak: 2 W}}]}]
        policies: [run-now]
    """,
}
_A_FEW_TASKS = {
    "scenario.yaml": """
        kind: network
        fabric: {type: fat-tree, ports: 2}
        tasks: {for: 1s, deadline: 1s}
        policies: [round-robin]
    """
}
_A_FEW_CALLS = {
    "scenario.yaml": """
        kind: functions
        calls: {rate: 1 /s, for: 1min}
    """
}
_SMALLEST = {"jobs": _ONE_JOB, "network": _A_FEW_TASKS, "functions": _A_FEW_CALLS}


def load_kernels(kind: str) -> None:
    """Run a tiny scenario, which loads the kernels that every run needs, or compiles them."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in _SMALLEST[kind].items():
            Path(folder, name).write_text(text)
        compare(load(Path(folder, "scenario.yaml")))


def take_turns_to_compile(lock_file: Path) -> None:
    """Of the processes that need some other kernel, one compiles it and the rest then find it on disk."""
    lock = FileLock(lock_file)

    class Turns(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            lock.acquire()

        def on_end(self, _: object) -> None:
            lock.release()

    event.register("numba:compiler_lock", Turns())
