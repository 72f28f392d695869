"""Sites and a workload, laid out as the tables of a cluster that has not started yet."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from slackwater.cluster import state
from slackwater.cluster.fit import fit_at_site
from slackwater.cluster.state import MILLI, NONE, Cluster, HostStatus
from slackwater.model.arrays import Ints, Table, new_table
from slackwater.model.heap import ENTRY
from slackwater.model.site import HostGroup, Scheduler, Site, Weigher
from slackwater.model.spans import SPAN
from slackwater.model.units import NEVER_MS, UNKNOWN
from slackwater.model.workload import Draw, Workload

_UNLIMITED = 2**50
_SPANS_PER_JOB = 3  # to begin with


def lay_out(workload: Workload, sites: Sequence[Site], seed: int) -> Cluster:
    schedulers = list(dict.fromkeys(site.scheduler for site in sites))
    site_table, outages = _sites(sites, schedulers, seed)
    groups = _groups(sites, site_table)
    hosts, rooms, gpu_rooms = _hosts(site_table, groups)
    queues = _queues(sites, schedulers)
    jobs = _jobs(workload)
    job_count, host_count, queue_count = len(jobs), len(hosts), len(queues)
    timer_count = job_count + host_count + len(sites) + queue_count
    span_limit = (
        _SPANS_PER_JOB * job_count
    )  # one event adds at most a span on every host, and two for a transfer
    # Pages of zeros cost no memory until they are written, so heaps are sized for the worst case.
    return Cluster(
        globals=_globals(workload, span_limit),
        jobs=jobs,
        fits=np.stack(
            [fit_at_site(jobs, site, groups[site["first_group"] : site["end_group"]]) for site in site_table],
            axis=1,
        ),
        ended=np.zeros(job_count, np.int64),
        spans=np.zeros(span_limit + host_count + 2, SPAN),
        hosts=hosts,
        rooms=np.concatenate([rooms, rooms], dtype=rooms.dtype),
        gpu_rooms=np.concatenate([gpu_rooms, gpu_rooms]),
        by_status=np.zeros((len(HostStatus), host_count // 64 + 1), np.int64),
        groups=groups,
        sites=site_table,
        outages=outages,
        victims=np.arange(host_count),
        queues=queues,
        weights=np.array([[s.weights.get(weigher, 0) for weigher in Weigher] for s in schedulers], float),
        waiting=np.zeros((queue_count, job_count + 1), ENTRY),
        front=np.zeros((queue_count, min(queues["depth"].max(), job_count)), state.WAITER),
        ends=np.zeros((queue_count, job_count + 1), ENTRY),
        job_places=np.zeros(job_count, np.int64),
        freed=np.zeros((queue_count, state.RECENTLY_FREED), np.int64),
        reserved=np.zeros((queue_count, host_count), np.int64),
        timers=np.zeros(timer_count + 1, ENTRY),
        timer_places=np.zeros(timer_count, np.int64),
        offers=np.zeros(host_count, state.OFFER),
        walk=np.zeros(job_count + 1, ENTRY),
        walk_places=np.zeros(job_count + 1, np.int64),
    )


def _milli(amount: ArrayLike) -> Ints:
    return np.minimum(np.multiply(amount, MILLI), _UNLIMITED).round().astype(np.int64)


def _globals(workload: Workload, span_limit: int) -> Table:
    return new_table(
        state.GLOBALS,
        1,
        now_ms=workload.log.submitted_ms[0],
        span_limit=span_limit,
        checkpoint_ms=workload.checkpoint_ms,
        checkpoint_every_ms=workload.checkpoint_every_ms or NEVER_MS,
        retries=workload.retries,
    )


def _jobs(workload: Workload) -> Table:
    log = workload.log
    gpus = np.zeros(len(log)) if log.gpus is None else log.gpus
    return new_table(
        state.JOB,
        len(log),
        index=np.arange(len(log)),
        site=workload.home,
        data_site=workload.home,
        group=NONE,
        movable=workload.movable,
        roams=workload.movable,
        has_deadline=workload.slack_ms == UNKNOWN,
        cores=_milli(log.cores).clip(min=1),
        memory_mib=0 if log.memory_mib is None else np.minimum(log.memory_mib, _UNLIMITED),
        gpus=_milli(np.where(gpus > 1, np.ceil(gpus), gpus)),
        submitted_ms=log.submitted_ms,
        duration_ms=log.duration_ms,
        transfer_ms=workload.transfer_ms,
        started_ms=UNKNOWN,
    )


def _room(group: HostGroup, scheduler: Scheduler) -> tuple[int, ...]:
    cores, memory_mib = int(_milli(group.cores_for_jobs)), int(min(group.memory_mib, _UNLIMITED))
    return cores, memory_mib, group.gpus, MILLI * (group.gpus > 0), scheduler.max_jobs_per_host or 2**30


def _sites(sites: Sequence[Site], schedulers: list[Scheduler], seed: int) -> tuple[Table, Table]:
    outages = [_outages(site) for site in sites]
    groups = np.cumsum([0, *(len(site.hosts) for site in sites)])
    hosts = np.cumsum([0, *(site.host_count for site in sites)])
    rows = np.cumsum([0, *map(len, outages)])
    table = new_table(
        state.SITE,
        len(sites),
        first_group=groups[:-1],
        end_group=groups[1:],
        first_host=hosts[:-1],
        end_host=hosts[1:],
        queue=[schedulers.index(site.scheduler) for site in sites],
        quota_cores=_milli([site.rent.quota_cores if site.rent else np.inf for site in sites]),
        quota_gpus=_milli([site.rent.quota_gpus if site.rent else np.inf for site in sites]),
        first_outage=rows[:-1],
        outage_rows=np.diff(rows),
        random=np.random.SeedSequence([seed, Draw.VICTIMS]).generate_state(len(sites), np.uint64),
    )
    return table, np.concatenate(outages, dtype=state.OUTAGE)


def _outages(site: Site) -> Table:
    if (outages := site.outages) is None:
        return np.zeros(0, state.OUTAGE)
    return new_table(
        state.OUTAGE,
        len(outages.share),
        interval_ms=outages.interval_ms,
        duration_ms=outages.duration_ms,
        hosts=np.floor(outages.share.clip(0, 1) * site.host_count + 0.5),
    )


def _groups(sites: Sequence[Site], site_table: Table) -> Table:
    groups = [group for site in sites for group in site.hosts]
    hosts = np.cumsum([0, *(group.count for group in groups)])
    return new_table(
        state.GROUP,
        len(groups),
        first_host=hosts[:-1],
        end_host=hosts[1:],
        site=np.repeat(np.arange(len(sites)), site_table["end_group"] - site_table["first_group"]),
        room=np.array([_room(group, site.scheduler) for site in sites for group in site.hosts], state.ROOM),
        cores=_milli([group.cores for group in groups]),
        speed=[group.speed for group in groups],
        watts_per_core=[(g.power.peak_w - g.power.idle_w) / (g.cores * g.speed) for g in groups],
        sleep_after_ms=[group.sleep.after_ms if group.sleep else NEVER_MS for group in groups],
        wake_ms=[group.sleep.wake_ms if group.sleep else 0 for group in groups],
    )


def _hosts(site_table: Table, groups: Table) -> tuple[Table, Table, Table]:
    group = np.repeat(np.arange(len(groups)), groups["end_host"] - groups["first_host"])
    site, rooms = groups["site"][group], groups["room"][group]
    hosts = new_table(state.HOST, len(group), group=group, site=site, queue=site_table["queue"][site])
    return hosts, rooms, (MILLI * (np.arange(rooms["gpus"].max()) < rooms["gpus"][:, None])).astype(np.int16)


def _queues(sites: Sequence[Site], schedulers: list[Scheduler]) -> Table:
    served = [[g for site in sites if site.scheduler is s for g in site.hosts] for s in schedulers]
    return new_table(
        state.QUEUE,
        len(schedulers),
        depth=[s.depth if s.order == "backfill" else 1 for s in schedulers],
        ageing_ms=[s.ageing_ms if s.order == "ranked" else 0 for s in schedulers],
        shared=[sum(site.scheduler is s for site in sites) > 1 for s in schedulers],
        slowest_speed=[min(g.speed for g in groups) for groups in served],
        longest_wake_ms=[max(g.sleep.wake_ms if g.sleep else 0 for g in groups) for groups in served],
        free_cores=[
            sum(g.count * _room(g, s)[0] for g in gs) for s, gs in zip(schedulers, served, strict=True)
        ],
        reserved_ms=NONE,
    )
