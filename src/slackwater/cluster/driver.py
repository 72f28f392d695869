"""Runs one policy against a simulated cluster."""

import heapq
from collections.abc import Callable, Sequence

import numpy as np

from slackwater.cluster import engine
from slackwater.cluster.decisions import Decisions
from slackwater.cluster.estimates import Estimates
from slackwater.cluster.layout import lay_out
from slackwater.cluster.outcomes import Outcomes
from slackwater.cluster.pools import pools_of
from slackwater.cluster.state import JobState
from slackwater.cluster.view import SimulatedSite, SimulatedView
from slackwater.cluster.watch import GridWatch
from slackwater.forecast import Outlooks
from slackwater.model.arrays import Ints, Table
from slackwater.model.errors import InputError
from slackwater.model.site import Site
from slackwater.model.units import DAY_MS, HOUR_MS, NEVER_MS
from slackwater.model.workload import Workload
from slackwater.policy.protocol import CallAgain, JobDecision, Policy, decisions_of, promises

ISSUE_EVERY_MS = HOUR_MS  # forecasts and learned run times are renewed on the hour
MAX_RECORDS = 50_000_000  # about 3 GiB of spans


class Replay:
    """One run of a workload. `on_progress` is told now and then how many jobs have ended."""

    def __init__(
        self,
        workload: Workload,
        sites: Sequence[Site],
        outlooks: Sequence[Outlooks],
        seed: int,
        on_progress: Callable[[int], None] = lambda ended: None,
    ) -> None:
        self._workload, self._sites, self._outlooks = workload, sites, outlooks
        self._on_progress = on_progress
        self._cluster = lay_out(workload, sites, seed)
        self._globals = self._cluster.globals[0]
        self._pools = pools_of(self._cluster, sites, workload.utilisation)
        self._estimates = Estimates(workload, sites)
        self._watch = GridWatch(self._cluster, sites, outlooks)
        self._decisions = Decisions(workload)
        self._issued_ms: int | None = None
        self._site_views: list[SimulatedSite] = []
        self._arrivals = 0
        self._listed_arrivals = 0
        self._listed: Ints = np.empty(0, np.int64)  # those of them not yet seen to have ended
        self._calls_asked_ms = [NEVER_MS]
        engine.power_on(self._cluster)

    @property
    def spans(self) -> Table:
        return self._cluster.spans[: self._globals["spans"]]

    @property
    def timings(self) -> Table:
        return self._cluster.timings[: self._globals["timings"]]

    def run(self, policy: Policy, tick_ms: int, stand_in: Policy | None = None) -> Outcomes:
        """Play until every job has ended. A `stand_in` is called in the policy's place, at its times."""
        submitted_ms = self._workload.log.submitted_ms
        on_arrival_only = promises(policy, "on_arrival_only")
        # With no forecast to renew and no run time to learn, nothing that it knows changes on the hour.
        timeless = promises(policy, "ignores_grid") and not self._estimates.are_learned
        round_ms = 0 if self._workload.log.parents else getattr(policy, "round_ms", 0)
        batch_ms, tick_ms = round_ms or (DAY_MS if timeless else ISSUE_EVERY_MS), round_ms or tick_ms
        next_tick_ms, next_round_ms = NEVER_MS, -NEVER_MS
        while self._globals["ended"] < len(submitted_ms):
            next_arrival_ms = (
                int(submitted_ms[self._arrivals]) if self._arrivals < len(submitted_ms) else NEVER_MS
            )
            now_ms = min(next_arrival_ms, next_tick_ms, self._calls_asked_ms[0])
            if now_ms == NEVER_MS:
                self.advance(self._next_event_ms() + DAY_MS)
                continue
            self._issue_forecasts(now_ms)
            self.advance(now_ms)
            batch_end_ms = now_ms - now_ms % batch_ms + batch_ms
            batched = on_arrival_only or (round_ms and now_ms < next_round_ms)
            arrived = self._admit(batch_end_ms if batched else now_ms + 1)
            if arrived.size or now_ms == self._calls_asked_ms[0] or self._needs_ticks():
                self._call(
                    stand_in or policy, arrived, now_ms, _arrivals_only if batched else self._unfinished
                )
                next_round_ms = batch_end_ms
            ticking = not on_arrival_only and self._needs_ticks()
            next_tick_ms = now_ms - now_ms % tick_ms + tick_ms if ticking else NEVER_MS
        jobs, self._site_views = self._cluster.jobs, []
        self._cluster = self._cluster._replace(jobs=jobs[:0].copy())  # from here on, only hosts have events
        return Outcomes(jobs, self._decisions)

    def advance(self, until_ms: int) -> None:
        """Also for after the last job: hosts go on sleeping and failing while other policies finish."""
        while self._watch.next_ms <= until_ms and self._globals["ended"] < len(self._workload.log):
            self._play(self._watch.next_ms)
            self._watch.step(self._cluster)
        self._play(max(until_ms, int(self._globals["now_ms"])))

    def _play(self, until_ms: int) -> None:
        while not engine.advance(self._cluster, until_ms):
            self._grow("spans", "span_limit")
            self._grow("timings", "timing_limit")
            self._on_progress(int(self._globals["ended"]))
        self._on_progress(int(self._globals["ended"]))

    def _next_event_ms(self) -> int:
        size, soonest = self._cluster.timers[:2]
        next_ms = min(int(soonest["key"]) if size["owner"] else NEVER_MS, self._watch.next_ms)
        assert next_ms < NEVER_MS, "jobs are waiting, but nothing is due to happen"
        return next_ms

    def _needs_ticks(self) -> bool:
        may_pause = self._workload.pausable and self._globals["ended"] < self._arrivals
        return bool(self._globals["held"] or may_pause)

    def _issue_forecasts(self, now_ms: int) -> None:
        issued_ms = now_ms - now_ms % ISSUE_EVERY_MS
        if issued_ms != self._issued_ms:
            self._issued_ms = issued_ms
            if self._estimates.are_learned:
                self.advance(issued_ms)
                self._estimates.learn(self._cluster)
            self._site_views = [
                SimulatedSite(self._cluster, index, site, self._outlooks[index], issued_ms)
                for index, site in enumerate(self._sites)
            ]

    def _admit(self, before_ms: int) -> Ints:
        """Hold the jobs submitted before an instant until their slack runs out, pending the policy's word."""
        first, self._arrivals = self._arrivals, int(self._workload.log.submitted_ms.searchsorted(before_ms))
        arrived = np.arange(first, self._arrivals)
        if arrived.size:
            self._estimates.admit(self._cluster, slice(first, self._arrivals))
            engine.hold(self._cluster, arrived, np.full(arrived.size, NEVER_MS))
        return arrived

    def _call(self, policy: Policy, arrived: Ints, now_ms: int, unfinished: Callable[[], Ints]) -> None:
        while self._calls_asked_ms[0] <= now_ms:
            heapq.heappop(self._calls_asked_ms)
        view = SimulatedView(
            self._cluster, self._workload, self._site_views, self._pools, arrived, unfinished
        )
        for decision in decisions_of(policy, view):
            if isinstance(decision, JobDecision):
                self._decisions.carry_out(self._cluster, decision)
            elif not isinstance(decision, CallAgain):
                raise InputError(f"it gave {decision!r}, which is not a Release, Hold, Pause or CallAgain.")
            elif decision.at_ms > now_ms:
                heapq.heappush(self._calls_asked_ms, int(decision.at_ms))

    def _unfinished(self) -> Ints:
        listed = np.concatenate([self._listed, np.arange(self._listed_arrivals, self._arrivals)])
        self._listed_arrivals = self._arrivals
        self._listed = listed.compress(self._cluster.jobs["state"][listed] < JobState.COMPLETED.value)
        return self._listed

    def _grow(self, name: str, limit: str) -> None:
        table, used = getattr(self._cluster, name), self._globals[name]
        if used > self._globals[limit]:
            if used > MAX_RECORDS:
                raise InputError(
                    f"the run needs over the limit of {MAX_RECORDS:,} records of what ran where. "
                    "Use a shorter log, or fewer failures and checkpoints."
                )
            grown: Table = np.zeros(2 * len(table), table.dtype)
            grown[:used] = table[:used]
            self._globals[limit] += len(table)
            self._cluster = self._cluster._replace(**{name: grown})


def _arrivals_only() -> Ints:
    raise InputError("it sets `on_arrival_only` or `round_ms`, so here it may look only at `view.arrived`.")
