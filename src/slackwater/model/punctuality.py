"""Whether a run's saving comes at its jobs' expense."""

from typing import Protocol

_MORE_LATE = 0.01  # the share of jobs that a saving may make late


class Outcome(Protocol):
    @property
    def jobs_completed(self) -> int: ...

    @property
    def jobs_late(self) -> int: ...


def jobs_harmed(run: Outcome, baseline: Outcome) -> int:
    """Those that it leaves undone, and those that it makes late beyond a small allowance."""
    most_late = baseline.jobs_late + int(_MORE_LATE * baseline.jobs_completed)
    return max(baseline.jobs_completed - run.jobs_completed, 0) + max(run.jobs_late - most_late, 0)
