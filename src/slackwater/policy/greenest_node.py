"""The Stuttgart thesis' Algorithm 4.2: of the nodes with room, the greenest gets the whole score."""

from collections.abc import Iterator

import numpy as np

from slackwater.model.arrays import Floats, Ints
from slackwater.model.units import HOUR_MS, MINUTE_MS
from slackwater.policy.protocol import Decision, Release
from slackwater.policy.room import NO_ROOM, Room, Rounds, outlook, own_site, reachable
from slackwater.policy.view import Jobs, View

_UNKNOWN_G_PER_KWH = 1e9  # such sites come last, and of them the job's own first


class GreenestNode:
    """Release every job at once, to the site with room whose grid is cleanest now."""

    round_ms = MINUTE_MS
    counts_solar = False

    def __init__(self) -> None:
        self._rounds, self._intensities = Rounds(self.round_ms), Intensities(self.counts_solar)

    def decide(self, view: View) -> Iterator[Decision]:
        if self._rounds.begins(view):
            self._room = Room(view)
        yield from to_greenest(view, view.arrived, self._room, self._intensities)[1]


class Intensities:
    """Each site's intensity within the present hour."""

    def __init__(self, counts_solar: bool) -> None:
        self._counts_solar, self._hours = counts_solar, Rounds(HOUR_MS)

    def on_arrival(self, view: View, jobs: Jobs) -> Floats:
        """By job and site, in g/kWh. NaN where nothing is known."""
        if self._hours.begins(view):
            now_ms = view.now_ms
            self._outlooks = [
                outlook(site, now_ms, now_ms + HOUR_MS, self._counts_solar) for site in view.sites
            ]
        unknown = np.full(len(jobs), np.nan)
        return np.column_stack([known.at(jobs.ready_ms) if known else unknown for known in self._outlooks])


def to_greenest(view: View, jobs: Jobs, room: Room, intensities: Intensities) -> tuple[Ints, list[Release]]:
    """Each job's site, and the decisions that send it there."""
    g_per_kwh = intensities.on_arrival(view, jobs)
    rank = np.where(np.isnan(g_per_kwh), _UNKNOWN_G_PER_KWH - own_site(jobs), g_per_kwh)
    site, found = room.send(jobs, np.where(reachable(view, jobs), rank, np.inf))
    there = g_per_kwh[np.arange(len(jobs)), site]
    known, unknown = found & ~np.isnan(there), found & np.isnan(there)
    return site, [
        Release(
            jobs.index[known],
            "Sent on arrival to the cleanest site with room for it, at {there:.0f} g/kWh.",
            site=site[known],
            figures={"there": there[known]},
        ),
        Release(
            jobs.index[unknown],
            "Sent on arrival to a site with room: none of those has recent grid data.",
            site=site[unknown],
        ),
        Release(jobs.index[~found], NO_ROOM, site=site[~found]),
    ]
