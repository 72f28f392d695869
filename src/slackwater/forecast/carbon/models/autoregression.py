"""The Stuttgart thesis' autoregression: a random forest on 400 lags, fed its own predictions."""

from typing import Any

import numpy as np

from slackwater.forecast.carbon.baselines import rough_band
from slackwater.forecast.carbon.fitted import FittedModel
from slackwater.forecast.carbon.hourly import AHEAD_HOURS, REACH_HOURS
from slackwater.forecast.carbon.past import Past, filled, windows
from slackwater.forecast.extras import require
from slackwater.model.arrays import Floats
from slackwater.model.units import WEEK_MS

_LAGS = 400


class Autoregression(FittedModel[Any]):
    refit_ms = 4 * WEEK_MS
    learns_from_hours = 12 * 168

    def __init__(self) -> None:
        require("sklearn", "forest")
        super().__init__()

    def fit(self, hours: Floats, first_hour: int) -> Any:
        from sklearn.ensemble import RandomForestRegressor

        known = ~np.isnan(hours[_LAGS:])
        if known.sum() < 168:
            return None
        rows = windows(filled(hours), _LAGS + 1)[known]
        forest = RandomForestRegressor(n_estimators=10, max_depth=20, random_state=0)
        return [each.tree_ for each in forest.fit(rows[:, :-1], rows[:, -1]).estimators_]

    def apply(self, fit: Any, past: Past) -> Floats:
        values = np.append(filled(past.hours(_LAGS)), np.zeros(REACH_HOURS)).astype(np.float32)
        for ahead in range(REACH_HOURS):  # the forest's own `predict` spends far longer checking its input
            lags = values[None, ahead : ahead + _LAGS]
            values[ahead + _LAGS] = np.mean([tree.predict(lags) for tree in fit])
        return values[_LAGS:] + rough_band(past, AHEAD_HOURS)
