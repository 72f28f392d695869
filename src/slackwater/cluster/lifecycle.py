"""A job's path: held, moving, queued, then stretches on its hosts, until it ends, fails or is paused."""

import math

import numpy as np

from slackwater.cluster.hosts import open_span, vacate
from slackwater.cluster.state import MILLI, NONE, Cluster, Event, JobState
from slackwater.cluster.timers import set_timer
from slackwater.model import heap
from slackwater.model.arrays import Row
from slackwater.model.kernel import subkernel
from slackwater.model.spans import Activity
from slackwater.model.units import HOUR_MS, NEVER_MS, UNKNOWN


@subkernel
def hold(c: Cluster, job: Row, until_ms: int) -> None:
    """No job is held past its slack, less the time that it needs to reach its site."""
    if job.state != JobState.HELD:
        job.state = JobState.HELD
        c.globals[0].held += 1
    present_ms = max(c.globals[0].now_ms, job.submitted_ms)
    latest_ms = max(present_ms, job.latest_ms - (job.transfer_ms if job.site != job.data_site else 0))
    job.out_of_slack = until_ms > latest_ms
    set_timer(c, Event.RELEASE, job.index, min(max(until_ms, present_ms), latest_ms))


@subkernel
def release(c: Cluster, job: Row) -> None:
    c.globals[0].held -= 1
    job.was_held |= c.globals[0].now_ms > job.submitted_ms
    if job.roams:
        _choose_site_of_queue(c, job)
    if c.fits[job.index, job.site].units == 0:
        _end(c, job, JobState.REJECTED)
        return
    delay_ms = 0 if job.roams else _move_data(c, job)
    if delay_ms:
        job.state = JobState.MOVING
        set_timer(c, Event.ARRIVAL, job.index, c.globals[0].now_ms + delay_ms)
    else:
        enqueue(c, job)


@subkernel
def _choose_site_of_queue(c: Cluster, job: Row) -> None:
    """Prefer a site where the job fits one host, for only then can placement still choose among sites."""
    q = c.sites[job.site].queue
    for s, site in enumerate(c.sites):
        here, there = c.fits[job.index, job.site].units, c.fits[job.index, s].units
        if site.queue == q and ((there == 1 and here != 1) or (there and not here)):
            job.site = s
    job.roams = c.queues[q].shared and c.fits[job.index, job.site].units == 1


@subkernel
def enqueue(c: Cluster, job: Row) -> None:
    job.state, job.units = JobState.QUEUED, c.fits[job.index, job.site].units
    job.unit_cores, job.unit_memory_mib = job.cores // job.units, job.memory_mib // job.units
    job.unit_gpus, job.unit_gpu_share = job.gpus // MILLI // job.units, job.gpus % MILLI

    q, now_ms = c.sites[job.site].queue, c.globals[0].now_ms
    size = job.cores * float(HOUR_MS if job.estimate_ms == UNKNOWN else expected_run_ms(job, 1.0))
    c.globals[0].turns += 1
    rank = now_ms + round(c.queues[q].ageing_ms * math.log2(size))
    heap.put(c.waiting[q], c.job_places, job.index, rank, c.globals[0].turns)
    set_timer(c, Event.PASS, q, now_ms)


@subkernel
def start(c: Cluster, job: Row) -> None:
    """Begin a job on the spans that placement has just opened. It goes at the pace of its slowest host."""
    now_ms = ready_ms = c.globals[0].now_ms
    job.span_count = c.globals[0].spans - job.first_span
    spans, speed = c.spans[job.first_span : c.globals[0].spans], np.inf
    for span in spans:
        host = c.hosts[span.host]
        ready_ms, speed = max(ready_ms, host.ready_ms), min(speed, c.groups[host.group].speed)
    for span in spans:
        span.speed = speed
    job.site = spans[0].site
    ready_ms = max(ready_ms, now_ms + _move_data(c, job))

    site = c.sites[job.site]
    site.quota_cores -= job.cores
    site.quota_gpus -= job.gpus
    heap.put(c.ends[site.queue], c.job_places, job.index, ready_ms + expected_run_ms(job, speed), job.index)
    if ready_ms > now_ms:
        _begin_stretch(c, job, Activity.STARTING, ready_ms - now_ms)
    else:
        _run(c, job)


@subkernel
def end_stretch(c: Cluster, job: Row) -> None:
    _close_stretch(c, job)
    if job.state == JobState.SAVING:
        job.saved_ms = job.progress_ms
    if job.progress_ms == job.duration_ms:
        _leave_hosts(c, job)
        _end(c, job, JobState.COMPLETED)
    elif job.state == JobState.RUNNING:
        _begin_stretch(c, job, Activity.SAVING, c.globals[0].checkpoint_ms)
    elif job.pausing:
        _leave_hosts(c, job)
        hold(c, job, NEVER_MS)
    else:
        _run(c, job)


@subkernel
def fail(c: Cluster, job: Row) -> None:
    """Lose what was not saved, and rejoin the queue at the back."""
    _close_stretch(c, job)
    _leave_hosts(c, job)
    if job.has_deadline:
        job.latest_ms -= job.progress_ms - job.saved_ms
    job.progress_ms = job.saved_ms
    job.failures += 1
    if job.failures > c.globals[0].retries:
        _end(c, job, JobState.FAILED)
    else:
        enqueue(c, job)


@subkernel
def expected_run_ms(job: Row, speed: float) -> int:
    if job.estimate_ms == UNKNOWN:
        return NEVER_MS
    return math.ceil(max(job.estimate_ms - job.progress_ms, 1) / speed)


@subkernel
def _run(c: Cluster, job: Row) -> None:
    if job.started_ms == UNKNOWN:
        job.started_ms = c.globals[0].now_ms
    length_ms = min(_true_run_ms(job, c.spans[job.first_span].speed), c.globals[0].checkpoint_every_ms)
    _begin_stretch(c, job, Activity.RUNNING, length_ms)


@subkernel
def _true_run_ms(job: Row, speed: float) -> int:
    return max(round((job.duration_ms - job.progress_ms) / speed), 1)


@subkernel
def _begin_stretch(c: Cluster, job: Row, activity: int, length_ms: int) -> None:
    now_ms, previous = c.globals[0].now_ms, job.first_span
    if c.spans[previous].from_ms < now_ms:  # spans that took no time are used again
        job.first_span = c.globals[0].spans
        c.globals[0].spans += job.span_count
    for part in range(job.span_count):
        c.spans[job.first_span + part] = c.spans[previous + part]
        span = c.spans[job.first_span + part]
        span.activity, span.from_ms, span.progress_ms = activity, now_ms, job.progress_ms
    job.state = JobState.STARTING.value + activity
    set_timer(c, Event.STRETCH_ENDS, job.index, now_ms + length_ms)


@subkernel
def _close_stretch(c: Cluster, job: Row) -> None:
    first, now_ms = c.spans[job.first_span], c.globals[0].now_ms
    for span in c.spans[job.first_span : job.first_span + job.span_count]:
        span.to_ms = now_ms
    if job.state == JobState.STARTING:
        return
    length_ms = now_ms - first.from_ms
    job.on_host_ms += length_ms
    if job.state == JobState.RUNNING or not (job.has_deadline and job.pausing):  # that was not planned for
        job.latest_ms += length_ms
    if job.state == JobState.RUNNING:
        done = length_ms >= _true_run_ms(job, first.speed)
        reached_ms = min(job.progress_ms + round(length_ms * first.speed), job.duration_ms - 1)
        job.progress_ms = job.duration_ms if done else reached_ms


@subkernel
def _leave_hosts(c: Cluster, job: Row) -> None:
    for span in c.spans[job.first_span : job.first_span + job.span_count]:
        vacate(c, span)
    job.pausing = False
    site = c.sites[job.site]
    site.quota_cores += job.cores
    site.quota_gpus += job.gpus
    heap.remove(c.ends[site.queue], c.job_places, job.index)
    c.queues[site.queue].changes += 1
    set_timer(c, Event.PASS, site.queue, c.globals[0].now_ms)


@subkernel
def _move_data(c: Cluster, job: Row) -> int:
    """Send a job's data to its site, if it is elsewhere, and return how long that takes."""
    if job.site == job.data_site:
        return 0
    for s in (job.data_site, job.site):
        span = open_span(c, Activity.TRANSFER, job.index, NONE, s)
        span.to_ms = span.from_ms + job.transfer_ms
    job.data_site = job.site
    return int(job.transfer_ms)


@subkernel
def _end(c: Cluster, job: Row, state: int) -> None:
    job.state, job.finished_ms = state, c.globals[0].now_ms
    c.ended[c.globals[0].ended] = job.index
    c.globals[0].ended += 1
