"""The power of what a job holds, for jobs that ran on hosts that the log does not name."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slackwater.meter.curves import power_w
from slackwater.meter.work import NO_POWER
from slackwater.model.arrays import Bools, Floats, Ints
from slackwater.model.site import HostGroup, Site
from slackwater.model.workload import Workload


@dataclass(frozen=True, eq=False)
class Held:
    group: Ints  # numbered through all sites
    power_w: Floats  # idle power included, before PUE
    whole_hosts: Bools  # it had its hosts to itself


def held_by_jobs(workload: Workload, sites: Sequence[Site]) -> Held:
    log, group = workload.log, likely_groups(workload, sites)
    gpus = np.zeros(len(log)) if log.gpus is None else log.gpus
    hosts = np.ones(len(log)) if log.hosts is None else log.hosts.clip(min=1)
    by_group = [
        (
            power_w(g.power, workload.utilisation) / g.cores,
            power_w(g.gpu_power or NO_POWER, workload.utilisation) / (g.gpu_cores or 1),
            g.cores_for_jobs,
            g.gpus,
        )
        for site in sites
        for g in site.hosts
    ]
    core_w, gpu_w, host_cores, host_gpus = np.array(by_group)[group].T
    whole_hosts = (log.cores >= host_cores * hosts) & (gpus >= host_gpus * hosts)
    return Held(group, log.cores * core_w + gpus * gpu_w, whole_hosts)


def likely_groups(workload: Workload, sites: Sequence[Site]) -> Ints:
    """Of the host groups at each job's home, the largest among those that suit it best."""
    log = workload.log
    wants_gpus = np.zeros(len(log), bool) if log.gpus is None else log.gpus > 0
    cores_each = (
        np.zeros(len(log)) if log.hosts is None else log.cores / np.where(log.hosts, log.hosts, np.inf)
    )
    groups = [(index, group) for index, site in enumerate(sites) for group in site.hosts]
    likely, best = np.zeros(len(log), np.int64), np.full(len(log), -1)
    for number in sorted(range(len(groups)), key=lambda n: -groups[n][1].count * groups[n][1].cores):
        site, group = groups[number]
        # Each test outweighs all that follow it.
        suits = (
            16 * (workload.home == site) + 8 * _serves(workload, group) + 4 * (wants_gpus <= (group.gpus > 0))
        )
        suits += 2 * (cores_each <= group.cores) + (wants_gpus == (group.gpus > 0))
        likely[suits > best], best = number, np.maximum(best, suits)
    return likely


def _serves(workload: Workload, group: HostGroup) -> Bools:
    if workload.partition is None:
        return np.ones(len(workload.log), bool)
    return np.array([group.serves(name) for name in workload.partition.names]).take(workload.partition.codes)
