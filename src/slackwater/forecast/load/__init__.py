"""The load that is about to arrive, from the jobs so far."""

import numpy as np

from slackwater.forecast.carbon import forecaster_named
from slackwater.forecast.load.hours import Load, hourly_load, load_known_at
from slackwater.forecast.load.short import SHORT_MODELS
from slackwater.model.arrays import Floats, Ints
from slackwater.model.errors import InputError
from slackwater.model.jobs import JobLog
from slackwater.model.signal import Signal
from slackwater.model.units import HOUR_MS

__all__ = ["Load", "forecast_load", "hourly_load"]

MAX_HOURS = 366 * 24
_LEAST_HOURS = 48
_SHORT_HOURS = 12 * 168  # with less, a model's namesake in FORECASTERS might only give the mean day


def forecast_load(log: JobLog, at_ms: int, hours: int = 24, model: str = "default") -> Load:
    """From the start of the hour that holds `at_ms`, using only what was known then."""
    if not 1 <= hours <= MAX_HOURS:
        raise InputError(f"load can be forecast for 1 to {MAX_HOURS:,} hours, not {hours:,}.")
    past = load_known_at(log, at_ms - at_ms % HOUR_MS)
    if len(past.jobs) < _LEAST_HOURS or not past.jobs[-168:].any():
        raise InputError(
            f"{log.source}: a forecast of load needs {_LEAST_HOURS} hours of the log before it, "
            "with a job in the last week. Choose a time within the log."
        )
    edges_ms = past.edges_ms[-1] + HOUR_MS * np.arange(hours + 1)
    parts = (past.jobs, past.duration_ms, past.cores)
    return Load(edges_ms, *(_continued(past.edges_ms, part, edges_ms, model) for part in parts))


def _continued(past_ms: Ints, values: Floats, edges_ms: Ints, model: str) -> Floats:
    """Hours without jobs take the mean run time and size of the others."""
    values = np.where(np.isnan(values), np.nanmean(values), values)
    if model in SHORT_MODELS and len(values) < _SHORT_HOURS:
        return SHORT_MODELS[model](values, np.append(past_ms[:-1], edges_ms[:-1]) // HOUR_MS).clip(min=0)
    forecast = forecaster_named(model)(Signal(past_ms, values), int(edges_ms[0]), int(edges_ms[-1]))
    assert forecast is not None, "two whole days are enough for any forecaster"
    return forecast.at(edges_ms[:-1])
