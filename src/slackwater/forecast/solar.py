"""The output of a site's panels, and the intensity of a supply that they are part of."""

import numpy as np

from slackwater.model.signal import Forecast, Signal
from slackwater.model.units import DAY_MS, HOUR_MS

_DAYS = 14
_RECENT_HOURS = 3  # of daylight, that tell how clear the sky is now
_FADE_MS = 12 * HOUR_MS


def forecast_solar(history: Signal, from_ms: int, to_ms: int) -> Forecast | None:
    """The median day of the last two weeks, scaled by how the latest daylight compared with it.

    None unless those weeks hold a value for every hour of the day.
    """
    past_ms = np.arange(from_ms - _DAYS * DAY_MS, from_ms + 1, HOUR_MS)
    known = history.between(int(past_ms[0]), from_ms)
    days = (
        known.resampled(past_ms).values.reshape(_DAYS, 24) if known.values.size else np.full((1, 24), np.nan)
    )
    if np.isnan(days).all(axis=0).any():
        return None
    ranked, counts = np.sort(days, axis=0), (~np.isnan(days)).sum(axis=0)
    low, usual, high, most = (
        ranked[(share * (counts - 1)).round().astype(int), np.arange(24)] for share in (0.1, 0.5, 0.9, 1)
    )

    expected = np.tile(usual, _DAYS)
    daylight = np.flatnonzero((expected > 0.1 * usual.max()) & ~np.isnan(days.ravel()))[-_RECENT_HOURS:]
    edges_ms = np.arange(from_ms, to_ms + HOUR_MS, HOUR_MS)
    hour, scale = np.arange(len(edges_ms) - 1) % 24, np.ones(len(edges_ms) - 1)
    if daylight.size:
        clearness = days.ravel()[daylight].sum() / expected[daylight].sum()
        scale += (clearness - 1) * np.exp((past_ms[daylight[-1]] - edges_ms[:-1]) / _FADE_MS)
    median = np.minimum(usual[hour] * scale, most[hour])
    return Forecast(edges_ms, median, np.minimum(low[hour], median), np.maximum(high[hour], median))


def adjusted_intensity(grid: Signal, solar_w: Signal, demand_w: float) -> Signal:
    """The grid's intensity, weighted by the share of the demand that the panels leave to it."""
    edges_ms = np.union1d(grid.edges_ms, solar_w.edges_ms.clip(grid.from_ms, grid.to_ms))
    from_panels = np.nan_to_num(solar_w.at(edges_ms[:-1])) / demand_w
    return Signal(edges_ms, grid.at(edges_ms[:-1]) * (1 - from_panels).clip(0, 1))
