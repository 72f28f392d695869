"""The energy of moving jobs, at one end."""

from dataclasses import dataclass

import numpy as np

from slackwater.model.arrays import Floats, Ints
from slackwater.model.signal import Signal
from slackwater.model.units import WATT_MS_PER_KWH


@dataclass(frozen=True, eq=False)
class Transfers:
    """One that takes no time has no power: its energy adds nothing to the peak, and is from the grid."""

    from_ms: Ints
    to_ms: Ints
    kwh: Floats

    def power_w(self) -> Signal:
        lasting = self.to_ms > self.from_ms
        return Signal.stack(self.from_ms, self.to_ms, lasting * self.kwh * WATT_MS_PER_KWH / self._length_ms)

    def each(self, supply: Signal, grid: Signal) -> Floats:
        """Each one's grams, given the intensity of the site's whole supply and of the grid alone."""
        mean = supply.integral(self.from_ms, self.to_ms) / self._length_ms
        return self.kwh * np.where(self.to_ms > self.from_ms, mean, grid.at(self.from_ms, outside=0.0))

    def in_no_time(self, per_kwh: Signal) -> float:
        """The grams, or the money, of those that `power_w` leaves out."""
        instant = self.to_ms == self.from_ms
        return float(self.kwh[instant] @ per_kwh.at(self.from_ms[instant], outside=0.0))

    @property
    def _length_ms(self) -> Ints:
        return (self.to_ms - self.from_ms).clip(min=1)
