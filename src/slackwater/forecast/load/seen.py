"""The load to come, from no more than the arrivals that a scheduler has seen."""

import numpy as np

from slackwater.forecast.load.hours import load_of
from slackwater.forecast.load.models import LEAST_HOURS, continued
from slackwater.model.arrays import Floats, Ints
from slackwater.model.signal import Signal
from slackwater.model.units import HOUR_MS, WEEK_MS


class LoadSeen:
    """Keeps the last week of arrivals, with the run times that were expected of them."""

    def __init__(self, since_ms: int) -> None:
        self._since_ms = since_ms
        self._arrivals = [np.empty((3, 0))]

    def add(self, submitted_ms: Ints, cores: Floats, duration_ms: Ints) -> None:
        self._arrivals.append(np.array([submitted_ms, cores, duration_ms], float))

    def busy_cores(self, now_ms: int, hours: int) -> Signal:
        """From the start of this hour: the week's mean day, or for the first two days the mean so far."""
        hour_ms = now_ms - now_ms % HOUR_MS
        from_ms = max(self._since_ms, hour_ms - WEEK_MS)
        seen = np.hstack(self._arrivals)
        self._arrivals = [seen := seen[:, seen[0] >= from_ms]]
        past = load_of(seen[0].astype(np.int64), seen[1], seen[2], from_ms, hour_ms)
        edges_ms = hour_ms + HOUR_MS * np.arange(hours + 1)
        if len(past.jobs) >= LEAST_HOURS and past.jobs.any():
            ahead = continued(past, edges_ms, "mean-day")
            return Signal(edges_ms, ahead.utilisation(1))
        return Signal(edges_ms, np.full(hours, past.utilisation(1).sum() / max(len(past.jobs), 1)))
