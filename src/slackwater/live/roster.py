"""The jobs of a live cluster, with what we mean to do with each. This is what guarantees their release."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from slackwater.live.cluster import Action, Order, Phase, Request, Work
from slackwater.live.config import Config
from slackwater.live.status import Cause
from slackwater.model.units import NEVER_MS, SECOND_MS, UNKNOWN, format_instant

MARGIN_MS = SECOND_MS  # a release is sent this long before the slack runs out
AT_ONCE = 0  # as the end of a hold
_REPEAT_MS = 10 * SECOND_MS  # for one that has not shown on the cluster
_MOST_UNRECORDED = 50_000  # jobs that ended while the ledger could not be written

_log = logging.getLogger(__name__)


class Released(NamedTuple):
    at_ms: int
    cause: Cause
    reason: str


@dataclass(eq=False, slots=True)
class Job:
    work: Work
    home: int
    site: int  # where it is, or is going
    found: bool  # it was there before we were
    index: int = UNKNOWN  # in the ledger, and in the policy's view
    estimate_ms: int = UNKNOWN
    held: bool = False  # and no release has been sent; in a dry run, it would be
    was_held: bool = False
    is_news: bool = False  # the policy has yet to see it arrive
    paused: bool = False
    is_hurried: bool = False  # its owner has brought its latest start forward
    until_ms: int = NEVER_MS  # as the policy last said
    reason: str = ""
    running_since_ms: int = UNKNOWN
    released_ms: int = UNKNOWN
    ended_ms: int = UNKNOWN
    unconfirmed: tuple[Order, int] | None = None  # a release, and when it was last sent
    unrecorded: list[Released] = field(default_factory=list)

    @property
    def request(self) -> Request:
        return self.work.request

    @property
    def latest_ms(self) -> int:
        return self.request.latest_ms or self.request.submitted_ms

    @property
    def due_ms(self) -> int:
        return min(self.until_ms, self.latest_ms - MARGIN_MS)

    def ran_ms(self, now_ms: int) -> int:
        """The time for which any part of it has been on a host."""
        total_ms = reached_ms = 0
        for from_ms, to_ms in sorted((each.from_ms, each.to_ms or now_ms) for each in self.work.stints):
            total_ms += max(to_ms - max(from_ms, reached_ms), 0)
            reached_ms = max(reached_ms, to_ms)
        return total_ms


class Roster:
    """In a dry run, a job that opted in counts as held until the policy would release it."""

    def __init__(self, config: Config, dry_run: bool) -> None:
        self._names, self._dry_run = config.site_names, dry_run
        self._keys = config.jobs
        self.jobs: dict[str, Job] = {}  # that have not ended, by key
        self.held: dict[str, Job] = {}
        self.ended: list[Job] = []  # until the ledger has them
        self.releases: Counter[Cause] = Counter()
        self.pauses = 0
        self._unconfirmed: dict[str, Job] = {}

    def update(self, work: Work, now_ms: int, found: bool) -> Job:
        key = work.request.key
        if is_new := key not in self.jobs:
            home = self._home_of(work.request)
            self.jobs[key] = Job(work, home, home, found, is_news=not found)
        job = self.jobs[key]
        job.is_hurried |= job.held and (work.request.latest_ms or NEVER_MS) < job.latest_ms
        job.work = work
        if self._dry_run:
            if is_new and not found and work.request.latest_ms is not None:
                self._hold(job)
        elif work.phase is not Phase.HELD:
            self._let_go(job, now_ms)
        elif not job.held and not job.unconfirmed:
            self._hold(job)
        job.was_held |= work.request.pausable and work.phase is Phase.RUNNING  # by whoever led before
        if work.phase is not Phase.RUNNING:
            job.running_since_ms = UNKNOWN
        elif job.running_since_ms == UNKNOWN:
            job.running_since_ms = min((s.from_ms for s in work.stints if s.to_ms is None), default=now_ms)
        if work.phase.ended:
            job.ended_ms = max((each.to_ms or now_ms for each in work.stints), default=now_ms)
            self.ended.append(self.jobs.pop(key))
            del self.ended[:-_MOST_UNRECORDED]
        return job

    def plan(self, job: Job, reason: str, site: int, until_ms: int, now_ms: int) -> Order | None:
        """Take the policy's word on a held job."""
        if not job.held:
            return None
        job.reason, job.site, job.until_ms = reason, site, until_ms if until_ms > now_ms else AT_ONCE
        if job.due_ms <= now_ms:
            return None
        until_ms = min(until_ms, job.latest_ms)
        self._say(job, Action.HOLD, reason, until=format_instant(until_ms))
        return Order(job.request.key, Action.HOLD, reason, self.site_name(job), until_ms)

    def pause(self, job: Job, reason: str, now_ms: int) -> Order | None:
        """It is held again once the cluster shows that."""
        if (latest_ms := self.latest_if_paused_ms(job, now_ms)) <= now_ms + MARGIN_MS:
            return None
        job.paused, job.reason, self.pauses = True, reason, self.pauses + 1
        self._say(job, Action.PAUSE, reason)
        return Order(job.request.key, Action.PAUSE, reason, until_ms=latest_ms)

    def latest_if_paused_ms(self, job: Job, now_ms: int) -> int:
        """Now, unless it runs and may be paused."""
        may_pause = self._keys.pausable and job.request.pausable and not self._dry_run
        if not may_pause or job.running_since_ms == UNKNOWN:
            return now_ms
        saving_ms = self._keys.checkpoint if job.request.deadline_ms else 0
        return job.latest_ms + now_ms - job.running_since_ms - saving_ms

    def release_due(self, now_ms: int) -> list[Order]:
        """In the order in which they fell due."""
        due = sorted((job.due_ms, job.index, key) for key, job in self.held.items() if job.due_ms <= now_ms)
        return [*self._repeats(now_ms), *(self._release_due(self.held[key], now_ms) for *_, key in due)]

    def release_all(self, reason: str, now_ms: int) -> list[Order]:
        held = list(self.held.values())
        return [*self._repeats(now_ms), *(self._release(j, Cause.FAIL_OPEN, reason, now_ms) for j in held)]

    def next_due_ms(self) -> int:
        return min((job.due_ms for job in self.held.values()), default=NEVER_MS)

    def not_yet_released(self) -> list[Job]:
        """Held, or with a release that the cluster has not taken."""
        return [*self.held.values(), *self._unconfirmed.values()]

    def site_name(self, job: Job) -> str | None:
        """None if the choice is not ours."""
        return self._names[job.site] if job.request.movable and len(self._names) > 1 else None

    def _home_of(self, request: Request) -> int:
        allowed = [name for name in self._names if request.sites is None or name in request.sites]
        return self._names.index(
            self._keys.home if self._keys.home in allowed else (allowed or self._names)[0]
        )

    def _hold(self, job: Job) -> None:
        job.held = job.was_held = True
        job.is_news, job.until_ms = not job.paused, NEVER_MS
        self.held[job.request.key] = job

    def _let_go(self, job: Job, now_ms: int) -> None:
        """The cluster shows that it is not held."""
        if job.held and job.due_ms <= now_ms + MARGIN_MS:  # Slurm starts it by itself
            self._release_due(job, now_ms)
        elif job.held and (job.work.stints or not job.work.phase.ended):
            self._release(job, Cause.OUTSIDE, "Released from outside, and not by the policy.", now_ms)
        job.held, job.unconfirmed = False, None
        self.held.pop(job.request.key, None)
        self._unconfirmed.pop(job.request.key, None)

    def _release_due(self, job: Job, now_ms: int) -> Order:
        if job.until_ms > job.latest_ms and job.is_hurried:
            return self._release(job, Cause.OUTSIDE, "Released, since its owner asked for that.", now_ms)
        if job.until_ms > job.latest_ms:
            return self._release(job, Cause.SLACK, "Released, since its slack ran out.", now_ms)
        waited = job.until_ms != AT_ONCE  # otherwise the reason tells of the release itself
        return self._release(job, Cause.POLICY, "Released as planned. " * waited + job.reason, now_ms)

    def _release(self, job: Job, cause: Cause, reason: str, now_ms: int) -> Order:
        key, site = job.request.key, self.site_name(job) if cause in (Cause.POLICY, Cause.SLACK) else None
        order = Order(key, Action.RELEASE, reason, site)
        job.held, job.paused, job.released_ms = False, False, now_ms
        del self.held[key]
        self.releases[cause] += 1
        if not self._dry_run:
            job.unconfirmed, self._unconfirmed[key] = (order, now_ms), job
            job.unrecorded.append(Released(now_ms, cause, reason))
        self._say(job, Action.RELEASE, reason, cause=cause, site=site)
        return order

    def _say(self, job: Job, action: Action, reason: str, **more: object) -> None:
        about = {"job": job.request.id, "action": action.name.lower(), "dry_run": self._dry_run}
        _log.info(reason, extra=about | more)

    def _repeats(self, now_ms: int) -> Iterator[Order]:
        for job in self._unconfirmed.values():
            if job.unconfirmed and now_ms - job.unconfirmed[1] >= _REPEAT_MS:
                job.unconfirmed = job.unconfirmed[0], now_ms
                yield job.unconfirmed[0]


def in_order(jobs: Iterable[Job]) -> list[Job]:
    return sorted(jobs, key=lambda job: job.index)
