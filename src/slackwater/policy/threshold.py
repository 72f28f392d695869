"""Run jobs only while intensity is at or under a limit, as Ecovisor and Compute Gardener do."""

from collections.abc import Iterator

import numpy as np

from slackwater.model.units import NEVER_MS
from slackwater.policy.parts.limit import Limit
from slackwater.policy.parts.rounds import InRounds
from slackwater.policy.parts.triage import NO_FORECAST, by_site, may_wait
from slackwater.policy.protocol import Decision, Hold, Pause, Release
from slackwater.policy.view import Jobs, SiteView, View


class Threshold(InRounds):
    """Needs no run times. A job that has used up its slack runs regardless."""

    def __init__(
        self, limit: object = "30%", margin: object = "5%", min_gain: object = "1%", every: object = "5min"
    ) -> None:
        super().__init__(every)
        self._limit = Limit(limit, margin, min_gain)

    def decide(self, view: View) -> Iterator[Decision]:
        if self.begins_round(view):
            for number, site in enumerate(view.sites):
                yield from self._check(view, number, site)
        for site, jobs in by_site(view, (yield from may_wait(view.arrived))):
            yield from self._admit(view, site, jobs)

    def _check(self, view: View, number: int, site: SiteView) -> Iterator[Decision]:
        forecast, limit = self._limit.at(site, view.now_ms)
        now = float(forecast.at(view.now_ms))
        if not now > limit:
            cause = NO_FORECAST if np.isnan(now) else f"{now:.0f} g/kWh is within the limit of {limit:.0f}."
            yield Release(view.held.index[view.held.site == number], f"Released after waiting: {cause}")
        elif view.pausable and now > limit * self._limit.pause_factor:
            running = view.running
            yield Pause(
                running.index[(running.site == number) & self.may_pause(view, running)],
                f"Paused: {now:.0f} g/kWh is above the limit of {limit:.0f}.",
            )

    def _admit(self, view: View, site: SiteView, jobs: Jobs) -> Iterator[Decision]:
        forecast, limit = self._limit.at(site, view.now_ms)
        now = forecast.at(jobs.ready_ms)
        within, above = now <= limit, now > limit
        yield Release(jobs.index[~within & ~above], f"Released on arrival: {NO_FORECAST}")
        yield Release(
            jobs.index[within],
            f"Released on arrival: {{now:.0f}} g/kWh is within the limit of {limit:.0f}.",
            figures={"now": now[within]},
        )
        yield Hold(
            jobs.index[above],
            f"Held: {{now:.0f}} g/kWh is above the limit of {limit:.0f}.",
            until_ms=NEVER_MS,
            figures={"now": now[above]},
        )
