"""Electricity prices in the coming days."""

import numpy as np

from slackwater.model.signal import Signal
from slackwater.model.units import DAY_MS


def forecast_prices(prices: Signal, from_ms: int, to_ms: int) -> Signal | None:
    """The last day over and over, which is exact for a daily tariff. None without a whole day of prices."""
    if not prices.covers(from_ms - DAY_MS, from_ms):
        return None
    day, days = prices.between(from_ms - DAY_MS, from_ms), max(-((from_ms - to_ms) // DAY_MS), 1)
    ends_ms = (DAY_MS * np.arange(1, days + 1)[:, None] + day.edges_ms[1:]).ravel()
    return Signal(np.append(from_ms, ends_ms), np.tile(day.values, days))
