"""XGBoost: one set of trees for all hours ahead, which learns the three quantiles."""

from typing import Any

import numpy as np

from slackwater.forecast.carbon.fitted import FittedModel
from slackwater.forecast.carbon.hourly import QUANTILES, REACH_HOURS
from slackwater.forecast.carbon.past import Past
from slackwater.forecast.carbon.situations import Situations, examples
from slackwater.forecast.extras import require
from slackwater.model.arrays import Floats, Ints
from slackwater.model.units import WEEK_MS

_SAMPLES, _ROUNDS = 30_000, 60
_SETTINGS = {
    "objective": "reg:quantileerror",
    "quantile_alpha": QUANTILES,
    "learning_rate": 0.12,
    "max_depth": 5,
    "min_child_weight": 100,
    "max_bin": 64,
    "nthread": 1,
}


class Xgboost(FittedModel[tuple[Any, float]]):
    refit_ms = 4 * WEEK_MS
    learns_from_hours = 104 * 168

    def __init__(self) -> None:
        require("xgboost", "xgboost")
        super().__init__()

    def fit(self, hours: Floats, first_hour: int) -> tuple[Any, float] | None:
        import xgboost

        if len(hours) < 8 * 168 or (found := examples(hours, first_hour)) is None:
            return None
        situations, misses = found
        random = np.random.default_rng(0)
        rows = random.integers(len(misses), size=_SAMPLES)
        ahead = (REACH_HOURS * random.random(_SAMPLES) ** 2).astype(np.int64)  # near hours matter most
        table = xgboost.DMatrix(_inputs(situations[rows], ahead), misses[rows, ahead], nthread=1)
        return xgboost.train(_SETTINGS, table, _ROUNDS), situations.scale

    def apply(self, fit: tuple[Any, float], past: Past) -> Floats:
        trees, scale = fit
        now = Situations.after(past, scale)
        inputs = _inputs(now[np.zeros(REACH_HOURS, np.int64)], np.arange(REACH_HOURS))
        return now.intensity(trees.inplace_predict(inputs).T)


def _inputs(situations: Situations, ahead: Ints) -> Floats:
    row, hour, departures = np.arange(len(ahead)), situations.hour + ahead, situations.departures
    usual = situations.day[row, ahead % 24]
    return np.column_stack(
        [
            ahead,
            hour % 24,
            hour % 168,
            usual - situations.day.mean(axis=1),
            usual - situations.day[:, -1],
            situations.week[row, ahead] - usual,
            departures[row, 24 + ahead % 24],
            departures[:, -1],
            departures[:, -1] - departures[:, -2],
            departures[:, -24:].mean(axis=1),
        ]
    )
