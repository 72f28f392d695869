"""Which hosts each partition may use, and so which queues there are.

Partitions that share hosts share a queue. The others each have their own, and cannot hold each other up.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slackwater.cluster.state import NONE
from slackwater.model.arrays import Bools, Ints
from slackwater.model.jobs import Labels
from slackwater.model.site import Scheduler, Site


@dataclass(frozen=True, eq=False)
class Routes:
    serves: Bools  # by partition and host group
    group_queue: Ints
    site_queue: Ints  # by partition and site; NONE where no host serves it
    schedulers: list[Scheduler]  # by queue


def route(partitions: Labels | None, sites: Sequence[Site]) -> Routes:
    groups = [(s, group) for s, site in enumerate(sites) for group in site.hosts]
    site_of = np.array([s for s, _ in groups])
    serves = np.ones((1, len(groups)), bool)
    if partitions:
        serves = np.array([[group.serves(name) for _, group in groups] for name in partitions.names])

    pool = np.arange(len(groups))
    for scheduler in dict.fromkeys(site.scheduler for site in sites):
        its = np.array([sites[s].scheduler is scheduler for s in site_of])
        under_one_quota = (site_of == s for s, site in enumerate(sites) if site.rent or site.power_cap_w)
        for together in (*serves, ~serves.any(axis=0), *under_one_quota):
            if (joined := pool[together & its]).size:
                pool[np.isin(pool, joined)] = joined.min()

    first_groups, group_queue = np.unique(pool, return_inverse=True)
    site_queue = np.full((len(serves), len(sites)), NONE)
    for partition, group in zip(*serves.nonzero(), strict=True):
        site_queue[partition, site_of[group]] = group_queue[group]
    return Routes(serves, group_queue, site_queue, [sites[s].scheduler for s in site_of[first_groups]])
