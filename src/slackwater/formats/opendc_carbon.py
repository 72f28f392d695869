"""OpenDC's carbon traces. The layout fixes the zone and the unit, but not what the intensity counts."""

from dataclasses import replace

from slackwater.formats.grid_rows import to_grid
from slackwater.formats.source import Source
from slackwater.model.signal import Grid, IntensityKind

_HEADERS = ["timestamp", "carbon_intensity"]


def recognises(source: Source) -> bool:
    return source.is_parquet and source.sheet.headers == _HEADERS


def read(source: Source) -> Grid:
    time, value = map(source.sheet.require, _HEADERS)
    return to_grid(source, replace(time, unit="utc"), value, format="opendc", kind=IntensityKind())
