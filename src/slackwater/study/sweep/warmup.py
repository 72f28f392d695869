"""Spares workers from each compiling and loading the same kernels."""

import tempfile
from pathlib import Path

from filelock import FileLock
from numba.core import event

from slackwater.study.compare import compare
from slackwater.study.scenario import load

_ONE_JOB = {
    "jobs.csv": "submitted,duration,cores\n2024-01-01T00:00Z,1h,1\n",
    "grid.csv": "time,g/kWh\n2024-01-01T00:00Z,1\n2024-01-01T01:00Z,1\n",
    "scenario.yaml": """
        jobs: {file: jobs.csv}
        sites: [{name: a, grid: grid.csv, hosts: [{cores: 1, power: {idle: 1 W, peak: 2 W}}]}]
        policies: [run-now]
    """,
}


def load_kernels() -> None:
    """Replay one job, which loads the kernels that every run needs, or compiles them."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in _ONE_JOB.items():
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
