"""The Trento poster's two baselines. Both start every job at once."""

from collections.abc import Iterator

import numpy as np

from slackwater.model.units import MINUTE_MS
from slackwater.policy.greenest_node import GreenestNode
from slackwater.policy.protocol import Decision, Release
from slackwater.policy.room import NO_ROOM, Room, Rounds, own_site, reachable
from slackwater.policy.view import View


class LocalFirst:
    """At home if there is room, else at the least used site. It ignores carbon."""

    round_ms = MINUTE_MS

    def __init__(self) -> None:
        self._rounds = Rounds(self.round_ms)

    def decide(self, view: View) -> Iterator[Decision]:
        if self._rounds.begins(view):
            self._room = Room(view)
        jobs = view.arrived
        site, found = self._room.send(jobs, np.where(reachable(view, jobs), ~own_site(jobs), np.inf))
        for rows, reason in (
            (found & (site == jobs.site), "Released on arrival: there is room at home."),
            (found & (site != jobs.site), "Sent on arrival to the least used site with room: home has none."),
            (~found, NO_ROOM),
        ):
            yield Release(jobs.index[rows], reason, site=site[rows])


class CleanestWithRoom(GreenestNode):
    """At the site with room whose supply, solar panels included, is cleanest now."""

    counts_solar = True
