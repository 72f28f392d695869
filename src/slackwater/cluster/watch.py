"""Tells queues about the grid at each of its steps, if they defer, preempt or place jobs by it."""

from collections import deque
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from slackwater.cluster import engine
from slackwater.cluster.state import Cluster
from slackwater.forecast import Outlook, Outlooks
from slackwater.model.arrays import Floats, Ints
from slackwater.model.signal import Signal
from slackwater.model.site import Deferral, Preemption, Site
from slackwater.model.units import HOUR_MS, NEVER_MS


class GridWatch:
    def __init__(self, c: Cluster, sites: Sequence[Site], outlooks: Sequence[Outlooks]) -> None:
        self._outlooks, from_ms = outlooks, int(c.globals["from_ms"][0])
        first_sites = (
            _watched(sites, c.groups["site"][c.groups["queue"] == q]) for q in range(len(c.queues))
        )
        self._queues = [
            _QueueWatch(q, site, outlooks[sites.index(site)], from_ms)
            for q, site in enumerate(first_sites)
            if site.scheduler.deferral or site.scheduler.preemption
        ]
        self._weighed = {s: site.grid.g_per_kwh for s, site in enumerate(sites) if site.scheduler.weighs_grid}
        self.next_ms = from_ms if self._queues or self._weighed else NEVER_MS

    def step(self, c: Cluster) -> None:
        """Call with the cluster at `next_ms`."""
        now_ms = self.next_ms
        for queue in self._queues:
            if queue.next_ms == now_ms:
                queue.step(c)
        for s in self._weighed:
            c.intensity[s] = self._means_by_hours(
                self._outlooks[s].at(now_ms), now_ms, c.intensity.shape[1] - 1
            )
        self.next_ms = min(
            [queue.next_ms for queue in self._queues]
            + [_next_edge_ms(t, now_ms) for t in self._weighed.values()]
        )

    def _means_by_hours(self, outlook: Outlook, now_ms: int, hours: int) -> Floats:
        """The present value, then the mean over one hour, two and so on, as far as the forecast goes."""
        issued_ms = now_ms - now_ms % HOUR_MS
        forecast = outlook.forecast(issued_ms + hours * HOUR_MS)
        means = np.full(hours + 1, np.nan_to_num(_present(outlook, now_ms)))
        if forecast:
            ends_ms = np.minimum(issued_ms + HOUR_MS * np.arange(2, hours + 1), forecast.to_ms)
            means[2:] = forecast.integral(forecast.from_ms, ends_ms) / (ends_ms - forecast.from_ms)
        return means


class _QueueWatch:
    def __init__(self, index: int, site: Site, outlooks: Outlooks, from_ms: int) -> None:
        self._outlooks = outlooks
        self._index, self.truth, self.next_ms = index, site.grid.g_per_kwh, from_ms
        self._deferral, self._preemption = site.scheduler.deferral, site.scheduler.preemption
        longest = max(getattr(rule, "trailing_steps", 0) or 0 for rule in (self._deferral, self._preemption))
        self._seen = deque([0.0], maxlen=2 + longest)  # the first step is a rise from nothing

    def step(self, c: Cluster) -> None:
        outlook = self._outlooks.at(self.next_ms)
        now_ms, self.next_ms = self.next_ms, _next_edge_ms(self.truth, self.next_ms)
        self._seen.append(present := _present(outlook, now_ms))
        if rule := self._preemption:
            (limit,) = self._limits(rule, [rule.quantile], outlook, now_ms)
            if present > limit:
                engine.preempt(c, self._index, rule.all_jobs)
        if deferral := self._deferral:
            short, long = self._limits(
                deferral, [deferral.short_quantile, deferral.long_quantile], outlook, now_ms
            )
            falling = bool(deferral.trailing_steps) and short < np.inf and present <= self._seen[-2]
            engine.defer(c, self._index, present >= short or falling, present >= long)

    def _limits(
        self, rule: Deferral | Preemption, quantiles: list[float], outlook: Outlook, now_ms: int
    ) -> list[float]:
        """The intensity at each quantile; infinite if there is nothing to wait for."""
        coming: list[float] = []
        if self.next_ms != NEVER_MS and rule.trailing_steps:
            coming = [fmean(list(self._seen)[1:][-rule.trailing_steps :])]
        elif self.next_ms != NEVER_MS:
            edges_ms = self.truth.edges_ms
            to_ms = int(
                edges_ms[min(int(edges_ms.searchsorted(now_ms)) + rule.forecast_steps, len(edges_ms) - 1)]
            )
            if forecast := outlook.forecast(to_ms):
                coming = sorted(forecast.between(now_ms, to_ms).values[1 : rule.forecast_steps].tolist())
        coming = coming or [np.inf]
        return [coming[min(int(len(coming) * quantile + 0.5), len(coming) - 1)] for quantile in quantiles]


def _watched(sites: Sequence[Site], of_queue: Ints) -> Site:
    """The queue's first site whose intensity ever changes."""
    return max((sites[int(s)] for s in of_queue), key=lambda site: len(site.grid.g_per_kwh.values) > 1)


def _present(outlook: Outlook, now_ms: int) -> float:
    """The step has not ended, so its value is a forecast. Failing that, it is the last one known."""
    if forecast := outlook.forecast(now_ms + 1):
        return float(forecast.values[forecast.edges_ms[1:-1].searchsorted(now_ms, "right")])
    return float(outlook.history.values[-1]) if len(outlook.history.values) else np.nan


def _next_edge_ms(truth: Signal, now_ms: int) -> int:
    following = truth.edges_ms.searchsorted(now_ms, "right")
    return int(truth.edges_ms[following]) if following < len(truth.values) else NEVER_MS
