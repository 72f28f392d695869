"""Meta's Prophet: a trend with daily and weekly cycles, fitted each day to the last eight weeks."""

import logging
from typing import Any

import numpy as np

from slackwater.forecast.carbon.fitted import FittedModel
from slackwater.forecast.carbon.hourly import REACH_HOURS
from slackwater.forecast.carbon.past import Past
from slackwater.forecast.extras import require
from slackwater.model.arrays import Floats
from slackwater.model.units import DAY_MS


class Prophet(FittedModel[tuple[int, Floats]]):
    refit_ms = DAY_MS
    learns_from_hours = 8 * 168

    def __init__(self) -> None:
        require("prophet", "prophet")
        super().__init__()

    def fit(self, hours: Floats, first_hour: int) -> tuple[int, Floats] | None:
        """A curve that runs on past the next refit, and the hour at which it starts."""
        for chatty in ("prophet.plot", "cmdstanpy"):
            logging.getLogger(chatty).disabled = True
        import pandas as pd
        import prophet

        if np.count_nonzero(~np.isnan(hours)) < 2 * 168:
            return None
        hour = first_hour + np.arange(len(hours) + 24 + REACH_HOURS)
        times = pd.DataFrame({"ds": pd.to_datetime(hour, unit="h")})
        # Its own band is drawn at random, so take the fit's errors instead.
        model: Any = prophet.Prophet(
            daily_seasonality=True, weekly_seasonality=True, yearly_seasonality=False, uncertainty_samples=0
        )
        curve = model.fit(times[: len(hours)].assign(y=hours), seed=0).predict(times)["yhat"].to_numpy()
        low, high = np.nanquantile(hours - curve[: len(hours)], [0.1, 0.9])
        return first_hour, curve + np.array([[low], [0], [high]])

    def apply(self, fit: tuple[int, Floats], past: Past) -> Floats:
        first_hour, curve = fit
        return curve[:, past.next_hour - first_hour :][:, :REACH_HOURS]
