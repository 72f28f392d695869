"""From what a user gives as a grid to its carbon intensity."""

import os
from pathlib import Path

from slackwater.formats import Hints, read_grid
from slackwater.grid.providers import PROVIDERS, series_name
from slackwater.grid.store import store_path
from slackwater.grid.stored import stored_grid
from slackwater.grid.zones import nearest_zone, zone_named
from slackwater.model.errors import InputError
from slackwater.model.signal import Grid


def load_grid(path: Path) -> Grid:
    """Read the file if there is one. Otherwise the last part is FILE#REGION, a zone or PROVIDER:ZONE."""
    path = Path(path)
    if _is_file(path):
        return read_grid(path)
    if file := _before_region(path):
        return read_grid(file, Hints(region=path.name.rpartition("#")[2]))
    if zone := zone_named(path.name):
        return read_grid(zone.fetch())
    if path.suffix:
        return read_grid(path)  # says what is wrong with it
    if ":" in path.name:
        return stored_grid(series_name(path.name))
    nearest = nearest_zone(path.name)
    advice = f"Did you mean {nearest!r}?" if nearest else "`slackwater data` lists the zones."
    raise InputError(f"{path}: there is no such file, and {path.name!r} is not a zone. {advice}")


def file_behind(path: Path) -> Path:
    """The file that `load_grid` reads, downloaded if need be. Any other path comes back as it is."""
    if _is_file(path):
        return path
    if zone := zone_named(path.name):
        return zone.fetch()
    if names_a_series(path) and _is_file(store_path()):
        return store_path()
    return _before_region(path) or path


def names_a_series(path: Path) -> bool:
    """As PROVIDER:ZONE, and not a file."""
    provider, colon, _zone = path.name.partition(":")
    return bool(colon) and provider.lower() in PROVIDERS and not _is_file(path)


def _before_region(path: Path) -> Path | None:
    file = path.parent / path.name.rpartition("#")[0]
    return file if _is_file(file) else None


def _is_file(path: Path) -> bool:
    """A pipe counts. Unlike Path's tests, these never raise."""
    return os.path.exists(path) and not os.path.isdir(path)  # noqa: PTH110, PTH112
