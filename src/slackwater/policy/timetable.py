"""Each pool's room over the coming week, in slots, and the cheapest start that it leaves a job."""

from dataclasses import dataclass

import numpy as np

from slackwater.model.arrays import Bools, Floats, Ints, Row, Table, record
from slackwater.model.kernel import inlined, kernel, subkernel
from slackwater.model.units import HOUR_MS, UNKNOWN, WEEK_MS
from slackwater.policy.room import RESOURCES, ROUNDING, limits, needs, outlook
from slackwater.policy.view import Jobs, View

REACH_MS = WEEK_MS
_GUESSED_RUN_MS = HOUR_MS
_TIE = 1e-9  # costs closer than this, relatively, differ only by rounding

# A job at a site. Starting there costs `weight` times the mean intensity over its run, less `rebate`.
ASK = record(
    open=np.bool_,
    pool=np.int64,
    transfer_ms=np.int64,  # from its release until it can start
    first_ms=np.int64,
    last_ms=np.int64,
    run_ms=np.int64,
    weight=np.float64,
    rebate=np.float64,
)
# What a job was given. With no room in time, `start_ms` is when some is first expected.
BOOKING = record(
    site=np.int64,
    pool=np.int64,
    start_ms=np.int64,
    run_ms=np.int64,
    found=np.bool_,
    cost=np.float64,
    g_per_kwh=np.float64,
    need=(np.float64, RESOURCES),
)


def may_wait(jobs: Jobs) -> Bools:
    """A start can be planned only for a job whose run time is known, and that waits for no other."""
    return np.asarray(jobs.flexible & (jobs.estimate_ms != UNKNOWN) & (jobs.parents_left == 0))


@dataclass(frozen=True, eq=False)
class Requests:
    """Jobs that ask for a start, and the forecasts that price it."""

    asks: Table  # by job and site
    need: Floats  # by job, site and resource
    home: Ints
    area: Floats  # by site and slot: the integral of intensity up to its start
    known_ms: Ints  # by site: where its forecast ends

    def __getitem__(self, rows: slice) -> "Requests":
        return Requests(self.asks[rows], self.need[rows], self.home[rows], self.area, self.known_ms)


class Timetable:
    """A job takes its share of every slot that it touches. Only the `usable` share of a pool is on offer."""

    def __init__(self, view: View, slot_ms: int, usable: float = 1.0) -> None:
        self.slot_ms, self.from_ms = slot_ms, view.now_ms - view.now_ms % slot_ms
        self._limits = usable * limits(view)
        self._speeds = np.array([pool.speed for pool in view.pools])
        self.free = self._limits[:, None].repeat(REACH_MS // slot_ms, axis=1)  # by pool, slot and resource
        for jobs in (view.running, view.queued):
            rows = np.flatnonzero(jobs.parents_left == 0)
            under_way = np.zeros(len(rows), BOOKING)
            site, left_ms = jobs.site[rows], jobs.estimate_ms[rows]
            # With no estimate left, a job is taken to last as long again.
            left_ms = np.where(left_ms > 1, left_ms, np.maximum(jobs.ran_ms[rows], slot_ms))
            under_way["pool"], under_way["need"] = jobs.pool[rows, site], needs(jobs)[rows, site]
            under_way["start_ms"], under_way["run_ms"] = (
                view.now_ms,
                left_ms / self._speeds[under_way["pool"]],
            )
            self.book(under_way)
        _carry_over(self.free)

    @property
    def starts_ms(self) -> Ints:
        return self.from_ms + self.slot_ms * np.arange(self.free.shape[1])

    def book(self, bookings: Table) -> None:
        _book(self.free, self.from_ms, self.slot_ms, bookings)

    def set_aside(self, pool: int, cores: Floats) -> None:
        """Keep cores in each slot for work that is yet to arrive."""
        self.free[pool, :, 0] -= cores
        _carry_over(self.free[pool : pool + 1])

    def requests(self, view: View, jobs: Jobs, sites: Bools, solar: bool = True) -> Requests:
        """For starts at `sites`, by job and site, that cost their mean intensity."""
        asks = np.zeros(sites.shape, ASK)
        move_ms = jobs.transfer_ms[:, None] * (jobs.data_site[:, None] != np.arange(len(view.sites)))
        estimate_ms = np.where(jobs.estimate_ms == UNKNOWN, _GUESSED_RUN_MS, jobs.estimate_ms)
        asks["open"], asks["pool"], asks["weight"] = sites, jobs.pool, 1.0
        asks["run_ms"] = np.ceil(estimate_ms[:, None] / self._speeds[jobs.pool])
        asks["run_ms" if view.transfer_on_host else "transfer_ms"] += move_ms
        asks["first_ms"] = jobs.ready_ms[:, None] + asks["transfer_ms"]
        last_ms = np.minimum(jobs.latest_ms * may_wait(jobs), self.from_ms + REACH_MS - 1)
        asks["last_ms"] = np.maximum(last_ms[:, None], asks["first_ms"])

        to_ms = min(int((asks["last_ms"] + asks["run_ms"]).max()), self.from_ms + REACH_MS) + self.slot_ms
        edges_ms = np.arange(self.from_ms, to_ms + 1, self.slot_ms)
        area, known_ms = np.zeros((len(view.sites), len(edges_ms))), np.full(len(view.sites), self.from_ms)
        for index, site in enumerate(view.sites):
            if sites[:, index].any() and (known := outlook(site, view.now_ms, to_ms, solar)):
                area[index] = known.area_until(edges_ms)
                known_ms[index] = edges_ms[edges_ms.searchsorted(known.to_ms, "right") - 1]
        # A job larger than the usable share has room when it would be alone.
        whole = np.where(self._limits > 0, self._limits, np.inf)[jobs.pool]
        return Requests(asks, np.minimum(needs(jobs), whole), jobs.site, area, known_ms)

    def offers(self, requests: Requests) -> tuple[Floats, Floats]:
        """By job, slot and site: the cost and the mean intensity of a start. Infinite if it has no room."""
        shape = (len(requests.home), *self._scratch_shape(requests))
        costs, means = np.empty(shape), np.empty(shape)
        for job in range(len(costs)):
            _offer(*self._known(requests), requests.asks[job], requests.need[job], costs[job], means[job])
        return costs, means

    def place(self, requests: Requests) -> Table:
        """Book each job in turn at its cheapest start: the earliest on a tie, and then at home."""
        bookings = np.zeros(len(requests.home), BOOKING)
        bookings["site"] = requests.home
        costs, means = np.empty((2, *self._scratch_shape(requests)))
        _place(*self._known(requests), requests.asks, requests.need, costs, means, bookings)
        return bookings

    def _known(self, requests: Requests) -> tuple[Floats, int, int, Floats, Ints]:
        return self.free, self.from_ms, self.slot_ms, requests.area, requests.known_ms

    def _scratch_shape(self, requests: Requests) -> tuple[int, int]:
        slots = (int(requests.asks["last_ms"].max()) - self.from_ms) // self.slot_ms + 1
        return min(slots, self.free.shape[1]), len(requests.known_ms)


@kernel
def _place(
    free: Floats,
    from_ms: int,
    slot_ms: int,
    area: Floats,
    known_ms: Ints,
    asks: Table,
    need: Floats,
    costs: Floats,
    means: Floats,
    bookings: Table,
) -> None:
    sites = len(known_ms)
    for job in range(len(bookings)):
        _offer(free, from_ms, slot_ms, area, known_ms, asks[job], need[job], costs, means)
        booking, home, chosen = bookings[job], bookings[job].site, -1
        for slot in range(len(costs)):
            for turn in range(sites):
                site = home + turn - sites * (home + turn >= sites)
                cost = costs[slot, site]
                if cost < np.inf and (chosen < 0 or cost < booking.cost - _TIE * abs(booking.cost)):
                    chosen, booking.site, booking.cost, booking.g_per_kwh = (
                        slot,
                        site,
                        cost,
                        means[slot, site],
                    )
        booking.found = chosen >= 0
        if chosen < 0:
            chosen = _first_room(free, from_ms, slot_ms, asks[job], need[job], booking)
        ask = asks[job, booking.site]
        booking.pool, booking.run_ms = ask.pool, ask.run_ms * ask.open
        booking.start_ms = max(from_ms + chosen * slot_ms, ask.first_ms)
        for r in range(RESOURCES):
            booking.need[r] = need[job, booking.site, r]
        _book(free, from_ms, slot_ms, bookings[job : job + 1])


@kernel
def _offer(
    free: Floats,
    from_ms: int,
    slot_ms: int,
    area: Floats,
    known_ms: Ints,
    asks: Table,
    need: Floats,
    costs: Floats,
    means: Floats,
) -> None:
    """A job starts at once, or at the top of a slot from which it would end within the forecast."""
    costs[:] = np.inf
    for site in range(len(asks)):
        ask, known, integral = asks[site], known_ms[site] - from_ms, area[site]
        first_ms = ask.first_ms - from_ms
        if not ask.open or first_ms >= known:
            continue
        room, wanted = free[ask.pool], need[site]
        clear = first_ms // slot_ms  # the slots from the start up to this one have room
        for slot in range(clear, min((ask.last_ms - from_ms) // slot_ms + 1, len(costs))):
            start = max(slot * slot_ms, first_ms)
            end = start + ask.run_ms
            if start > first_ms and end > known:
                break
            clear = max(clear, slot)
            while clear * slot_ms < end and clear < len(room) and _fits(room, clear, wanted):
                clear += 1
            if clear * slot_ms >= end or clear == len(room):
                end = min(end, known)
                mean = (_until(integral, end / slot_ms) - _until(integral, start / slot_ms)) / (end - start)
                costs[slot, site], means[slot, site] = ask.weight * mean - ask.rebate, mean


@subkernel
def _first_room(free: Floats, from_ms: int, slot_ms: int, asks: Table, need: Floats, booking: Row) -> int:
    """Choose the site whose backlog clears first, and return that slot."""
    soonest, home = free.shape[1] + 1, booking.site
    for turn in range(len(asks)):
        site = (home + turn) % len(asks)
        if asks[site].open:
            slot = min((asks[site].first_ms - from_ms) // slot_ms, free.shape[1])
            while slot < free.shape[1] and not _fits(free[asks[site].pool], slot, need[site]):
                slot += 1
            if slot < soonest:
                soonest, booking.site = slot, site
    return int(soonest)


@inlined
def _fits(room: Floats, slot: int, need: Floats) -> bool:
    fits = True
    for r in range(RESOURCES):
        fits &= (need[r] == 0) | (need[r] <= room[slot, r] + ROUNDING)
    return fits


@inlined
def _until(area: Floats, slots: float) -> float:
    whole = min(int(slots), len(area) - 2)
    return float(area[whole] + (area[whole + 1] - area[whole]) * (slots - whole))


@kernel
def _book(free: Floats, from_ms: int, slot_ms: int, bookings: Table) -> None:
    for booking in bookings:
        if booking.run_ms > 0:
            first = max(booking.start_ms - from_ms, 0) // slot_ms
            end = (booking.start_ms + booking.run_ms - from_ms - 1) // slot_ms + 1
            for slot in range(first, min(end, free.shape[1])):
                for r in range(RESOURCES):
                    free[booking.pool, slot, r] -= booking.need[r]


@kernel
def _carry_over(free: Floats) -> None:
    """Work beyond a slot's room is a backlog for the next."""
    for pool in range(len(free)):
        for slot in range(1, free.shape[1]):
            for r in range(RESOURCES):
                if free[pool, slot - 1, r] < 0:
                    free[pool, slot, r] += free[pool, slot - 1, r]
