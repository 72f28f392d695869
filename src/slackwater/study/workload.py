"""A scenario's workload, from its keys and its job log."""

import numpy as np

from slackwater.model.arrays import Floats, Ints
from slackwater.model.errors import InputError, unknown
from slackwater.model.jobs import JobLog
from slackwater.model.units import DAY_MS, MIB_PER_GB, SECOND_MS, UNKNOWN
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
        checkpoint_growth=jobs.checkpoint_growth,
        checkpoint_counts_at_once=jobs.checkpoint_counts_at_once,
        pause_ms=jobs.checkpoint,
        retries=jobs.retries,
        spans_hosts=jobs.spans_hosts,
        slows_down=jobs.slows_down,
        transfer_on_host=keys.transfer.on_host,
    )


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
    delay_ms = np.zeros(len(log), np.int64)
    for from_ms in sorted(keys.delay):
        delay_ms[log.duration_ms >= from_ms] = keys.delay[from_ms]
    return delay_ms + sending_ms.round().astype(
        np.int64
    ), keys.fixed_energy + keys.energy * data_mib / MIB_PER_GB
