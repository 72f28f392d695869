"""The Stuttgart thesis' Algorithm 4.2: of the nodes with room, the greenest gets the whole score."""

import numpy as np

from slackwater.model.arrays import Floats
from slackwater.model.units import HOUR_MS
from slackwater.policy.greenest_now import GreenestNow
from slackwater.policy.view import Jobs, View


class GreenestNode(GreenestNow):
    """A node is a site. Its score comes from its grid alone, whatever its solar panels give."""

    def __init__(self, every: object = "5min") -> None:
        super().__init__(every)

    def _intensities(self, view: View, jobs: Jobs) -> Floats:
        grids = (site.grid_forecast(view.now_ms + HOUR_MS) for site in view.sites)
        return np.column_stack([g.at(jobs.ready_ms) if g else np.full(len(jobs), np.nan) for g in grids])
