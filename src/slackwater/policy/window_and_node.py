"""The Stuttgart thesis' two steps together: the hour, and the site."""

from collections.abc import Iterator

import numpy as np

from slackwater.model.arrays import Bools
from slackwater.policy.greenest_node import GreenestNode
from slackwater.policy.optimal_window import OptimalWindow
from slackwater.policy.parts.timetable import at_home, reachable
from slackwater.policy.protocol import Decision, Release
from slackwater.policy.view import Jobs, View


class WindowAndNode(OptimalWindow, GreenestNode):
    """The same over the hours of all sites. A job that cannot wait goes where `greenest-node` sends it."""

    def _sites_for(self, view: View, jobs: Jobs) -> Bools:
        return reachable(view, jobs)

    def _at_once(self, view: View, jobs: Jobs) -> Iterator[Decision]:
        intensity, home = self._intensities(view, jobs), at_home(jobs)
        site, had_room = self._place(view, jobs, np.lexsort((~home, intensity, ~jobs.allowed)))
        self._remember(jobs, site)
        seen = ~np.isnan(intensity[np.arange(len(jobs)), site])
        for rows, where in (
            (had_room & seen, "the cleanest site with room"),
            (had_room & ~seen, "a site with room, though without a forecast"),
            (~had_room, "the least crowded site: none had room"),
        ):
            yield Release(jobs.index[rows], f"It cannot wait, so was sent to {where}.", site=site[rows])
