"""A log as hourly load: how many jobs arrive, how long they run and how large they are."""

from dataclasses import dataclass

import numpy as np

from slackwater.model.arrays import Floats, Ints
from slackwater.model.jobs import JobLog
from slackwater.model.units import HOUR_MS


@dataclass(frozen=True, eq=False)
class Load:
    """A value for each hour between `edges_ms`. An hour without jobs has no run time or size: NaN."""

    edges_ms: Ints
    jobs: Floats
    duration_ms: Floats  # the mean, weighted by cores, so that the three multiply to the hour's work
    cores: Floats  # per job

    def utilisation(self, cluster_cores: float, static_cores: float = 0.0) -> Floats:
        """The Stuttgart thesis' equation 4.3. A job's work counts in the hour of its submission."""
        busy_cores = np.nan_to_num(self.jobs * self.duration_ms * self.cores) / HOUR_MS
        return (busy_cores + static_cores) / cluster_cores


def hourly_load(log: JobLog, from_ms: int, to_ms: int) -> Load:
    """What really arrived, in the whole hours of a period."""
    return load_of(log.submitted_ms, log.cores, log.duration_ms.astype(float), from_ms, to_ms)


def load_known_at(log: JobLog, now_ms: int) -> Load:
    """The whole hours so far. A job that has not finished is taken to last as those that outran it did."""
    started_ms = log.submitted_ms if log.started_ms is None else np.maximum(log.started_ms, log.submitted_ms)
    elapsed_ms = np.minimum(now_ms - started_ms, log.duration_ms).astype(float)
    finished = elapsed_ms == log.duration_ms
    known_ms, running_ms = np.sort(elapsed_ms[finished]), elapsed_ms[~finished].clip(min=0)
    outrun = known_ms.searchsorted(running_ms, "right")
    longer_ms, longer = np.append(known_ms[::-1].cumsum()[::-1], 0)[outrun], len(known_ms) - outrun
    elapsed_ms[~finished] = np.where(longer, longer_ms / longer.clip(min=1), running_ms)
    return load_of(log.submitted_ms, log.cores, elapsed_ms, min(int(log.submitted_ms[0]), now_ms), now_ms)


def load_of(submitted_ms: Ints, cores: Floats, duration_ms: Floats, from_ms: int, to_ms: int) -> Load:
    """Of jobs in the order of their submission."""
    edges_ms = np.arange(from_ms // HOUR_MS, to_ms // HOUR_MS + 1) * HOUR_MS
    rows = slice(*submitted_ms.searchsorted(edges_ms[[0, -1]]))
    hour = (submitted_ms[rows] - edges_ms[0]) // HOUR_MS
    jobs, all_cores, work = (
        np.bincount(hour, weights, len(edges_ms) - 1).astype(float)
        for weights in (None, cores[rows], cores[rows] * duration_ms[rows])
    )
    with np.errstate(invalid="ignore"):
        return Load(edges_ms, jobs, work / all_cores, all_cores / jobs)
