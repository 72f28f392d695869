"""The CSV that Electricity Maps exports: from its portal, with the older or newer header, or in bulk."""

from slackwater.formats.grid_rows import to_grid
from slackwater.formats.regions import chosen_column, rows_of_one_region
from slackwater.formats.source import Source
from slackwater.model.signal import Grid, IntensityKind

_PORTAL = ("datetime_utc", "carbon_intensity_gco2eq_kwh_life_cycle carbon_intensity_gco2eq_kwh_lca")
_BULK = ("datetime", "carbon_intensity_avg", "zone_name")
_KINDS = {
    _PORTAL: IntensityKind("average", "life-cycle", "CO2e"),
    _BULK: IntensityKind("average", gas="CO2e"),
}


def recognises(source: Source) -> bool:
    return bool(_layout(source)) and not chosen_column(source)


def read(source: Source) -> Grid:
    layout = _layout(source)
    time, value = map(rows_of_one_region(source).require, layout[:2])
    return to_grid(source, time, value, format="electricity-maps", kind=_KINDS[layout])


def _layout(source: Source) -> tuple[str, ...]:
    return next((headers for headers in _KINDS if all(map(source.sheet.find, headers))), ())
