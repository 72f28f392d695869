"""The tables that hold a simulated cluster. Cores and shares of a GPU count in thousandths."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from slackwater.model.arrays import Table, record

MILLI = 1000
NONE = -1  # in place of an index
RECENTLY_FREED = 256


class JobState(IntEnum):
    UNSUBMITTED = 0
    HELD = 1
    MOVING = 2
    QUEUED = 3
    STARTING = 4
    RUNNING = 5
    SAVING = 6
    COMPLETED = 7
    FAILED = 8  # it ran out of retries
    REJECTED = 9  # it could never fit at the site it was released to


class HostStatus(IntEnum):
    OPEN = 0  # has jobs, and cores to spare
    EMPTY = 1
    ASLEEP = 2
    DOWN = 3
    FULL = 4


class Event(IntEnum):
    """Events at one instant happen in this order, and those of one kind by the index of their subject."""

    STRETCH_ENDS = 0
    JOB_FAILS = 1
    OUTAGE_TURNS = 2
    RELEASE = 3  # the policy is called just before these
    ARRIVAL = 4
    PASS = 5
    SLEEP = 6


JOB = record(
    # A job is placed as `units` equal parts: one if a host can take it whole, else one for each core or GPU.
    unit_cores=np.int64,
    unit_memory_mib=np.int64,
    unit_gpus=np.int32,
    unit_gpu_share=np.int32,
    units=np.int32,
    site=np.int16,  # where it is going
    data_site=np.int16,  # where it is
    group=np.int32,  # to try first
    state=np.int8,
    movable=np.bool_,
    roams=np.bool_,  # it may run at any site of its queue
    has_deadline=np.bool_,
    pausing=np.bool_,
    index=np.int64,
    estimate_ms=np.int64,
    cores=np.int64,
    memory_mib=np.int64,
    gpus=np.int64,
    submitted_ms=np.int64,
    duration_ms=np.int64,
    transfer_ms=np.int64,
    latest_ms=np.int64,  # when its slack runs out; time on a host moves it later
    progress_ms=np.int64,
    saved_ms=np.int64,  # the progress that a failure would leave
    started_ms=np.int64,
    finished_ms=np.int64,
    on_host_ms=np.int64,
    first_span=np.int64,  # of its present stretch, which has a span for each host
    span_count=np.int32,
    failures=np.int32,
    was_held=np.bool_,
    out_of_slack=np.bool_,  # the driver set its release, not the policy
)

FIT = np.dtype([("units", np.int32), ("slowest_speed", np.float64)])  # 0 units if it could never run

ROOM = record(cores=np.int64, memory_mib=np.int64, gpus=np.int32, gpu_share=np.int32, jobs=np.int32)

HOST = record(
    group=np.int32,
    site=np.int16,
    queue=np.int16,
    jobs=np.int32,
    status=np.int8,
    down=np.bool_,
    reserved=np.bool_,
    ready_ms=np.int64,  # when it will have woken
    nap=np.int64,  # its open span of sleep
    projection=np.int64,  # the last one that looked at it
)

GROUP = record(
    first_host=np.int64,
    end_host=np.int64,
    site=np.int64,
    room=ROOM,  # of an empty host
    cores=np.int64,
    speed=np.float64,
    watts_per_core=np.float64,
    sleep_after_ms=np.int64,
    wake_ms=np.int64,
)

SITE = record(
    first_group=np.int64,
    end_group=np.int64,
    first_host=np.int64,
    end_host=np.int64,
    queue=np.int64,
    quota_cores=np.int64,  # what is left of it
    quota_gpus=np.int64,
    first_outage=np.int64,
    outage_rows=np.int64,
    outages=np.int64,  # begun so far
    in_outage=np.bool_,
    random=np.uint64,
)

OUTAGE = record(interval_ms=np.int64, duration_ms=np.int64, hosts=np.int64)

QUEUE = record(
    depth=np.int64,  # 1 unless it backfills
    ageing_ms=np.int64,  # 0 unless it is ranked
    shared=np.bool_,
    slowest_speed=np.float64,
    longest_wake_ms=np.int64,
    free_cores=np.int64,
    front_size=np.int64,
    freed=np.int64,  # how many times a host has gained room
    freed_at_last_pass=np.int64,
    # The reservation for the job at the head:
    reserved_ms=np.int64,  # NONE if there is none
    reserved_site=np.int64,
    reserved_hosts=np.int64,
    spare_quota_cores=np.int64,
    spare_quota_gpus=np.int64,
    awaited_jobs=np.int64,
    changes=np.int64,  # jobs that have ended, or passed the head, since it was made
)

# A search that failed: how many units found no room, and the queue's `freed` at the time.
MISS = record(lacking=np.int64, freed=np.int64)
WAITER = record(job=np.int64, rank=np.int64, turn=np.int64, anywhere=MISS, unreserved=MISS)

OFFER = record(host=np.int64, units=np.int64, measure=np.float64, score=np.float64)

GLOBALS = record(
    now_ms=np.int64,
    spans=np.int64,
    span_limit=np.int64,  # beyond this many, the table must grow before the next event or start
    offers=np.int64,
    turns=np.int64,
    projections=np.int64,
    held=np.int64,
    ended=np.int64,
    checkpoint_ms=np.int64,
    checkpoint_every_ms=np.int64,
    retries=np.int64,
)


class Cluster(NamedTuple):
    """Kernels call it `c`. A table marked "by queue" has a row for each queue."""

    globals: Table  # one row
    jobs: Table
    fits: Table  # by job and site
    ended: Table  # jobs, in the order in which they ended
    spans: Table
    hosts: Table
    rooms: Table  # a row for each host now, then one for each as projected
    gpu_rooms: Table  # likewise, with a column for each GPU
    by_status: Table  # a bit set of hosts for each status
    groups: Table
    sites: Table
    outages: Table
    victims: Table  # hosts, shuffled within each site
    queues: Table
    weights: Table  # by queue
    waiting: Table  # by queue, a heap of queued jobs
    front: Table  # by queue, the waiters that passes have already looked at, in order
    ends: Table  # by queue, a heap of running jobs by expected end
    job_places: Table  # in `waiting` or `ends`
    freed: Table  # by queue, a ring of the hosts that last gained room
    reserved: Table  # by queue
    timers: Table  # a heap with room for one event of each job, host, site and queue
    timer_places: Table
    offers: Table  # scratch for placement
    walk: Table  # scratch for backfill
    walk_places: Table
