"""Hosts go down and come back. Which ones depends on the seed alone, so every policy meets the same."""

import numpy as np

from slackwater.cluster.backfill import cancel_reservation
from slackwater.cluster.hosts import note_freed, update_status
from slackwater.cluster.state import Cluster, Event
from slackwater.cluster.timers import set_timer
from slackwater.model import heap
from slackwater.model.arrays import Row
from slackwater.model.kernel import subkernel


@subkernel
def turn_outage(c: Cluster, s: int) -> None:
    """Begin a site's next outage, or end the present one."""
    site, now_ms = c.sites[s], c.globals[0].now_ms
    site.in_outage = not site.in_outage
    site.outages += site.in_outage
    outage = c.outages[site.first_outage + (site.outages - 1) % site.outage_rows]
    victims = c.victims[site.first_host : site.end_host]
    for place in range(outage.hosts):
        if site.in_outage:
            drawn = place + _draw_below(site, len(victims) - place)
            victims[place], victims[drawn] = victims[drawn], victims[place]
        host = c.hosts[victims[place]]
        host.down, host.ready_ms = site.in_outage, now_ms
        update_status(c, victims[place])
        note_freed(c, victims[place])

    if site.in_outage:
        _fail_jobs_on_down_hosts(c, site.queue)
        set_timer(c, Event.OUTAGE_TURNS, s, now_ms + outage.duration_ms)
    else:
        following = c.outages[site.first_outage + site.outages % site.outage_rows]
        set_timer(c, Event.OUTAGE_TURNS, s, now_ms + following.interval_ms)
    cancel_reservation(c, site.queue)
    set_timer(c, Event.PASS, site.queue, now_ms)


@subkernel
def _fail_jobs_on_down_hosts(c: Cluster, q: int) -> None:
    for entry in c.ends[q, 1 : heap.size(c.ends[q]) + 1]:
        job = c.jobs[entry.owner]
        for span in c.spans[job.first_span : job.first_span + job.span_count]:
            if c.hosts[span.host].down:
                set_timer(c, Event.JOB_FAILS, job.index, c.globals[0].now_ms)


@subkernel
def _draw_below(site: Row, limit: int) -> int:
    # Knuth's 64-bit linear congruential generator. Only its high bits are random enough.
    site.random = site.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(np.int64(site.random >> np.uint64(33)) % limit)
