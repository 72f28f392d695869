"""What was known about a grid at one instant."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Protocol

import numpy as np

from slackwater.forecast.mean_day import mean_day
from slackwater.model.signal import Signal
from slackwater.model.units import DAY_MS, HOUR_MS

MAX_HORIZON_MS = 366 * DAY_MS


class Forecaster(Protocol):
    def __call__(self, history: Signal, from_ms: int, to_ms: int) -> Signal | None:
        """Forecast a period from the history before it, or None if that is too short.

        A longer period must not change the values of a shorter one.
        """


# Each signal gets a forecaster of its own. None stands for the true future, which no forecaster is ever shown.
FORECASTERS: Mapping[str, Callable[[], Forecaster | None]] = {
    "default": lambda: mean_day,
    "mean-day": lambda: mean_day,
    "exact": lambda: None,
}


class Outlooks:
    """What was known about one signal at each hour. All runs of a scenario share it."""

    def __init__(self, truth: Signal, forecaster: Forecaster | None) -> None:
        self._truth, self._forecaster = truth, forecaster
        self.exact = forecaster is None

    def at(self, now_ms: int) -> "Outlook":
        return Outlook(self._truth, self._forecaster, now_ms - now_ms % HOUR_MS)


class Outlook:
    """The history and the forecast of one grid, as issued at `issued_ms`."""

    def __init__(self, truth: Signal, forecaster: Forecaster | None, issued_ms: int) -> None:
        self._truth, self._forecaster, self._issued_ms = truth, forecaster, issued_ms
        self._forecast: Signal | None = None
        self._asked_to_ms = issued_ms

    @cached_property
    def history(self) -> Signal:
        """The steps that had ended: the value of one still under way is not known yet."""
        ended = max(int(self._truth.edges_ms.searchsorted(self._issued_ms, "right")) - 1, 0)
        history = Signal(self._truth.edges_ms[: ended + 1], self._truth.values[:ended])
        history.edges_ms.flags.writeable = history.values.flags.writeable = False
        return history

    def forecast(self, to_ms: int) -> Signal | None:
        """It has no gap, and reaches at least `to_ms` if it can. None if there is too little history."""
        to_ms = min(max(to_ms, self._issued_ms + 2 * DAY_MS), self._issued_ms + MAX_HORIZON_MS)
        if to_ms > self._asked_to_ms:
            self._asked_to_ms = to_ms
            if self._forecaster:
                self._forecast = self._forecaster(self.history, self._issued_ms, to_ms)
            else:
                self._forecast = _up_to_first_gap(self._truth.between(self._issued_ms, to_ms))
        return self._forecast


def _up_to_first_gap(signal: Signal) -> Signal | None:
    steps = int(np.isnan(np.append(signal.values, np.nan)).argmax())
    return Signal(signal.edges_ms[: steps + 1], signal.values[:steps]) if steps else None
