"""One life of a policy object: when it is called, and what its decisions mean for the roster."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from slackwater.cluster.decisions import positions
from slackwater.live.cluster import Order
from slackwater.live.fleet import Fleet
from slackwater.live.past import RunTimes
from slackwater.live.roster import AT_ONCE, Job, Roster, in_order
from slackwater.live.view import LiveView
from slackwater.model.errors import InputError
from slackwater.model.units import MINUTE_MS, NEVER_MS, UNKNOWN
from slackwater.policy.protocol import CallAgain, Hold, JobDecision, Pause, Policy, decisions_of, promises

_GATHER_MS = MINUTE_MS  # arrivals that we do not hold are no cause for haste, and each call is recorded
_UNSPOKEN = "Held until the policy releases it, or its slack runs out."


class Verdict(NamedTuple):
    job: Job
    reason: str
    site: int
    until_ms: int | None  # None is a pause


class Decider:
    """`witnessed` wraps the policy, to record it."""

    def __init__(
        self,
        policy: Policy,
        witnessed: Callable[[Policy], Policy],
        fleet: Fleet,
        roster: Roster,
        run_times: RunTimes,
    ) -> None:
        self._policy, self._fleet, self._roster, self._run_times = witnessed(policy), fleet, roster, run_times
        self._tick_ms: int = getattr(policy, "round_ms", 0) or fleet.config.tick
        self._ticks = not promises(policy, "on_arrival_only")
        self._pool_numbers = fleet.fitting.pool_numbers
        self._called_ms, self._asked_ms = 0, {NEVER_MS}
        for job in roster.held.values():
            job.is_news = True

    @property
    def is_outdated(self) -> bool:
        """A policy may keep a plan by pool."""
        return not np.array_equal(self._pool_numbers, self._fleet.fitting.pool_numbers)

    def next_call_ms(self) -> int:
        """Unless a job arrives."""
        busy = self._roster.held or (self._fleet.config.jobs.pausable and self._roster.jobs)
        tick_ms = self._called_ms - self._called_ms % self._tick_ms + self._tick_ms
        return min(*self._asked_ms, tick_ms if self._ticks and busy else NEVER_MS)

    def consult(self, now_ms: int) -> list[Verdict] | None:
        """Call the policy if it is time. Nothing changes for a job until `adopt`."""
        news = [job for job in {*self._roster.jobs.values(), *self._roster.held.values()} if job.is_news]
        pressing = any(job.held for job in news) or (news and now_ms >= self._called_ms + _GATHER_MS)
        if not pressing and now_ms < self.next_call_ms():
            return None
        self._called_ms, self._asked_ms = now_ms, {at_ms for at_ms in self._asked_ms if at_ms > now_ms}
        self._estimate()
        view, verdicts = LiveView(self._fleet, self._roster, self._run_times, news, now_ms), []
        by_index = {
            job.index: job for jobs in (self._roster.jobs, self._roster.held) for job in jobs.values()
        }
        for decision in decisions_of(self._policy, view):
            if isinstance(decision, JobDecision):
                verdicts += self._checked(decision, view, by_index)
            elif not isinstance(decision, CallAgain):
                raise InputError(f"it gave {decision!r}, which is not a Release, Hold, Pause or CallAgain.")
            elif decision.at_ms > now_ms:
                self._asked_ms.add(int(decision.at_ms))
        for job in news:
            job.is_news = False
        # Slurm would start these when their grace ends, unless it is told otherwise.
        decided = {verdict.job for verdict in verdicts}
        unspoken = (job for job in news if job.held and job.until_ms == NEVER_MS and job not in decided)
        return verdicts + [Verdict(job, _UNSPOKEN, job.site, NEVER_MS) for job in in_order(unspoken)]

    def adopt(self, verdicts: list[Verdict], now_ms: int) -> list[Order]:
        """Return the orders to hold and to pause. The roster gives the releases, when they are due."""
        orders = {}
        for job, reason, site, until_ms in verdicts:
            key = job.request.key
            if until_ms is None:
                orders[key] = self._roster.pause(job, reason, now_ms)
            else:
                orders[key] = self._roster.plan(job, reason, site, until_ms, now_ms)
        return [order for order in orders.values() if order]

    def _estimate(self) -> None:
        """Once for each job, so that what a policy was told on arrival stands."""
        every = {*self._roster.jobs.values(), *self._roster.held.values()}
        jobs = [
            job for job in every if job.estimate_ms == UNKNOWN and (job.is_news or job.request.requested_ms)
        ]
        for job, estimate_ms in zip(
            jobs, self._run_times.estimates_ms([j.request for j in jobs]), strict=True
        ):
            job.estimate_ms = estimate_ms

    def _checked(self, decision: JobDecision, view: LiveView, by_index: dict[int, Job]) -> list[Verdict]:
        index = np.asarray(decision.jobs).reshape(-1)
        if not index.size:
            return []
        if index.dtype.kind not in "iu" or not by_index.keys() >= {*index.tolist()}:
            raise InputError("a decision must name its jobs by their `index` in the view.")
        jobs = [by_index[each] for each in index.tolist()]
        reasons = map(decision.explain, range(len(jobs)))
        if isinstance(decision, Pause):
            return [Verdict(job, reason, job.site, None) for job, reason in zip(jobs, reasons, strict=True)]
        shown, asked = view.columns(jobs), getattr(decision, "site", None)
        site = shown.site if asked is None else positions(asked, index)
        allowed = (site[:, None] == np.arange(len(view.sites))) & shown.allowed
        for job, sound in zip(jobs, allowed.any(axis=1) | (site == shown.site), strict=True):
            if not (job.held or job.is_news):
                raise InputError(f"job {job.request.id} is not held, so it cannot be released.")
            if not sound:
                raise InputError(f"job {job.request.id} is not `allowed` at that site.")
        until_ms = np.full(len(jobs), AT_ONCE)
        if isinstance(decision, Hold):
            until_ms[:] = np.minimum(decision.until_ms, NEVER_MS)
        return list(map(Verdict, jobs, reasons, site.tolist(), until_ms.tolist()))
