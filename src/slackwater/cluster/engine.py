"""The event loop, and the few other kernels that the driver calls."""

from slackwater.cluster import lifecycle
from slackwater.cluster.hosts import fall_asleep, update_status
from slackwater.cluster.outages import turn_outage
from slackwater.cluster.passes import run_pass
from slackwater.cluster.state import Cluster, Event, JobState
from slackwater.cluster.timers import SUBJECT_BITS, set_timer
from slackwater.model import heap
from slackwater.model.arrays import Ints
from slackwater.model.kernel import kernel

_EVENTS_PER_CALL = 100_000  # Python gets a turn this often, to show progress and to hear Ctrl-C


@kernel
def power_on(c: Cluster) -> None:
    """Hosts start awake, and each site waits for its first outage."""
    for h in range(len(c.hosts)):
        update_status(c, h)
    for s, site in enumerate(c.sites):
        if site.outage_rows:
            first_ms = c.globals[0].now_ms + c.outages[site.first_outage].interval_ms
            set_timer(c, Event.OUTAGE_TURNS, s, first_ms)


@kernel
def advance(c: Cluster, until_ms: int) -> bool:
    """Play events up to the policy's turn at `until_ms`. False if it must be called again."""
    for _ in range(_EVENTS_PER_CALL):
        timer = c.timers[1]
        event, subject = timer.tie >> SUBJECT_BITS, timer.tie & ((1 << SUBJECT_BITS) - 1)
        if (
            heap.size(c.timers) == 0
            or timer.key > until_ms
            or (timer.key == until_ms and event >= Event.RELEASE)
        ):
            c.globals[0].now_ms = until_ms
            return True
        if c.globals[0].spans > c.globals[0].span_limit:
            return False
        c.globals[0].now_ms = timer.key
        heap.remove(c.timers, c.timer_places, timer.owner)

        if event == Event.STRETCH_ENDS:
            lifecycle.end_stretch(c, c.jobs[subject])
        elif event == Event.JOB_FAILS:
            lifecycle.fail(c, c.jobs[subject])
        elif event == Event.OUTAGE_TURNS:
            turn_outage(c, subject)
        elif event == Event.RELEASE:
            lifecycle.release(c, c.jobs[subject])
        elif event == Event.ARRIVAL:
            lifecycle.enqueue(c, c.jobs[subject])
        elif event == Event.PASS:
            run_pass(c, subject)
        else:
            fall_asleep(c, subject)
    return False


@kernel
def hold(c: Cluster, jobs: Ints, until_ms: Ints) -> None:
    for row, j in enumerate(jobs):
        lifecycle.hold(c, c.jobs[j], until_ms[row])


@kernel
def pause(c: Cluster, jobs: Ints) -> None:
    """A running job's stretch is cut short, which makes it save. One that is saving already goes on."""
    for j in jobs:
        c.jobs[j].pausing = True
        if c.jobs[j].state != JobState.SAVING:
            set_timer(c, Event.STRETCH_ENDS, j, c.globals[0].now_ms)
