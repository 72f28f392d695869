"""The CSV that the Electricity Maps portal exports, with its older or newer header."""

from slackwater.formats.grid_rows import to_grid
from slackwater.formats.source import Source
from slackwater.model.signal import Grid, IntensityKind

_TIME = "datetime_utc"
_LIFE_CYCLE = "carbon_intensity_gco2eq_kwh_life_cycle carbon_intensity_gco2eq_kwh_lca"


def recognises(source: Source) -> bool:
    return all(map(source.sheet.find, (_TIME, _LIFE_CYCLE)))


def read(source: Source) -> Grid:
    time, value = map(source.sheet.require, (_TIME, _LIFE_CYCLE))
    kind = IntensityKind("average", "life-cycle", "CO2e")
    return to_grid(source, time, value, format="electricity-maps", kind=kind)
