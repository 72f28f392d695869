"""Jobs that wait for others. A child's slack runs while its parents wait and run."""

import numpy as np

from slackwater.model.arrays import Ints, Table
from slackwater.model.jobs import Parents
from slackwater.policy.planner.tables import NOWHERE


class Workflows:
    """Changes the tables in place. Each step goes over the links until nothing more changes."""

    def __init__(self, links: Parents, index: Ints, tasks: Table, options: Table) -> None:
        self._tasks, self._options = tasks, options
        order = index.argsort()
        self._child, self._parent = (
            order[index.searchsorted(j, sorter=order)] for j in (links.child, links.parent)
        )
        self._run_h = options["run_h"][self._parent, tasks["home"][self._parent]]
        self._arrived_h = tasks["ready_h"].copy()

    def leave_time_for_children(self) -> None:
        """A parent must start early enough that, even if it runs long, its children are not late."""
        if not len(self._child):
            return
        home = np.arange(len(self._tasks)), self._tasks["home"]
        latest_h = self._options["latest_h"][home]
        while True:
            before_h = latest_h.copy()
            np.minimum.at(latest_h, self._parent, (latest_h[self._child] - self._run_h[:, -1]).clip(min=0))
            if np.array_equal(before_h, latest_h):
                break
        sooner = latest_h < self._options["latest_h"][home]
        self._options["latest_h"][sooner] = np.minimum(
            self._options["latest_h"][sooner], latest_h[sooner, None]
        )

    def wait_for_parents(self) -> None:
        """A child is ready when its parents are expected to have ended, as they are planned so far."""
        if not len(self._child):
            return
        tasks, run_h = self._tasks, self._run_h.mean(axis=1)
        planned_h, ready_h = np.where(tasks["site"] == NOWHERE, 0, tasks["start_h"]), self._arrived_h.copy()
        while True:
            before_h = ready_h.copy()
            np.maximum.at(ready_h, self._child, np.maximum(planned_h, ready_h)[self._parent] + run_h)
            if np.array_equal(before_h, ready_h):
                break
        tasks["ready_h"] = ready_h
