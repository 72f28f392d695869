"""A scenario's workload, from its keys and its job log."""

from collections.abc import Iterator

import numpy as np

from slackwater.model.arrays import Floats, Ints
from slackwater.model.errors import InputError, unknown
from slackwater.model.jobs import JobLog
from slackwater.model.units import DAY_MS, MIB_PER_GB, SECOND_MS, UNKNOWN, format_duration, format_instant
from slackwater.model.workload import Draw, Workload, draw_share
from slackwater.study.schema import ScenarioKeys, TransferKeys

DEFAULT_SLACK_MS = DAY_MS


def build_workload(keys: ScenarioKeys, log: JobLog) -> Workload:
    jobs, everyone = keys.jobs, np.ones(len(log), bool)
    if keys.start is not None:
        log = log.starting_at(keys.start)
    elif not log.dated:
        raise InputError(f"{log.source} has no dates. Add `start`, such as `start: 2024-01-01T00:00:00Z`.")

    slack_ms = np.full(len(log), DEFAULT_SLACK_MS if jobs.slack is None else jobs.slack)
    if jobs.slack is None and log.deadline_ms is not None:
        slack_ms[log.deadline_ms != UNKNOWN] = UNKNOWN
    if jobs.flexible is not None:
        flexible = draw_share(everyone, jobs.flexible, keys.seed, Draw.FLEXIBLE)
    else:
        flexible = everyone if log.critical is None else ~log.critical
    transfer_ms, transfer_kwh = _transfer_costs(keys.transfer, log)
    return Workload(
        log=log,
        home=_homes(keys, log),
        flexible=flexible,
        movable=draw_share(everyone, jobs.movable, keys.seed, Draw.MOVABLE),
        slack_ms=slack_ms,
        transfer_ms=transfer_ms,
        transfer_kwh=transfer_kwh,
        runtimes=jobs.runtimes,
        utilisation=jobs.utilisation,
        pausable=jobs.pausable,
        checkpoint_ms=jobs.checkpoint,
        checkpoint_every_ms=jobs.checkpoint_every,
        retries=jobs.retries,
    )


def workload_assumptions(keys: ScenarioKeys, workload: Workload) -> Iterator[str]:
    log = workload.log
    skipped = "; ".join(f"{rows:,} {cause}" for cause, rows in log.skipped.items())
    yield f"{log.source}: {len(log):,} jobs." + (f" Rows left out: {skipped}." if skipped else "")
    yield from log.assumptions
    if keys.start is not None:
        yield f"The log was moved so that its first job is submitted at {format_instant(keys.start)}."

    limits = ["until its deadline"] if (workload.slack_ms == UNKNOWN).any() else []
    if (slack_ms := workload.slack_ms.max()) != UNKNOWN:
        limits.append(f"for up to {format_duration(slack_ms)}")
    yield f"{workload.flexible.mean():.0%} of jobs may be held, each {' or, without one, '.join(limits)}."
    yield _describe_runtimes(workload)
    if log.usage is None or not np.diff(log.usage.first).all():
        yield f"A job with no recorded usage uses {workload.utilisation:.0%} of what it holds."
    if workload.pausable or workload.checkpoint_every_ms:
        yield f"A checkpoint takes {format_duration(workload.checkpoint_ms)} of extra running."
    if any(site.failures for site in keys.sites):
        every_ms = workload.checkpoint_every_ms
        saved = f"its checkpoint, made every {format_duration(every_ms)}" if every_ms else "the beginning"
        yield f"A job whose host fails restarts from {saved}, up to {workload.retries} times."
    if len(keys.sites) > 1:
        yield (
            f"{workload.movable.mean():.0%} of jobs may run away from home. On average a move takes "
            f"{format_duration(workload.transfer_ms.mean())} "
            f"and {1000 * workload.transfer_kwh.mean():.3g} Wh."
        )
    elif log.site:
        yield "Every job runs at the one site, whichever site the log names."


def _describe_runtimes(workload: Workload) -> str:
    requested_ms = workload.log.requested_ms
    if workload.runtimes == "exact":
        return "Schedulers are told each job's exact run time, which no real one knows."
    if workload.runtimes == "learned" or requested_ms is None or (requested_ms == UNKNOWN).all():
        return (
            "Schedulers expect a job to run as long as its user's, or else the cluster's, finished jobs did."
        )
    missing = int((requested_ms == UNKNOWN).sum())
    learned = f"; for the {missing:,} jobs without one, it is learned from finished jobs" if missing else ""
    return f"Schedulers are told the run time that the log gives as requested{learned}."


def _homes(keys: ScenarioKeys, log: JobLog) -> Ints:
    names, home = [site.name for site in keys.sites], keys.jobs.home
    if home is not None and home not in names:
        raise InputError(f"jobs.home: {unknown('site', home, names)}")
    default = 0 if home is None else names.index(home)
    if log.site is None or len(names) == 1:
        return np.full(len(log), default)
    index = {name.casefold(): number for number, name in enumerate(names)}
    if home is None and (strange := [name for name in log.site.names if name.casefold() not in index]):
        raise InputError(
            f"{log.source}: {unknown('site', strange[0], names)} Or set `jobs.home` to take such jobs."
        )
    # The last entry is for jobs that name no site.
    return np.array([*(index.get(name.casefold(), default) for name in log.site.names), default])[
        log.site.codes
    ]


def _transfer_costs(keys: TransferKeys, log: JobLog) -> tuple[Ints, Floats]:
    data_mib = np.full(len(log), keys.data)
    if log.data_mib is not None:
        data_mib = np.where(np.isnan(log.data_mib), data_mib, log.data_mib)
    sending_ms = (SECOND_MS * data_mib / (keys.bandwidth or np.inf)).clip(max=36_500 * DAY_MS)
    return keys.delay + sending_ms.round().astype(
        np.int64
    ), keys.fixed_energy + keys.energy * data_mib / MIB_PER_GB
