"""The mean day of the last week, plus the present departure from it, which fades."""

import numpy as np

from slackwater.model.signal import Signal
from slackwater.model.units import DAY_MS, HOUR_MS, MINUTE_MS

_DAYS = 7
_FADE_MS = 18 * HOUR_MS  # the departure falls by a factor of e in this time
_STEPS_MS = np.array([5, 10, 15, 30, 60]) * MINUTE_MS


def mean_day(history: Signal, from_ms: int, to_ms: int) -> Signal | None:
    """None unless the last week holds a value for every time of day."""
    week = history.between(from_ms - _DAYS * DAY_MS, from_ms)
    if not week.values.size:
        return None
    mean_step_ms = (week.to_ms - week.from_ms) / week.values.size
    step_ms = int(_STEPS_MS[np.abs(_STEPS_MS - mean_step_ms).argmin()])

    past = week.resampled(np.arange(from_ms - _DAYS * DAY_MS, from_ms + 1, step_ms)).values
    known = ~np.isnan(past)
    days_known = known.reshape(_DAYS, -1).sum(axis=0)
    if not days_known.all():
        return None
    day = np.where(known, past, 0.0).reshape(_DAYS, -1).sum(axis=0) / days_known

    latest = np.flatnonzero(known)[-1]
    departure = past[latest] - day[latest % len(day)]
    edges_ms = np.arange(from_ms, to_ms + step_ms, step_ms)
    steps = np.arange(len(edges_ms) - 1)
    since_latest_ms = (steps + len(past) - latest) * step_ms
    values = day[steps % len(day)] + departure * np.exp(-since_latest_ms / _FADE_MS)
    return Signal(edges_ms, values.clip(min=0.0))
