"""When one job should start."""

from dataclasses import dataclass

import numpy as np

from slackwater.model.signal import Signal
from slackwater.model.units import HOUR_MS, format_duration

# A wait must pay for itself.
_LEAST_SAVING_PCT = 1.0
_PCT_PER_HOUR_WAITED = 0.05


@dataclass(frozen=True)
class Start:
    start_ms: int
    expected_saving_pct: float  # against starting now
    reason: str


def best_start(forecast: Signal | None, now_ms: int, duration_ms: int, slack_ms: int) -> Start:
    """There is always an answer. In doubt, it is now."""
    if not slack_ms:
        return Start(now_ms, 0.0, "The job has no slack.")
    if forecast is None or not forecast.covers(now_ms, now_ms + 1):
        return Start(now_ms, 0.0, "There is no forecast for this moment. A model needs a day of history.")
    edges_ms = forecast.edges_ms
    known_ms = int(edges_ms[(np.isnan(np.append(forecast.values, np.nan)) & (edges_ms > now_ms)).argmax()])
    latest_ms = min(now_ms + slack_ms, known_ms - duration_ms)
    if latest_ms <= now_ms:
        reach = format_duration(known_ms - now_ms)
        return Start(now_ms, 0.0, f"The forecast reaches only {reach}, which a later run would outlast.")

    # A run's mean changes linearly until either of its ends meets an edge, so only those starts count.
    starts_ms = np.unique(np.concatenate([edges_ms, edges_ms - duration_ms]).clip(now_ms, latest_ms))
    means = forecast.integral(starts_ms, starts_ms + duration_ms) / duration_ms
    savings_pct = 100 * (1 - means / means[0]) if means[0] > 0 else np.zeros(len(means))
    worth_pct = savings_pct - _PCT_PER_HOUR_WAITED * (starts_ms - now_ms) / HOUR_MS
    best, within = int(worth_pct.argmax()), format_duration(latest_ms - now_ms)
    if worth_pct[best] >= _LEAST_SAVING_PCT:
        wait, then = format_duration(starts_ms[best] - now_ms), f"{means[best]:.0f} g/kWh"
        reason = f"Waiting {wait} gives a forecast of {then} over the run, instead of {means[0]:.0f}."
        return Start(int(starts_ms[best]), float(savings_pct[best]), reason)
    if (most_pct := savings_pct.max()) < 0.01:
        return Start(now_ms, 0.0, f"No start in the next {within} is forecast to be cleaner.")
    reason = f"The best start in the next {within} would save {most_pct:.2g}%, which is not worth the wait."
    return Start(now_ms, 0.0, reason)
