"""A scheduling pass: start what can start, from the head of a queue."""

from slackwater.cluster.backfill import cancel_reservation, ends_before_reservation, use_spare_room
from slackwater.cluster.lifecycle import start
from slackwater.cluster.placement import OVER_QUOTA, accept_offers, find_room, units_offered
from slackwater.cluster.state import NONE, RECENTLY_FREED, Cluster, Event
from slackwater.cluster.timers import set_timer
from slackwater.model import heap
from slackwater.model.arrays import Row
from slackwater.model.kernel import inlined, subkernel


@subkernel
def run_pass(c: Cluster, q: int) -> None:
    queue, front, waiting = c.queues[q], c.front[q], c.waiting[q]
    if queue.front_size and heap.size(waiting) and waiting[1].key < front[0].rank:  # only if ranked
        heap.put(waiting, c.job_places, front[0].job, front[0].rank, front[0].turn)
        queue.front_size = 0

    # If no host has gained room since the last pass, only newcomers can start.
    position = queue.front_size if queue.freed == queue.freed_at_last_pass else 0
    while (
        position < queue.depth and queue.free_cores and (position < queue.front_size or _bring_forward(c, q))
    ):
        if c.globals[0].spans > c.globals[0].span_limit:
            set_timer(c, Event.PASS, q, c.globals[0].now_ms)  # begin again once the table has grown
            queue.freed_at_last_pass = NONE
            return
        if not _try_start(c, q, position):
            position += 1
            continue
        if position == 0:
            cancel_reservation(c, q)
        queue.front_size -= 1
        for later in range(position, queue.front_size):
            front[later] = front[later + 1]
    queue.freed_at_last_pass = queue.freed


@subkernel
def _bring_forward(c: Cluster, q: int) -> bool:
    if heap.size(c.waiting[q]) == 0:
        return False
    first, waiter = c.waiting[q, 1], c.front[q, c.queues[q].front_size]
    waiter.job, waiter.rank, waiter.turn = first.owner, first.key, first.tie
    waiter.anywhere.lacking = waiter.unreserved.lacking = 0
    heap.remove(c.waiting[q], c.job_places, waiter.job)
    c.queues[q].front_size += 1
    return True


@inlined
def _try_start(c: Cluster, q: int, position: int) -> bool:
    queue, waiter = c.queues[q], c.front[q, position]
    job = c.jobs[waiter.job]
    if job.unit_cores * job.units > queue.free_cores or not _worth_searching(
        c, q, job, waiter.anywhere, False
    ):
        return False
    outlasts = position > 0 and not ends_before_reservation(c, q, c.jobs[c.front[q, 0].job], job)
    miss = waiter.unreserved if outlasts else waiter.anywhere
    if outlasts and not _worth_searching(c, q, job, miss, outlasts):
        return False
    lacking = find_room(c, job, outlasts)
    if lacking:
        miss.lacking, miss.freed = 0 if lacking == OVER_QUOTA else lacking, queue.freed
        return False

    job.first_span = c.globals[0].spans
    accept_offers(c, job)
    start(c, job)
    if outlasts:
        use_spare_room(c, q, job)
    else:
        queue.changes += 1  # the head could count on this job's hosts, and leave others free
    return True


@inlined
def _worth_searching(c: Cluster, q: int, job: Row, miss: Row, unreserved: bool) -> bool:
    """After a search has failed, only hosts that gained room since can change the answer."""
    if c.queues[q].freed - miss.freed > RECENTLY_FREED:
        return True
    while miss.lacking > 0 and miss.freed < c.queues[q].freed:
        miss.lacking -= units_offered(c, job, c.freed[q, miss.freed % RECENTLY_FREED], unreserved)
        miss.freed += 1
    return bool(miss.lacking <= 0)
