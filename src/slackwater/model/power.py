"""How a processor's power follows its load."""

from dataclasses import dataclass
from enum import IntEnum

MAX_POINTS = 32


class Curve(IntEnum):
    CONSTANT = 0
    LINEAR = 1
    SQRT = 2
    SQUARE = 3
    CUBIC = 4
    EXPONENTIAL = 5  # GreenCloud's: (1 + load - exp(-load / shape)) / 2 of the way from idle to peak
    MEASURED = 6  # straight lines between points
    EXPONENTIAL_DVFS = 7  # the same, of the load cubed
    CALIBRATED = 8  # 2 * load - load ** shape of the way, after Fan, Weber and Barroso


@dataclass(frozen=True)
class PowerModel:
    curve: Curve
    idle_w: float
    peak_w: float
    shape: float = 0.5
    points: tuple[tuple[float, float], ...] = ()  # load from 0 to 1, and watts
