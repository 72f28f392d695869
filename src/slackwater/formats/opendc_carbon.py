"""OpenDC's carbon traces. The layout fixes the zone and the unit, but not what the intensity counts."""

from dataclasses import replace

from slackwater.formats.grid_rows import to_grid
from slackwater.formats.source import Source
from slackwater.model.signal import Grid, IntensityKind
from slackwater.model.units import HOUR_MS

_HEADERS = ["timestamp", "carbon_intensity"]
_PANDAS_INDEX = "__index_level_0__"


def recognises(source: Source) -> bool:
    return source.is_parquet and set(source.sheet.headers) - {_PANDAS_INDEX} == set(_HEADERS)


def read(source: Source) -> Grid:
    time, value = map(source.sheet.require, _HEADERS)
    return to_grid(
        source, replace(time, unit="utc"), value, format="opendc", kind=IntensityKind(), lone_step_ms=HOUR_MS
    )
