"""Run times, learned from jobs that have finished."""

import numpy as np

from slackwater.model.arrays import Floats, Ints
from slackwater.model.kernel import kernel
from slackwater.model.units import UNKNOWN

# How many finished jobs it takes to trust a mean, and about how many recent ones the mean follows.
_USER_NEEDS, _USER_REMEMBERS = 2, 3
_CLUSTER_NEEDS, _CLUSTER_REMEMBERS = 5, 1000


class RunTimeLearner:
    """Expects a job to run as long as its user's recent jobs, or else the cluster's."""

    def __init__(self, users: int) -> None:
        # The last row is the whole cluster, where a user of UNKNOWN also lands.
        self._mean_ms = np.zeros(users + 1)
        self._seen = np.zeros(users + 1, np.int64)

    def learn(self, user: Ints, duration_ms: Ints) -> None:
        """Take in finished jobs, in the order in which they finished."""
        _update_means(self._mean_ms, self._seen, user, duration_ms)

    def estimate_ms(self, user: Ints) -> Ints:
        """UNKNOWN while too few jobs have finished."""
        cluster_ms = self._mean_ms[-1] if self._seen[-1] >= _CLUSTER_NEEDS else UNKNOWN
        known_user = (user != UNKNOWN) & (self._seen[user] >= _USER_NEEDS)
        return np.where(known_user, self._mean_ms[user], cluster_ms).round().astype(np.int64)


@kernel
def _update_means(mean_ms: Floats, seen: Ints, user: Ints, duration_ms: Ints) -> None:
    for job in range(len(user)):
        seen[-1] += 1
        mean_ms[-1] += (duration_ms[job] - mean_ms[-1]) / min(seen[-1], _CLUSTER_REMEMBERS)
        row = user[job]
        if row != UNKNOWN:
            seen[row] += 1
            mean_ms[row] += (duration_ms[job] - mean_ms[row]) / min(seen[row], _USER_REMEMBERS)
