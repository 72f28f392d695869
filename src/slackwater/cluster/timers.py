"""Future events. Each job, host, site and queue has one timer, and setting it again replaces its event."""

from slackwater.cluster.state import Cluster, Event
from slackwater.model import heap
from slackwater.model.kernel import subkernel

SUBJECT_BITS = 32


@subkernel
def set_timer(c: Cluster, event: int, subject: int, at_ms: int) -> None:
    heap.put(c.timers, c.timer_places, _timer(c, event, subject), at_ms, (event << SUBJECT_BITS) + subject)


@subkernel
def clear_timer(c: Cluster, event: int, subject: int) -> None:
    heap.remove(c.timers, c.timer_places, _timer(c, event, subject))


@subkernel
def _timer(c: Cluster, event: int, subject: int) -> int:
    if event == Event.PASS:
        return subject
    if event == Event.OUTAGE_TURNS:
        return subject + len(c.queues)
    if event == Event.SLEEP:
        return subject + len(c.queues) + len(c.sites)
    return subject + len(c.queues) + len(c.sites) + len(c.hosts)
