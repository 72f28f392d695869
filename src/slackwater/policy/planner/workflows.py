"""Jobs that wait for others. A child's slack runs while its parents wait and run.

Of a parent and its child, the one that takes more energy has the first choice of time.
"""

import numpy as np

from slackwater.model.arrays import Bools, Floats, Ints, Table
from slackwater.model.jobs import Parents
from slackwater.policy.planner.tables import NOWHERE


class Workflows:
    """Changes the tables in place. Each step goes over the links until nothing more changes."""

    def __init__(self, links: Parents, index: Ints, tasks: Table, options: Table) -> None:
        self._tasks, self._options, self._home = tasks, options, (np.arange(len(tasks)), tasks["home"])
        order = index.argsort()
        self._child, self._parent = (
            order[index.searchsorted(j, sorter=order)] for j in (links.child, links.parent)
        )
        self._run_h = options["run_h"][self._parent, tasks["home"][self._parent]]
        kwh = (options["kw"] * options["run_h"][..., 0])[self._home]
        self._child_leads = kwh[self._child] > kwh[self._parent]

    def leave_time_for_children(self) -> None:
        """A parent must start early enough that, even if it runs long, its children are not late."""
        self._bring_parents_forward(np.full(len(self._child), np.inf))

    def follow_leading_children(self) -> None:
        """And early enough that one which leads can start as planned."""
        planned = self._child_leads & (self._tasks["site"][self._child] != NOWHERE)
        self._bring_parents_forward(np.where(planned, self._tasks["start_h"][self._child], np.inf))

    def wait_for_parents(self) -> None:
        """A child is free when its parents are expected to have ended. Those that it leads start now."""
        if not len(self._child):
            return
        tasks, run_h = self._tasks, self._run_h.mean(axis=1)
        parents = tasks[self._parent]
        may_yield = self._child_leads & (parents["release_h"] > parents["ready_h"])
        planned_h = np.where((parents["site"] == NOWHERE) | may_yield, 0, parents["start_h"])
        free_h = tasks["ready_h"].copy()
        while True:
            before_h = free_h.copy()
            np.maximum.at(free_h, self._child, np.maximum(planned_h, free_h[self._parent]) + run_h)
            if np.array_equal(before_h, free_h):
                break
        tasks["free_h"] = free_h

    def release_followers(self, flexible: Bools) -> None:
        """A child that is to follow straight on is released once its parents are: they may end early."""
        tasks = self._tasks
        behind_held = np.zeros(len(tasks), bool)
        behind_held[self._child[(tasks["release_h"] > tasks["ready_h"])[self._parent]]] = True
        follows = (tasks["release_h"] <= tasks["free_h"]) & ~(behind_held & flexible)
        tasks["release_h"][follows] = tasks["ready_h"][follows]

    def _bring_parents_forward(self, child_by_h: Floats) -> None:
        if not len(self._child):
            return
        latest_h = self._options["latest_h"][self._home]
        while True:
            before_h = latest_h.copy()
            by_h = np.minimum(latest_h[self._child], child_by_h)
            np.minimum.at(latest_h, self._parent, (by_h - self._run_h[:, -1]).clip(min=0))
            if np.array_equal(before_h, latest_h):
                break
        sooner = latest_h < self._options["latest_h"][self._home]
        self._options["latest_h"][sooner] = np.minimum(
            self._options["latest_h"][sooner], latest_h[sooner, None]
        )
