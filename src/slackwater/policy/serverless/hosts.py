"""The list of hosts: when each group is expected to be free, and how clean its grid will be."""

import math
from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from slackwater.policy.parts.gaps import Gaps
from slackwater.policy.parts.limit import Limit
from slackwater.policy.parts.vacancy import Vacancy, needs, run_ms
from slackwater.policy.view import View


@dataclass(frozen=True)
class Hosts:
    name: str
    site: int
    group: int
    speed: float
    has_gpus: bool
    vacancy: Vacancy  # of cores, memory and GPUs
    steps_ms: list[int]  # where each value of the forecast begins, as far as plans reach
    values: list[float]

    @property
    def cleanest(self) -> float:
        return min(self.values, default=math.nan)

    def intensity(self, at_ms: int) -> float:
        """The last value stands for any later instant."""
        return self.values[bisect_right(self.steps_ms, at_ms) - 1] if self.values else math.nan


def hosts_of(view: View, limit: Limit, until_ms: int) -> list[Hosts]:
    listed = []
    for s, site in enumerate(view.sites):
        forecast = limit.at(site, view.now_ms)[0].between(view.now_ms, until_ms)
        steps = forecast.edges_ms[:-1].tolist(), forecast.values.tolist()
        for g, hosts in enumerate(site.hosts):
            name = f"{site.name} ({hosts.name})" if len(site.hosts) > 1 else site.name
            listed.append(
                Hosts(name, s, g, hosts.speed, hosts.gpus > 0, _vacancy(view, s, g, until_ms), *steps)
            )
    return listed


def _vacancy(view: View, s: int, g: int, until_ms: int) -> Vacancy:
    """A site's quota, its hosts that are down and its queue are shared among its groups by their size."""
    site, hosts, running, queued = view.sites[s], view.sites[s].hosts[g], view.running, view.queued
    part = hosts.count * hosts.cores_for_jobs / sum(each.count * each.cores_for_jobs for each in site.hosts)
    pools = [pool for pool in view.pools if pool.site == s]
    gpus = min(hosts.count * hosts.gpus * (hosts.gpu_cores or 1), sum(pool.gpus for pool in pools))
    size = np.array([part * sum(pool.cores for pool in pools), hosts.count * hosts.memory_mib, gpus])
    up = 1 - site.reliability.down_share

    here, coming = (running.site == s) & (running.group == g), (queued.site == s) & (queued.parents_left == 0)
    taken = np.concatenate([needs(running, s)[here], part * needs(queued, s)[coming]])[:, :3]
    ends_ms = [
        view.now_ms + run_ms(jobs, hosts.speed)[rows] for jobs, rows in ((running, here), (queued, coming))
    ]
    by_host = Gaps(
        [site.groups[g]], (running.cores[here], ends_ms[0]), (part * queued.cores[coming], ends_ms[1])
    )
    return Vacancy(size * up if up else np.zeros(3), taken, np.concatenate(ends_ms), until_ms, by_host)
