"""Forecasters of carbon intensity, by name."""

from collections.abc import Callable, Mapping

from slackwater.forecast.carbon import baselines
from slackwater.forecast.carbon.boosted import Boosted
from slackwater.forecast.carbon.chronos import Chronos
from slackwater.forecast.carbon.forest import Forest
from slackwater.forecast.carbon.hourly import Ensemble
from slackwater.forecast.carbon.prophet import Prophet
from slackwater.forecast.carbon.protocol import Forecaster
from slackwater.forecast.carbon.ridge import Ridge
from slackwater.model.errors import InputError, unknown

__all__ = ["FORECASTERS", "Forecaster", "forecaster_named"]

# Each signal gets a forecaster of its own. None stands for the true future, which no model is ever shown.
FORECASTERS: Mapping[str, Callable[[], Forecaster | None]] = {
    "default": Ridge,
    "persistence": lambda: baselines.Baseline(baselines.persistence),
    "yesterday": lambda: baselines.Baseline(baselines.yesterday),
    "mean-day": lambda: baselines.Baseline(baselines.mean_day),
    "autoregression": Forest,
    "prophet": Prophet,
    "xgboost": Boosted,
    "chronos-2": lambda: Chronos("amazon/chronos-2"),
    "chronos-bolt": lambda: Chronos("amazon/chronos-bolt-small"),
    "ensemble": lambda: Ensemble(Ridge(), Chronos("amazon/chronos-2")),
    "exact": lambda: None,
}


def forecaster_named(name: str) -> Forecaster:
    """One of `FORECASTERS`, or `chronos:` and a name on Hugging Face or a folder."""
    family, _, source = name.partition(":")
    if family == "chronos" and source:
        return Chronos(source)
    if name not in FORECASTERS:
        raise InputError(unknown("model", name, [known for known in FORECASTERS if known != "exact"]))
    if (forecaster := FORECASTERS[name]()) is None:
        raise InputError(f"{name!r} is the true future, which only a replay knows. Use a model: default.")
    return forecaster
