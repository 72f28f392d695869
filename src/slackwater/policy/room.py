"""How much of each pool is taken at present, and the choice of a site that has room."""

from copy import deepcopy

import numpy as np

from slackwater.model.arrays import Bools, Floats, Ints
from slackwater.model.errors import InputError
from slackwater.model.kernel import kernel
from slackwater.model.signal import Signal
from slackwater.model.units import DAY_MS, HOUR_MS, MINUTE_MS
from slackwater.policy import settings
from slackwater.policy.view import Jobs, SiteView, View

RESOURCES = 4  # cores, GPUs, memory, and watts under a power cap
ROUNDING = 1e-6  # sums of fractional cores are not exact
NO_ROOM = "Sent on arrival to the least used site that it may go to: none has room for it."


def limits(view: View) -> Floats:
    """By pool and resource: what jobs may use at once, on the hosts that are up."""
    up = np.array([1 - site.reliability.down_share for site in view.sites])
    return np.array(
        [(p.cores * up[p.site], p.gpus * up[p.site], p.memory_mib * up[p.site], p.room_w) for p in view.pools]
    )


def needs(jobs: Jobs) -> Floats:
    """By job, site and resource."""
    need = np.empty((*jobs.allowed.shape, RESOURCES))
    need[..., 0], need[..., 1] = jobs.cores[:, None], jobs.gpus[:, None]
    need[..., 2], need[..., 3] = jobs.memory_mib[:, None], jobs.capped_w
    return need


def own_site(jobs: Jobs) -> Bools:
    """By job and site: whether it is there."""
    return np.asarray(jobs.site[:, None] == np.arange(jobs.allowed.shape[1]))


def reachable(view: View, jobs: Jobs) -> Bools:
    """By job and site: it is allowed there, and the move alone would not make it late, if it has a choice."""
    home = own_site(jobs) & jobs.allowed
    too_far = jobs.flexible & (jobs.ready_ms + jobs.transfer_ms > jobs.latest_ms) & home.any(axis=1)
    return np.where((too_far & (not view.transfer_on_host))[:, None], home, jobs.allowed)


def outlook(site: SiteView, now_ms: int, to_ms: int, solar: bool = True) -> Signal | None:
    """The forecast; without one, the latest intensity for the rest of the hour, if it is under a day old."""
    if forecast := site.forecast(to_ms) if solar else site.grid_forecast(to_ms):
        return forecast
    past, hour_ms = site.history, now_ms - now_ms % HOUR_MS
    if not len(past.values) or np.isnan(past.values[-1]) or past.to_ms < now_ms - DAY_MS:
        return None
    return Signal.constant(past.values[-1], hour_ms, hour_ms + HOUR_MS)


class Rounds:
    """Tells a policy that sets `round_ms` when it may look at the cluster."""

    def __init__(self, length_ms: int) -> None:
        self._length_ms, self._latest = length_ms, -np.inf

    def begins(self, view: View) -> bool:
        before, self._latest = self._latest, view.now_ms // self._length_ms
        return self._latest > before


def round_ms(name: str, written: object) -> int:
    """Read a setting that gives the length of a round."""
    length_ms = settings.duration_ms(name, written, MINUTE_MS)
    if HOUR_MS % length_ms:
        raise InputError(f"{name}: {written!r} does not divide an hour. Write it like 5min, 15min or 1h.")
    return length_ms


class Room:
    """What running and queued jobs took at one look, and what the policy has sent since."""

    def __init__(self, view: View) -> None:
        self._limits = limits(view)
        self._taken = np.zeros_like(self._limits)
        for jobs in (view.running, view.queued):
            self.send(jobs, np.where(own_site(jobs), 0.0, np.inf))

    def copy(self) -> "Room":
        return deepcopy(self)

    def send(self, jobs: Jobs, rank: Floats, usable: float = 1.0) -> tuple[Ints, Bools]:
        """Each job in turn goes to the lowest `rank` with room, the least used on a tie or if none has any.

        `rank` is by job and site, and infinite where it may not go. Only the `usable` share of a pool counts
        as room. Returns the sites, and whether each job found room.
        """
        site, found = jobs.site.copy(), np.zeros(len(jobs), bool)
        rank = np.where(jobs.allowed, rank, np.inf)
        starts = jobs.parents_left == 0
        _send(usable * self._limits, self._taken, needs(jobs), jobs.pool, rank, starts, site, found)
        return site, found


@kernel
def _send(
    limit: Floats,
    taken: Floats,
    need: Floats,
    pool: Ints,
    rank: Floats,
    starts: Bools,
    site: Ints,
    found: Bools,
) -> None:
    for job in range(len(site)):
        best, home = (2, np.inf, np.inf), site[job]
        for turn in range(rank.shape[1]):
            s = (home + turn) % rank.shape[1]  # a full tie leaves it at home
            if rank[job, s] == np.inf:
                continue
            p, used, fits = pool[job, s], 0.0, True
            for r in range(RESOURCES):
                if need[job, s, r] > 0:
                    used = max(used, taken[p, r] / limit[p, r] if limit[p, r] else np.inf)
                    # A job larger than the usable share has room when it would be alone.
                    fits &= limit[p, r] > 0 and (
                        taken[p, r] + min(need[job, s, r], limit[p, r]) <= limit[p, r] + ROUNDING
                    )
            key = (0, rank[job, s], used) if fits else (1, used, rank[job, s])
            if key < best:
                best, site[job] = key, s
        found[job] = best[0] == 0
        if best[0] < 2 and starts[job]:
            for r in range(RESOURCES):
                taken[pool[job, site[job]], r] += need[job, site[job], r]
