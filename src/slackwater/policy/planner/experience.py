"""What finished jobs teach: how far to trust an estimate, and how long a released job may queue."""

import numpy as np

from slackwater.model.arrays import Floats, Ints
from slackwater.model.units import HOUR_MS, UNKNOWN
from slackwater.policy.planner.tables import OUTCOMES
from slackwater.policy.view import Finished, Jobs

_STEPS = np.linspace(0, 1, 65)
_ENOUGH_JOBS = 10
_QUEUED_LONGER = 0.2  # with less, large jobs on a busy cluster could never be held
_SIZE_EDGES_CORE_H = 4.0 ** np.arange(-1, 9)


class Experience:
    def __init__(self, finished: Finished, pools: int) -> None:
        told = finished.estimate_ms != UNKNOWN
        estimate_ms, cores = finished.estimate_ms[told], finished.cores[told]
        self._ratios = _ratios(finished.ran_ms[told] / estimate_ms.clip(min=1), cores * estimate_ms)
        self._ratio_sums = np.append(0, self._ratios.cumsum() * _STEPS[1])

        self._queue_h = np.zeros((pools, len(_SIZE_EDGES_CORE_H) + 1))  # by pool and size
        kind = np.ravel_multi_index((finished.pool[told], _size(cores, estimate_ms)), self._queue_h.shape)
        queued_ms = finished.queued_ms[told][np.lexsort((finished.queued_ms[told], kind))]
        kinds, counts = np.unique(kind, return_counts=True)
        self._queue_h.flat[kinds] = (
            queued_ms[counts.cumsum() - 1 - (counts * _QUEUED_LONGER).astype(int)] / HOUR_MS
        )
        self._queue_h = np.maximum.accumulate(self._queue_h, axis=1)

    def run_h(self, jobs: Jobs) -> Floats:
        """For each job, equally likely times that it has left, given how long it has lasted."""
        estimate_ms = np.where(jobs.estimate_ms == UNKNOWN, HOUR_MS, jobs.estimate_ms) + jobs.ran_ms
        outlived = _STEPS[:-1][self._ratios[:-1].searchsorted(jobs.ran_ms / estimate_ms, "right")][:, None]
        part = (1 - outlived) / OUTCOMES
        sums = np.interp(outlived + part * np.arange(OUTCOMES + 1), _STEPS, self._ratio_sums)
        left_ms = np.diff(sums) / part * estimate_ms[:, None] - jobs.ran_ms[:, None]
        return np.asarray(np.where(left_ms > 0, left_ms, jobs.ran_ms[:, None] / 4) / HOUR_MS)

    def queue_h(self, jobs: Jobs) -> Floats:
        """By job and site: the time in the queue that few jobs of its size, or smaller, have exceeded."""
        return self._queue_h[jobs.pool, _size(jobs.cores, jobs.estimate_ms)[:, None]]


def _ratios(ratios: Floats, weights: Floats) -> Floats:
    """Of real to estimated run time: rising, and equally likely for a core-hour."""
    if len(ratios) < _ENOUGH_JOBS:
        return np.ones(len(_STEPS) - 1)
    order = ratios.argsort()
    share = weights[order] / weights.sum()
    sums = np.interp(_STEPS, np.append(0, share.cumsum()), np.append(0, (share * ratios[order]).cumsum()))
    return np.maximum.accumulate(np.diff(sums) / _STEPS[1]).round(9)


def _size(cores: Floats, estimate_ms: Ints) -> Ints:
    return _SIZE_EDGES_CORE_H.searchsorted(cores * estimate_ms / HOUR_MS)
