"""Reads each of a scenario's files once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from slackwater import formats
from slackwater.model.inventory import Inventory
from slackwater.model.jobs import JobLog
from slackwater.model.signal import Grid


def data_files(path: Path) -> list[Path]:
    """What reading `path` reads: a folder stands for its tasks, and tasks bring their fragments."""
    path = path / "tasks.parquet" if path.is_dir() else path
    fragments = path.with_name(path.name.replace("tasks", "fragments"))
    return [path, fragments] if fragments != path and fragments.is_file() else [path]


@dataclass(frozen=True)
class Readers:
    jobs: Callable[..., JobLog] = field(default_factory=lambda: cache(formats.read_jobs))
    grid: Callable[[Path], Grid] = field(default_factory=lambda: cache(formats.read_grid))
    hosts: Callable[[Path], Inventory] = field(default_factory=lambda: cache(formats.read_hosts))
