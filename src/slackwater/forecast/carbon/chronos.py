"""Amazon's pretrained Chronos models, used as they are."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from slackwater.forecast.carbon.hourly import QUANTILES, REACH_HOURS, HourlyModel
from slackwater.forecast.carbon.past import Past
from slackwater.forecast.extras import require
from slackwater.model.arrays import Floats
from slackwater.model.errors import InputError
from slackwater.model.units import HOUR_MS

_CONTEXT_HOURS = 1024


class Chronos(HourlyModel):
    every_ms = 3 * HOUR_MS
    batch = 8

    def __init__(self, source: str) -> None:
        """`source` is a name on Hugging Face, or a folder."""
        require("chronos", "chronos")
        self._source = source

    def predict(self, pasts: Sequence[Past]) -> Floats:
        import torch

        contexts = [torch.tensor(past.hours(_CONTEXT_HOURS), dtype=torch.float32) for past in pasts]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "We recommend keeping prediction length")  # Bolt's, past 64
            quantiles, _ = _pipeline(self._source).predict_quantiles(
                contexts, prediction_length=REACH_HOURS, quantile_levels=QUANTILES
            )
        return np.array([each.reshape(REACH_HOURS, -1).T.numpy() for each in quantiles], float)


@cache
def _pipeline(source: str) -> Any:
    from chronos import BaseChronosPipeline

    try:
        return BaseChronosPipeline.from_pretrained(source)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot load the Chronos model {source!r}: {str(error).splitlines()[0]} "
            "Offline, name a folder that holds it: chronos:FOLDER."
        ) from error
