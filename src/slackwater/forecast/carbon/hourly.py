"""Models predict 96 hourly means. This carries those to any step and horizon."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from slackwater.forecast.carbon.past import Past
from slackwater.forecast.carbon.protocol import Model
from slackwater.model.arrays import Floats

REACH_HOURS = 96
AHEAD_HOURS = np.arange(1.0, REACH_HOURS + 1)
QUANTILES = [0.1, 0.5, 0.9]
_SETTLE_HOURS = 72  # past the reach, a departure from the mean day falls by a factor of e in this time


class HourlyModel(Model):
    @abstractmethod
    def predict(self, pasts: Sequence[Past]) -> Floats:
        """An array by past, quantile and hour ahead."""

    def continued(self, pasts: Sequence[Past], hours: int) -> list[Floats]:
        return [_stretched(band, past, hours) for band, past in zip(self.predict(pasts), pasts, strict=True)]


def _stretched(band: Floats, past: Past, hours: int) -> Floats:
    """The mean day gives the shape within each hour, and what the forecast settles to beyond its reach."""
    if hours <= REACH_HOURS and past.per_hour == 1:
        return band[:, :hours]
    day = past.day.reshape(24, past.per_hour)
    hourly_day = day.mean(axis=1)
    if hours > REACH_HOURS:
        beyond = np.arange(hours - REACH_HOURS)
        last_day = band[:, -24:][:, beyond % 24]
        settled = (hourly_day[beyond % 24] - last_day[1]) * (1 - np.exp(-(beyond + 1) / _SETTLE_HOURS))
        band = np.hstack([band, last_day + settled])
    within_hours = (day - hourly_day[:, None])[np.arange(hours) % 24]
    return np.asarray(band[:, :hours, None] + within_hours).reshape(3, -1)
