"""Continues hourly load with a forecaster."""

import numpy as np

from slackwater.forecast.carbon import forecaster_named
from slackwater.forecast.load.hours import Load
from slackwater.forecast.load.short import SHORT_MODELS
from slackwater.model.arrays import Floats, Ints
from slackwater.model.signal import Signal
from slackwater.model.units import HOUR_MS

LEAST_HOURS = 48
_SHORT_HOURS = 12 * 168  # with less, a model's namesake in FORECASTERS might only give the mean day


def continued(past: Load, edges_ms: Ints, model: str) -> Load:
    """Jobs, run time and size are each forecast on their own."""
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
