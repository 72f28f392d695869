"""Steps shared by the policies that hold jobs where they are: which can wait, and what they are told."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from slackwater.model.arrays import Floats, Ints
from slackwater.model.signal import Signal
from slackwater.model.units import UNKNOWN
from slackwater.policy.protocol import Decision, Hold, Release
from slackwater.policy.view import Jobs, SiteView, View

NO_FORECAST = "there is no forecast, for want of grid data."


def may_wait(jobs: Jobs, needs_run_time: bool = False) -> Generator[Decision, None, Jobs]:
    """Release the arrivals that cannot wait, and return the others."""
    unknown = jobs.flexible & (jobs.estimate_ms == UNKNOWN) & needs_run_time
    can_wait = (jobs.latest_ms > jobs.ready_ms) & jobs.allowed[np.arange(len(jobs)), jobs.site] & ~unknown
    if can_wait.all():
        return jobs
    yield Release(jobs.index[~jobs.flexible], "Released on arrival: it is critical.")
    yield Release(
        jobs.index[unknown], "Released on arrival: too few jobs have finished to guess its run time."
    )
    yield Release(
        jobs.index[jobs.flexible & ~can_wait & ~unknown], "Released on arrival: waiting cannot help it."
    )
    return jobs[can_wait]


def by_site(view: View, jobs: Jobs) -> Iterator[tuple[SiteView, Jobs]]:
    for number, site in enumerate(view.sites):
        if (here := jobs.site == number).any():
            yield site, jobs if here.all() else jobs[here]


@dataclass(frozen=True)
class Runs:
    """Jobs of one site, with a forecast that covers each if it starts by `latest_ms`."""

    jobs: Jobs
    run_ms: Ints
    latest_ms: Ints
    forecast: Signal

    @classmethod
    def of(cls, site: SiteView, jobs: Jobs, run_ms: Ints | None = None) -> "Runs | None":
        """Those that the forecast covers. None if there is no forecast."""
        if run_ms is None:
            run_ms = np.ceil(jobs.estimate_ms / site.speed).astype(np.int64)
        forecast = site.forecast(int((jobs.latest_ms + run_ms).max()))
        if forecast is None:
            return None
        if not (covered := jobs.ready_ms + run_ms <= forecast.to_ms).all():
            jobs, run_ms = jobs[covered], run_ms[covered]
        return cls(jobs, run_ms, np.minimum(jobs.latest_ms, forecast.to_ms - run_ms), forecast)

    def intensity(self, start_ms: Ints) -> Floats:
        """The mean over each run."""
        return self.forecast.integral(start_ms, start_ms + self.run_ms) / self.run_ms

    def hold(self, start_ms: Ints, min_gain: float, span: str = "over its run") -> Iterator[Decision]:
        """Hold each job until its start, unless that gains too little."""
        then, now = self.intensity(start_ms), self.intensity(self.jobs.ready_ms)
        later = start_ms > self.jobs.ready_ms
        waits = later & (now - then >= min_gain * now)
        yield Release(
            self.jobs.index[~later], "Released on arrival: no later start is forecast to be cleaner."
        )
        yield Release(
            self.jobs.index[later & ~waits],
            f"Released on arrival: waiting would save less than {100 * min_gain:g}%.",
        )
        yield Hold(
            self.jobs.index[waits],
            f"Held until {{start_at}}, for a forecast of {{then:.0f}} g/kWh {span} instead of {{now:.0f}}.",
            until_ms=start_ms[waits],
            figures={"start_at": start_ms[waits], "then": then[waits], "now": now[waits]},
        )


def foreseen(
    site: SiteView, jobs: Jobs, run_ms: Ints | None = None, lead: str = "Released on arrival"
) -> Generator[Decision, None, Runs | None]:
    """Release the jobs whose runs the forecast does not cover, and return the others."""
    runs = Runs.of(site, jobs, run_ms)
    if runs is None:
        yield Release(jobs.index, f"{lead}: {NO_FORECAST}")
    elif len(runs.jobs) < len(jobs):
        yield Release(np.setdiff1d(jobs.index, runs.jobs.index), f"{lead}: it would outlast the forecast.")
    return runs
