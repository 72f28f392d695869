"""The policy's view of a simulated cluster. Parts are built only if the policy looks at them."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from slackwater.cluster.state import MILLI, Cluster, HostStatus, JobState
from slackwater.forecast import Outlooks
from slackwater.forecast.solar import adjusted_intensity, forecast_solar
from slackwater.model.arrays import Ints
from slackwater.model.signal import Signal
from slackwater.model.site import Site
from slackwater.model.units import UNKNOWN
from slackwater.model.workload import Workload
from slackwater.policy.view import GroupState, Jobs


class SimulatedSite:
    def __init__(self, cluster: Cluster, index: int, site: Site, outlooks: Outlooks, issued_ms: int) -> None:
        self._cluster, self._index, self._site = cluster, index, site
        self._outlook, self._exact, self._issued_ms = outlooks.at(issued_ms), outlooks.exact, issued_ms
        self.name, self.hosts, self.rent = site.name, site.hosts, site.rent
        self.pue, self.cores, self.speed = site.pue, site.cores, site.speed

    @property
    def price_per_kwh(self) -> float | None:
        prices = self._site.prices
        return float(prices.per_kwh.at(self._cluster.globals["now_ms"][0])) if prices else None

    @property
    def groups(self) -> Sequence[GroupState]:
        c, states = self._cluster, []
        for group, row in zip(self.hosts, c.groups[c.groups["site"] == self._index], strict=True):
            span = slice(row["first_host"], row["end_host"])
            status = c.hosts["status"][span]
            up = c.rooms[span][status != HostStatus.DOWN]
            asleep = int((status == HostStatus.ASLEEP).sum())
            states.append(
                GroupState(
                    group,
                    up["cores_left"].sum() / MILLI,
                    int(up["gpus"].sum()),
                    asleep,
                    group.count - len(up),
                )
            )
        return states

    @property
    def outages(self) -> int:
        return int(self._cluster.sites["outages"][self._index])

    @property
    def history(self) -> Signal:
        return self._outlook.history

    def forecast(self, to_ms: int) -> Signal | None:
        grid = self._outlook.forecast(to_ms)
        if grid and (solar_w := self.solar_forecast(grid.to_ms)):
            return adjusted_intensity(grid, solar_w, self._site.solar_demand_w or self._site.full_load_w)
        return grid

    def solar_forecast(self, to_ms: int) -> Signal | None:
        if self._site.solar is None:
            return None
        truth = self._site.solar.power_w
        if self._exact:
            return truth.between(self._issued_ms, to_ms)
        return forecast_solar(Outlooks(truth, None).at(self._issued_ms).history, self._issued_ms, to_ms)


class SimulatedView:
    def __init__(
        self,
        cluster: Cluster,
        workload: Workload,
        sites: Sequence[SimulatedSite],
        arrived: Ints,
        unfinished: Callable[[], Ints],
    ) -> None:
        self._cluster, self._workload, self._arrived, self._unfinished = (
            cluster,
            workload,
            arrived,
            unfinished,
        )
        self.now_ms = int(cluster.globals["now_ms"][0])
        self.sites = sites
        self.pausable, self.checkpoint_ms = workload.pausable, workload.pause_ms

    @cached_property
    def arrived(self) -> Jobs:
        return self._jobs(self._arrived)

    @cached_property
    def held(self) -> Jobs:
        return self._in_states(JobState.HELD, JobState.HELD)

    @cached_property
    def queued(self) -> Jobs:
        return self._in_states(JobState.BLOCKED, JobState.QUEUED)

    @cached_property
    def running(self) -> Jobs:
        return self._in_states(JobState.STARTING, JobState.SAVING)

    def _in_states(self, first: int, last: int) -> Jobs:
        index = self._unfinished()
        state = self._cluster.jobs["state"][index]
        return self._jobs(index[(state >= int(first)) & (state <= int(last))])

    def _jobs(self, index: Ints) -> Jobs:
        c, jobs, flexible = self._cluster, self._cluster.jobs.take(index), self._workload.flexible[index]
        ready_ms = np.maximum(jobs["submitted_ms"], self.now_ms)
        progress_ms, latest_ms = jobs["progress_ms"], jobs["latest_ms"]
        if (running := jobs["state"] == JobState.RUNNING.value).any():
            stretch = c.spans.take(jobs["first_span"][running])
            latest_ms[running] += self.now_ms - stretch["from_ms"]
            progress_ms[running] += ((self.now_ms - stretch["from_ms"]) * stretch["speed"]).astype(np.int64)
        estimate_ms = jobs["estimate_ms"]
        at_site = jobs["site"][:, None] == np.arange(len(c.sites))
        return Jobs(
            index=index.copy(),
            submitted_ms=jobs["submitted_ms"],
            ready_ms=ready_ms,
            latest_ms=np.where(flexible, np.maximum(latest_ms, ready_ms), ready_ms),
            estimate_ms=np.where(estimate_ms == UNKNOWN, UNKNOWN, np.maximum(estimate_ms - progress_ms, 1)),
            cores=jobs["cores"] / MILLI,
            memory_mib=jobs["memory_mib"].astype(float),
            gpus=jobs["gpus"] / MILLI,
            flexible=flexible,
            parents_left=jobs["parents_left"].astype(np.int64),
            site=jobs["site"].astype(np.int64),
            allowed=(c.fits["units"][index] > 0) & (at_site | jobs["movable"][:, None]),
            transfer_ms=jobs["transfer_ms"],
            transfer_kwh=self._workload.transfer_kwh[index],
        )
