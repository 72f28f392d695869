"""Reads each of a scenario's files once. The readers are imported only when there is a file to read."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slackwater.formats import Hints
    from slackwater.model.functions import CallLog, Function
    from slackwater.model.inventory import Inventory
    from slackwater.model.jobs import JobLog
    from slackwater.model.signal import Grid, Prices, Solar


def read_jobs(path: Path, hints: "Hints | None" = None) -> "JobLog":
    """Any job log, or the ledger of a live cluster."""
    if not is_database(path):
        from slackwater import formats

        return formats.read_jobs(path, hints or formats.Hints())
    from slackwater.ledger.job_log import read_job_log  # so that other logs pay nothing for it

    return read_job_log(path)


def is_database(path: Path) -> bool:
    """A pipe is left unread."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(16) == b"SQLite format 3\0"
    return False


def data_files(path: Path) -> list[Path]:
    """What reading `path` reads: a zone's file, or a folder's tasks. Tasks bring their fragments."""
    from slackwater.grid import file_behind

    path = file_behind(path)
    path = path / "tasks.parquet" if path.is_dir() else path
    fragments = path.with_name(path.name.replace("tasks", "fragments"))
    return [path, fragments] if fragments != path and fragments.is_file() else [path]


def _once(reader: str) -> Callable[[Path], Any]:
    return cache(lambda path: resolve_name(f"slackwater.{reader}")(path))


@dataclass(frozen=True)
class Readers:
    jobs: Callable[..., "JobLog"] = field(default_factory=lambda: cache(read_jobs))
    grid: Callable[[Path], "Grid"] = field(default_factory=lambda: _once("grid:load_grid"))
    hosts: Callable[[Path], "Inventory"] = field(default_factory=lambda: _once("formats:read_hosts"))
    solar: Callable[[Path], "Solar"] = field(default_factory=lambda: _once("formats:read_solar"))
    calls: Callable[[Path], "CallLog"] = field(default_factory=lambda: _once("formats:read_calls"))
    durations: Callable[[Path], Mapping[str, float]] = field(
        default_factory=lambda: _once("formats:read_durations")
    )
    functions: Callable[[Path], tuple["Function", ...]] = field(
        default_factory=lambda: _once("formats:read_functions")
    )
    prices: Callable[[Path], "Prices"] = field(default_factory=lambda: _once("formats:read_prices"))
