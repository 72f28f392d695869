"""Random amounts, for failures."""

import math
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from slackwater.model.arrays import Floats

Family = Literal["constant", "exponential", "gamma", "log-normal", "normal", "pareto", "uniform", "weibull"]


@dataclass(frozen=True)
class Distribution:
    """`scale` times a standard draw, plus `offset`. `shape` is k, Pareto's index or log-normal sigma."""

    family: Family
    scale: float
    shape: float = 1.0
    offset: float = 0.0

    @classmethod
    def with_mean(cls, family: Family, mean: float, shape: float) -> "Distribution":
        """For a normal or a uniform one, `shape` is the deviation or half-width over the mean."""
        if family == "normal":
            return cls(family, shape * mean, offset=mean)
        if family == "uniform":
            return cls(family, 2 * shape * mean, offset=(1 - shape) * mean)
        standard_means = {
            "gamma": shape,
            "log-normal": math.exp(shape**2 / 2),
            "pareto": shape / (shape - 1) if shape > 1 else math.inf,
            "weibull": math.gamma(1 + 1 / shape),
        }
        return cls(family, mean / standard_means.get(family, 1.0), shape)

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        return self.offset + self.scale * self._standard(random, count)

    def _standard(self, random: np.random.Generator, count: int) -> Floats:
        match self.family:
            case "constant":
                return np.ones(count)
            case "exponential":
                return random.standard_exponential(count)
            case "gamma":
                return random.standard_gamma(self.shape, count)
            case "log-normal":
                return random.lognormal(0, self.shape, count)
            case "normal":
                return random.standard_normal(count)
            case "pareto":
                return 1 + random.pareto(self.shape, count)
            case "uniform":
                return random.random(count)
            case "weibull":
                return random.weibull(self.shape, count)


def from_parameters(family: str, parameters: tuple[float, ...], unit: float) -> Distribution:
    """From the parameters that textbooks give, such as shape and scale, or mean and deviation."""
    first, last = parameters[0], parameters[-1]
    scale, shape, offset = {
        "gamma": (last, first, 0),
        "weibull": (last, first, 0),
        "normal": (last, 1, first),
        "uniform": (last - first, 1, first),
    }.get(family, (first, last, 0))
    if family == "log-normal":
        scale = math.exp(scale)
    return Distribution(cast(Family, family), scale * unit, shape, offset * unit)
