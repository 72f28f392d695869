"""What schedulers are told about run times, and how long each job may therefore be held."""

import numpy as np

from slackwater.cluster.state import Cluster, JobState
from slackwater.forecast import RunTimeLearner
from slackwater.model.units import UNKNOWN
from slackwater.model.workload import Workload


class Estimates:
    def __init__(self, workload: Workload) -> None:
        log, self._workload = workload.log, workload
        told_ms = {"exact": log.duration_ms, "requested": log.requested_ms, "learned": None}[
            workload.runtimes
        ]
        self._told_ms = np.full(len(log), UNKNOWN) if told_ms is None else told_ms
        self._user = log.user.codes if log.user else np.full(len(log), UNKNOWN)
        users = len(log.user.names) if log.user else 0
        self.are_learned = bool((self._told_ms == UNKNOWN).any())
        self._learner = RunTimeLearner(users)
        self._learned_from = 0

    def learn(self, c: Cluster) -> None:
        """Take in the jobs that have completed since the last time."""
        ended = c.ended[self._learned_from : c.globals["ended"][0]]
        self._learned_from += len(ended)
        completed = ended[c.jobs["state"][ended] == JobState.COMPLETED.value]
        self._learner.learn(self._user[completed], self._workload.log.duration_ms[completed])

    def admit(self, c: Cluster, rows: slice) -> None:
        """Give arriving jobs their estimate, and the instant at which their slack runs out."""
        workload, estimate_ms = self._workload, self._told_ms[rows]
        if self.are_learned:
            estimate_ms = np.where(
                estimate_ms == UNKNOWN, self._learner.estimate_ms(self._user[rows]), estimate_ms
            )
        submitted_ms, slack_ms = workload.log.submitted_ms[rows], workload.slack_ms[rows]
        fits = c.fits[rows]
        at_home = fits[np.arange(len(fits)), workload.home[rows]]
        if workload.log.deadline_ms is not None and (by_deadline := slack_ms == UNKNOWN).any():
            run_ms = np.ceil(estimate_ms / at_home["slowest_speed"])
            run_ms += (run_ms - 1) // (workload.checkpoint_every_ms or np.inf) * workload.checkpoint_ms
            spare_ms = workload.log.deadline_ms[rows] - submitted_ms - run_ms
            slack_ms = np.where(by_deadline, spare_ms * (estimate_ms != UNKNOWN), slack_ms).astype(np.int64)
        # Holding a job that can never run would only lengthen the period.
        can_run = (at_home["units"] > 0) | (workload.movable[rows] & fits["units"].any(axis=1))
        c.jobs["estimate_ms"][rows] = estimate_ms
        c.jobs["latest_ms"][rows] = submitted_ms + slack_ms * (workload.flexible[rows] & can_run)
