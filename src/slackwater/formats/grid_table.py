"""A plain table of carbon intensity: a time column, and a value column whose header tells unit and kind."""

from dataclasses import replace

import numpy as np

from slackwater.formats.grid_rows import to_grid
from slackwater.formats.intensity import g_per_kwh_of, kind_of, names_an_intensity
from slackwater.formats.regions import HOW_TO_CHOOSE, chosen_column, rows_of_one_region
from slackwater.formats.signal_times import time_column, time_columns
from slackwater.formats.source import Source
from slackwater.formats.tables.sheet import Column, Sheet, key
from slackwater.model.signal import Grid

_DESCRIBING_COLUMNS = ("unit units", "signal_type", "emission_factor_type")
_LEAST_PEAK_G_PER_KWH = 3  # the cleanest grids are above this, and the dirtiest below it in kg/kWh


def recognises(source: Source) -> bool:
    return bool(time_columns(source.sheet) and (source.hints.region or _value_columns(source.sheet)))


def read(source: Source) -> Grid:
    sheet = rows_of_one_region(source)
    time, value = time_column(sheet), chosen_column(source) or _value_column(sheet)
    described = " ".join([value.header, *_descriptions(sheet)])
    g_per_kwh = g_per_kwh_of(value, described, sheet.title)
    if g_per_kwh is None:
        source.assume(f"{value.header!r} names no unit and is taken as g/kWh.")
    if "forecast" in key(value.header):
        source.assume(f"the forecast in {value.header!r} is taken as what happened.")
    kind = kind_of(described)
    if not kind.scope and (scope := kind_of(source.path.name).scope):
        kind = replace(kind, scope=scope)
        source.assume(f"the values are taken as {scope}, as the file's name says.")
    grid = to_grid(source, time, value, format="table", kind=kind, g_per_kwh=g_per_kwh or 1)
    if g_per_kwh is None and 0 < np.nanmax(grid.g_per_kwh.values) < _LEAST_PEAK_G_PER_KWH:
        raise value.error("the values are too small for g/kWh. Name their unit, as in 'intensity (kg/kWh)'.")
    return grid


def _value_columns(sheet: Sheet) -> list[Column]:
    """What was measured is preferred to a forecast of it."""
    found = [sheet.column(n) for n, header in enumerate(sheet.headers) if names_an_intensity(header)]
    measured = [column for column in found if "forecast" not in key(column.header)]
    return measured or found or list(filter(None, [sheet.find("value values")]))


def _value_column(sheet: Sheet) -> Column:
    first, *others = _value_columns(sheet) or [sheet.require("carbon_intensity")]
    if others:
        raise sheet.origin.error(
            f"both {first.header!r} and {others[0].header!r} could be the intensity. {HOW_TO_CHOOSE}"
        )
    return first


def _descriptions(sheet: Sheet) -> list[str]:
    """Some tables give the unit or the kind in a column of its own."""
    found: list[str] = []
    for column in filter(None, map(sheet.find, _DESCRIBING_COLUMNS)):
        labels = column.labels()
        column.refuse(labels.codes > 0, "differs from the rows above. Give a file with only one.")
        found += labels.names
    return found
