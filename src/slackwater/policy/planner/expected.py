"""The jobs still to come, taken to be like those of the last week at the same time of day."""

from dataclasses import replace

import numpy as np

from slackwater.model.arrays import Floats
from slackwater.model.units import DAY_MS, HOUR_MS, UNKNOWN, WEEK_MS
from slackwater.policy.view import Jobs

_MOST_DAYS = 8
_SAMPLED = 100
_FLEXIBLE_WEIGHT = 0.85  # a job that is here comes before one that may never come


class Expected:
    """A small sample stands for them. A job is picked by its work, and weighted to make up for the rest."""

    def __init__(self) -> None:
        self._seen: list[Jobs] = []
        self._first_ms: int | None = None
        self._sample: tuple[Jobs, Floats] | None = None

    def note(self, arrived: Jobs) -> None:
        if len(arrived):
            self._seen.append(arrived)
            self._first_ms = self._first_ms or int(arrived.submitted_ms[0])

    def sample(self, now_ms: int) -> None:
        if self._first_ms is None:
            return
        seen = Jobs.joined(self._seen)
        seen = seen[(seen.submitted_ms > now_ms - WEEK_MS) & (seen.estimate_ms != UNKNOWN)]
        self._seen, self._sample = [seen], None
        if len(seen):
            work = seen.cores * np.minimum(seen.estimate_ms, DAY_MS)
            order = np.lexsort((seen.submitted_ms % DAY_MS, seen.flexible))
            each = work.sum() / _SAMPLED
            picks = np.diff((work[order].cumsum() / each + 0.5).astype(int), prepend=0)
            picked = order[picks > 0]
            days = np.clip((now_ms - self._first_ms) / DAY_MS, 1, 7)
            self._sample = seen[picked], picks[picks > 0] * each / work[picked] / days

    def after(self, now_ms: int, next_round_ms: int) -> tuple[Jobs, Floats] | None:
        """Jobs with their weights, for a day beyond the longest slack.

        Flexible ones that come before the next round are left out: they are booked when they really do.
        """
        if self._sample is None:
            return None
        jobs, weights = self._sample
        slack_ms = jobs.latest_ms - jobs.ready_ms
        days = min(int(slack_ms.max() + 2 * DAY_MS - HOUR_MS) // DAY_MS, _MOST_DAYS)
        day, row = np.divmod(np.arange(days * len(jobs)), len(jobs))
        at_ms = now_ms + (jobs.submitted_ms[row] - now_ms) % DAY_MS + day * DAY_MS
        kept = (at_ms >= next_round_ms) | ~jobs.flexible[row]
        row, at_ms = row[kept], at_ms[kept]
        weights = weights[row] * np.where(jobs.flexible[row], _FLEXIBLE_WEIGHT, 1)
        return replace(jobs[row], ready_ms=at_ms, latest_ms=at_ms + slack_ms[row]), weights
