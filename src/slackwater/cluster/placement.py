"""Which hosts a job gets: filters collect offers, and weighers choose among them."""

import numpy as np

from slackwater.cluster.hosts import next_with_status, occupy, units_that_fit
from slackwater.cluster.state import NONE, Cluster, HostStatus
from slackwater.model.arrays import Row
from slackwater.model.kernel import inlined, subkernel
from slackwater.model.site import Weigher

OVER_QUOTA = -1  # in place of a number of units


@subkernel
def find_room(c: Cluster, job: Row, unreserved: bool) -> int:
    """Collect offers for a job, and return how many of its units found none.

    It tries the group that the policy named, then the job's site, or all sites of the queue if it roams.
    Within each, sleeping hosts are a last resort.
    """
    site = c.sites[job.site]
    lacking, over_quota = job.units, False
    for attempt in range(1 if job.group == NONE else 0, 2):
        if attempt == 0:
            first, end = job.group, job.group + 1
        else:
            first, end = (0, len(c.groups)) if job.roams else (site.first_group, site.end_group)
        c.globals[0].offers, lacking = 0, job.units
        for status in range(HostStatus.ASLEEP.value + 1):
            for g in range(first, end):
                s = c.groups[g].site
                if c.sites[s].queue != site.queue or c.fits[job.index, s].units != job.units:
                    continue
                if _within_quota(c, job, s, unreserved):
                    lacking -= collect_offers(c, job, g, status, unreserved)
                else:
                    over_quota = True
            if lacking <= 0 and status >= HostStatus.EMPTY:
                return 0
    return OVER_QUOTA if over_quota else int(lacking)


@subkernel
def collect_offers(c: Cluster, job: Row, g: int, status: int, unreserved: bool) -> int:
    """Add the offers of a group's hosts of one status, and return how many units they would take."""
    hosts, end, offered = c.by_status[status], c.groups[g].end_host, 0
    h = next_with_status(hosts, c.groups[g].first_host, end)
    while h < end:
        units = units_offered(c, job, h, unreserved)
        if units:
            offer = c.offers[c.globals[0].offers]
            offer.host, offer.units = h, units
            c.globals[0].offers += 1
            offered += units
        # Hosts without jobs are alike, so the first few speak for the rest.
        if status != HostStatus.OPEN and (offered >= job.units or not units_that_fit(c.rooms[h], job)):
            break
        h = next_with_status(hosts, h + 1, end)
    return offered


@inlined
def units_offered(c: Cluster, job: Row, h: int, unreserved: bool) -> int:
    units = units_that_fit(c.rooms[h], job)
    if units and unreserved and c.hosts[h].reserved:
        return min(units, units_that_fit(c.rooms[len(c.hosts) + h], job))
    return units


@subkernel
def accept_offers(c: Cluster, job: Row) -> None:
    """Occupy the best host on offer. A job wider than any first takes the roomiest, to span few."""
    offers = c.offers[: c.globals[0].offers]
    left = job.units
    while left > 1:
        roomiest = 0
        for offer in offers:
            roomiest = max(roomiest, offer.units)
        if roomiest >= left:
            break
        for offer in offers:
            if offer.units == roomiest < left:
                occupy(c, offer.host, job.index, roomiest)
                offer.units, left = 0, left - roomiest
    occupy(c, _best_host(c, job, left), job.index, left)


@subkernel
def _within_quota(c: Cluster, job: Row, s: int, unreserved: bool) -> bool:
    site = c.sites[s]
    queue = c.queues[site.queue]
    held_back = unreserved and queue.reserved_site == s
    if held_back and (job.cores > queue.spare_quota_cores or job.gpus > queue.spare_quota_gpus):
        return False
    return bool(job.cores <= site.quota_cores and job.gpus <= site.quota_gpus)


@subkernel
def _best_host(c: Cluster, job: Row, units: int) -> int:
    """The highest weighted score among offers of at least `units`; the first host on a tie."""
    count = 0
    for index in range(c.globals[0].offers):
        if c.offers[index].units >= units:
            c.offers[count].host, c.offers[count].score = c.offers[index].host, 0.0
            count += 1
    offers = c.offers[:count]
    for weigher, weight in enumerate(c.weights[c.sites[job.site].queue]):
        if weight == 0 or count == 1:
            continue
        low, high = np.inf, -np.inf
        for offer in offers:
            offer.measure = _measure(c, weigher, job, offer.host)
            low, high = min(low, offer.measure), max(high, offer.measure)
        if high > low:
            for offer in offers:
                offer.score += weight * (offer.measure - low) / (high - low)
    best = offers[0]
    for offer in offers:
        if offer.score > best.score or (offer.score == best.score and offer.host < best.host):
            best = offer
    return int(best.host)


@inlined
def _measure(c: Cluster, weigher: int, job: Row, h: int) -> float:
    room, group = c.rooms[h], c.groups[c.hosts[h].group]
    if weigher == Weigher.LOAD:
        return float(1 - room.cores / group.cores)
    if weigher == Weigher.FREE_CORES:
        return float(room.cores)
    if weigher == Weigher.FREE_MEMORY:
        return float(room.memory_mib)
    if weigher == Weigher.FREE_GPUS:
        return float(room.gpus)
    if weigher == Weigher.HOME:
        return 1.0 if group.site == job.data_site else 0.0
    if weigher == Weigher.JOBS:
        return float(c.hosts[h].jobs)
    return float(group.speed if weigher == Weigher.SPEED else group.watts_per_core)
