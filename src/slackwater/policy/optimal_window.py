"""The Stuttgart thesis' Algorithm 4.1: fill the cleanest hours with flexible jobs, up to a limit."""

from collections.abc import Iterator

import numpy as np

from slackwater.forecast.load import LoadSeen
from slackwater.model.arrays import Bools, Ints, record
from slackwater.model.units import HOUR_MS, UNKNOWN
from slackwater.policy import settings
from slackwater.policy.greenest_node import Intensities, to_greenest
from slackwater.policy.protocol import Decision, Hold, Release
from slackwater.policy.room import Room, Rounds, own_site, reachable, round_ms
from slackwater.policy.timetable import REACH_MS, Timetable, may_wait
from slackwater.policy.view import Jobs, View

_PLANNED = record(index=np.int64, site=np.int64, release_ms=np.int64, found=np.bool_, g_per_kwh=np.float64)
_MOST_HEADROOM = 0.9


class OptimalWindow:
    """Each hour, pours the held jobs into the room that running and forecast critical jobs leave.

    A job that is due goes only while its site stays under the limit, which keeps `headroom` free.
    """

    def __init__(self, headroom: object = "10%", every: object = "5min") -> None:
        self._usable = 1 - settings.number(
            "headroom", settings.share("headroom", headroom), 0, _MOST_HEADROOM
        )
        self.round_ms = round_ms("every", every)
        self._rounds, self._hours = Rounds(self.round_ms), Rounds(HOUR_MS)
        self._plan = np.empty(0, _PLANNED)
        self._unplanned: list[Ints] = []
        self._seen: list[LoadSeen] = []  # by pool: the jobs that could not wait
        self._intensities = Intensities(counts_solar=False)

    def decide(self, view: View) -> Iterator[Decision]:
        self._seen = self._seen or [LoadSeen(view.now_ms) for _ in view.pools]
        if looks := self._rounds.begins(view):
            self._room = Room(view)
        if (jobs := view.arrived).index.size:
            waits = may_wait(jobs) & (jobs.latest_ms >= jobs.ready_ms + self.round_ms)
            waits &= self._sites_for(view, jobs).any(axis=1)
            if not waits.all():
                yield from self._at_once(view, jobs[~waits])
            self._unplanned.append(jobs.index[waits])
            yield Hold(
                jobs.index[waits], "Held for the next round of planning.", until_ms=jobs.latest_ms[waits]
            )
        if looks:
            yield from self._pour(view)
            yield from self._release_due(view)

    def _sites_for(self, view: View, jobs: Jobs) -> Bools:
        return own_site(jobs) & jobs.allowed

    def _at_once(self, view: View, jobs: Jobs) -> Iterator[Decision]:
        self._room.send(jobs, np.where(own_site(jobs), 0.0, np.inf))
        self._remember(jobs, jobs.site)
        unknown = jobs.flexible & (jobs.estimate_ms == UNKNOWN)
        for rows, why in (
            (~jobs.flexible, "it is critical"),
            (unknown, "too few jobs have finished to guess its run time"),
            (jobs.flexible & ~unknown, "it has little slack, or waits for other jobs or another site"),
        ):
            yield Release(jobs.index[rows], f"Released on arrival: {why}.")

    def _remember(self, jobs: Jobs, site: Ints) -> None:
        pool = jobs.pool[np.arange(len(jobs)), site]
        for index, seen in enumerate(self._seen):
            if (rows := (pool == index) & (jobs.estimate_ms != UNKNOWN)).any():
                seen.add(jobs.submitted_ms[rows], jobs.cores[rows], jobs.estimate_ms[rows])

    def _pour(self, view: View) -> Iterator[Decision]:
        """Plan the new jobs, or on the hour all of them afresh: the most urgent first."""
        new, self._unplanned = np.concatenate([self._plan["index"][:0], *self._unplanned]), []
        if not new.size and not self._plan.size:
            return
        if self._hours.begins(view):
            new, self._plan = np.append(self._plan["index"], new), self._plan[:0]
            self._timetable = Timetable(view, self.round_ms, self._usable)
            for pool, seen in enumerate(self._seen):
                expected = seen.busy_cores(view.now_ms, REACH_MS // HOUR_MS + 1)
                self._timetable.set_aside(pool, expected.at(self._timetable.starts_ms))
        if not new.size or not len(jobs := _by_urgency(view.held, new)):
            return
        requests = self._timetable.requests(view, jobs, self._sites_for(view, jobs), solar=False)
        bookings, plan = self._timetable.place(requests), np.empty(len(jobs), _PLANNED)
        site, found = bookings["site"], bookings["found"]
        release_ms = bookings["start_ms"] - requests.asks["transfer_ms"][np.arange(len(jobs)), site]
        plan["index"], plan["release_ms"] = jobs.index, np.where(found, release_ms, view.now_ms)
        plan["site"], plan["found"], plan["g_per_kwh"] = site, found, bookings["g_per_kwh"]
        self._plan = np.append(self._plan, plan)
        yield Hold(
            jobs.index[found],
            "Held for {start_at}, its cleanest window with room at {then:.0f} g/kWh, "
            "and then while critical jobs would lack headroom.",
            until_ms=jobs.latest_ms[found],
            site=site[found],
            figures={"start_at": release_ms[found], "then": bookings["g_per_kwh"][found]},
        )
        yield Hold(
            jobs.index[~found],
            "Held while critical jobs would lack headroom: no window is forecast to have room for it.",
            until_ms=jobs.latest_ms[~found],
            site=site[~found],
        )

    def _release_due(self, view: View) -> Iterator[Decision]:
        due = self._plan[self._plan["release_ms"] <= view.now_ms]
        if not due.size:
            return
        jobs = _by_urgency(view.held, due["index"])
        order = due["index"].argsort()
        planned = due[order[due["index"].searchsorted(jobs.index, sorter=order)]]
        # One that must stay still counts, so that smaller ones cannot pass it for ever.
        there = planned["site"][:, None] == np.arange(len(view.sites))
        site, goes = self._room.copy().send(jobs, np.where(there, 0.0, np.inf), self._usable)
        self._room.send(jobs[goes], np.where(there[goes], 0.0, np.inf))
        stays = (self._plan["release_ms"] > view.now_ms) | np.isin(self._plan["index"], jobs.index[~goes])
        self._plan, found = self._plan[stays], goes & planned["found"]
        yield Release(
            jobs.index[found],
            "Released in its cleanest window with room, for a forecast of {then:.0f} g/kWh over its run.",
            site=site[found],
            figures={"then": planned["g_per_kwh"][found]},
        )
        yield Release(
            jobs.index[goes & ~found],
            "Released as soon as there was room: no forecast showed a window with room for it.",
            site=site[goes & ~found],
        )


class WindowAndNode(OptimalWindow):
    """The same over the hours of all sites. A job that cannot wait goes where `greenest-node` sends it."""

    def _sites_for(self, view: View, jobs: Jobs) -> Bools:
        return reachable(view, jobs)

    def _at_once(self, view: View, jobs: Jobs) -> Iterator[Decision]:
        site, releases = to_greenest(view, jobs, self._room, self._intensities)
        self._remember(jobs, site)
        yield from releases


def _by_urgency(held: Jobs, index: Ints) -> Jobs:
    rows = np.flatnonzero(np.isin(held.index, index))
    return held[rows[held.latest_ms[rows].argsort(kind="stable")]]
