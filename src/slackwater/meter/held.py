"""The power of what a job holds, for jobs that ran on hosts that the log does not name."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slackwater.meter.curves import power_w
from slackwater.model.arrays import Bools, Floats
from slackwater.model.site import HostGroup, Site
from slackwater.model.workload import Workload


@dataclass(frozen=True, eq=False)
class Held:
    power_w: Floats  # idle power included, before PUE
    whole_hosts: Bools  # it had its hosts to itself


def held_by_jobs(workload: Workload, sites: Sequence[Site]) -> Held:
    """Each job is taken to have run at home, on the largest group of hosts that could have had it."""
    log = workload.log
    gpus = np.zeros(len(log)) if log.gpus is None else log.gpus
    hosts = np.ones(len(log)) if log.hosts is None else log.hosts.clip(min=1)
    held = Held(np.zeros(len(log)), np.zeros(len(log), bool))
    for index, site in enumerate(sites):
        # Later groups overwrite earlier ones: first any at all, then those that suit better.
        groups = sorted(site.hosts, key=lambda group: group.count * group.cores)
        for must_suit, must_fit in ((False, False), (True, False), (True, True)):
            for group in groups:
                jobs = workload.home == index
                if must_suit:
                    jobs &= _serves(workload, group) & ((gpus == 0) | (group.gpus > 0))
                if must_fit and log.hosts is not None:
                    jobs &= log.cores <= group.cores * hosts
                core_w = power_w(group.power, workload.utilisation) / group.cores
                gpu_w = power_w(group.gpu_power, workload.utilisation) if group.gpu_power else 0.0
                held.power_w[jobs] = (log.cores * core_w + gpus * gpu_w / (group.gpu_cores or 1))[jobs]
                held.whole_hosts[jobs] = ((log.cores >= group.cores * hosts) & (gpus >= group.gpus * hosts))[
                    jobs
                ]
    return held


def _serves(workload: Workload, group: HostGroup) -> Bools:
    if workload.partition is None:
        return np.ones(len(workload.log), bool)
    return np.array([group.serves(name) for name in workload.partition.names]).take(workload.partition.codes)
