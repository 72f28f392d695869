"""From what a user gives as a grid to its carbon intensity."""

import os
from pathlib import Path

from slackwater.formats import read_grid
from slackwater.grid.zones import nearest_zone, zone_named
from slackwater.model.errors import InputError
from slackwater.model.signal import Grid


def load_grid(path: Path) -> Grid:
    """Read the file if there is one. Otherwise the path's last part names a zone."""
    path = Path(path)
    file = file_behind(path)
    if not (_is_file(file) or file.suffix):
        nearest = nearest_zone(path.name)
        advice = f"Did you mean {nearest!r}?" if nearest else "`slackwater data` lists the zones."
        raise InputError(f"{path}: there is no such file, and {path.name!r} is not a zone. {advice}")
    return read_grid(file)


def file_behind(path: Path) -> Path:
    """The file that `load_grid` reads, downloaded if need be. Any other path comes back as it is."""
    if not _is_file(path) and (zone := zone_named(path.name)):
        return zone.fetch()
    return path


def _is_file(path: Path) -> bool:
    """A pipe counts. Unlike Path's tests, these never raise."""
    return os.path.exists(path) and not os.path.isdir(path)  # noqa: PTH110, PTH112
