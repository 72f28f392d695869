"""The Stuttgart thesis' three models, cut down to learn from days. Their namesakes need weeks."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view as windows

from slackwater.forecast.extras import require
from slackwater.model.arrays import Floats, Ints

_LAGS = 24


def autoregression(past: Floats, hour: Ints) -> Floats:
    """A random forest on the last day, fed its own predictions."""
    require("sklearn", "forest")
    from sklearn.ensemble import RandomForestRegressor

    rows = windows(past, _LAGS + 1)
    forest = RandomForestRegressor(random_state=0).fit(rows[:, :-1], rows[:, -1])
    values = np.resize(past, len(hour)).astype(np.float32)
    for step in range(len(past), len(hour)):
        values[step] = np.mean([each.tree_.predict(values[None, step - _LAGS : step]) for each in forest])
    return values[len(past) :].astype(float)


def prophet(past: Floats, hour: Ints) -> Floats:
    """A trend and a daily cycle, with a weekly one from two weeks on."""
    require("prophet", "prophet")
    for chatty in ("prophet.plot", "cmdstanpy"):
        logging.getLogger(chatty).disabled = True
    import pandas as pd
    from prophet import Prophet

    times = pd.DataFrame({"ds": pd.to_datetime(hour, unit="h")})
    model: Any = Prophet(
        daily_seasonality=True,
        weekly_seasonality=len(past) >= 2 * 168,
        yearly_seasonality=False,
        uncertainty_samples=0,
    )
    return np.asarray(
        model.fit(times[: len(past)].assign(y=past), seed=0).predict(times[len(past) :])["yhat"]
    )


def xgboost(past: Floats, hour: Ints) -> Floats:
    """Boosted trees on the calendar: the hour of the day, the day of the week and the date."""
    require("xgboost", "xgboost")
    from xgboost import DMatrix, train

    calendar = np.column_stack([hour % 24, hour // 24 % 7, hour // 24])
    settings = {"max_depth": 3, "learning_rate": 0.1, "nthread": 1}
    trees = train(settings, DMatrix(calendar[: len(past)], past, nthread=1), 100)
    return np.asarray(trees.inplace_predict(calendar[len(past) :]), float)


# Each continues hourly values without gaps. `hour` counts those and the ones to come, from 1970.
SHORT_MODELS: Mapping[str, Callable[[Floats, Ints], Floats]] = {
    model.__name__: model for model in (autoregression, prophet, xgboost)
}
