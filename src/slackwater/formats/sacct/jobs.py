"""From sacct's fields to jobs. Each fact comes from the best field that has it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from slackwater.formats.job_rows import REPEATED, JobRows, labels_of, repeats
from slackwater.formats.sacct.fields import ADVICE
from slackwater.formats.sacct.hosts_seen import hosts_seen
from slackwater.formats.sacct.interactive import interactive
from slackwater.formats.sacct.rows import ID, NAME, Rows
from slackwater.formats.sacct.values import (
    Resources,
    amounts,
    generic_gpus,
    requested_mib,
    resources,
    spans_ms,
)
from slackwater.formats.tables.arrow import to_arrow
from slackwater.formats.tables.sheet import Sheet
from slackwater.model.arrays import Floats, Ints
from slackwater.model.jobs import JobLog
from slackwater.model.units import ENERGY

_SUBMIT, _START, _END = "submitted Submit", "start", "end"
_ELAPSED, _CORES, _STATE, _NODES = "duration Elapsed", "cores AllocCPUS", "state", "NodeList"
_MOST_CORES = 1e9
_NO_ENERGY_J = (2**32 - 2, 2**32 - 1)
_MOST_ENERGY_J = 1e18


def to_log(sheet: Sheet) -> JobLog:
    rows = Rows(sheet)
    if not rows.count:
        raise rows.origin.error(f"it has no rows of jobs, only of steps or nothing. {ADVICE}")
    ended_ms = rows.instants_ms(_END)
    log, kept = _usable(rows, _jobs(rows, rows.instants_ms(_START), ended_ms))
    steps = {"step of a job": int(rows.steps.sum())} if rows.steps.any() else {}
    origin, nodes = rows.origin, column.labels() if (column := rows.find(_NODES)) else None
    del sheet, rows, column  # by far the largest things here
    pa.default_memory_pool().release_unused()
    return replace(
        log,
        inventory=hosts_seen(origin, log, labels_of(nodes, kept), ended_ms[kept]) if nodes else None,
        skipped=steps | dict(log.skipped),
        assumptions=tuple(dict.fromkeys(origin.assumptions)),
    )


def _usable(rows: Rows, jobs: JobRows) -> tuple[JobLog, Ints]:
    # A requeued job has a row for each run, under one id.
    times_ms = (jobs.submitted_ms, jobs.started_ms, jobs.duration_ms)
    identity = (to_arrow(np.nan_to_num(ms)) for ms in times_ms if ms is not None)
    identified = bool(rows.find(ID) or rows.find("JobIDRaw")) and ~rows.match(ID, r".*\+")
    unusable = {
        "never started": rows.match(_STATE, "pending|pd")
        | rows.match(_NODES, "none assigned|none assi.*")
        | (rows.match(_START, "none|unknown") | rows.match(_STATE, "cancel.*")) & ~(jobs.duration_ms > 0),
        "still running": rows.match(_STATE, "running|suspended|r|s")
        | rows.match(_END, "unknown") & ~rows.match(_STATE, ".+"),
        REPEATED: repeats(rows.count, [jobs.id, *identity]) & identified,
    }
    if rows.match(ID, r"\d+\+\d+").any():
        rows.origin.assume("each part of a heterogeneous job is taken as a job of its own.")
    if (clusters := rows.find("cluster")) and len(names := clusters.labels().names) > 1:
        rows.origin.assume(f"the jobs of {len(names)} clusters are taken as those of one.")
    return jobs.to_log(rows.origin, unusable, format="sacct", platform="slurm")


def _jobs(rows: Rows, started_ms: Floats, ended_ms: Floats) -> JobRows:
    held = _resources(rows, "AllocTRES")
    asked = _resources(rows, "ReqTRES") if np.isnan(held.cores).all() else held
    allocated = _first(_counts(rows, _CORES), _counts(rows, "NCPUS"), lambda: held.cores)
    duration_ms = _durations_ms(rows, ended_ms - started_ms, allocated)
    cores = _cores(rows, allocated, asked.cores, duration_ms)
    hosts = _first(
        *(_counts(rows, names) for names in ("nodes AllocNodes", "NNodes")),
        lambda: asked.hosts,
        _counts(rows, "ReqNodes"),
    )
    started_ms = np.where(np.isnan(started_ms), ended_ms - duration_ms, started_ms)
    submitted_ms = _submissions_ms(rows, started_ms)
    return JobRows(
        id=rows.ids(),
        submitted_ms=submitted_ms,
        duration_ms=duration_ms,
        cores=cores,
        memory_mib=_first(
            lambda: asked.memory_mib,
            lambda: rows.read(
                "memory ReqMem", lambda column: requested_mib(column, cores, np.fmax(hosts, 1))
            ),
        ),
        gpus=_gpus(rows, asked.gpus, hosts),
        requested_ms=_first(_spans(rows, "requested Timelimit", "min"), _spans(rows, "TimelimitRaw", "min")),
        hosts=hosts,
        # With no submissions there are no real waits to compare with.
        started_ms=None if submitted_ms is started_ms else np.maximum(started_ms, submitted_ms),
        energy_kwh=_energy_kwh(rows, held.energy_j),
        interactive=interactive(rows),
        name=column.text() if (column := rows.find(NAME)) else None,
        user=column.labels() if (column := rows.find("user")) else None,
        account=column.labels() if (column := rows.find("account")) else None,
        partition=column.labels() if (column := rows.find("partition")) else None,
        qos=column.labels() if (column := rows.find("qos")) else None,
    )


def _first(*sources: Callable[[], Floats]) -> Floats:
    """For each row, the first value that any gives. Those that are not needed are not read."""
    values = sources[0]()
    for source in sources[1:]:
        if (lacking := np.isnan(values)).any():
            values = np.where(lacking, source(), values)
    return values


def _counts(rows: Rows, names: str) -> Callable[[], Floats]:
    return partial(rows.read, names, amounts)


def _spans(rows: Rows, names: str, bare_unit: str = "s") -> Callable[[], Floats]:
    return partial(rows.read, names, partial(spans_ms, bare_unit=bare_unit))


def _resources(rows: Rows, name: str) -> Resources:
    return resources(column) if (column := rows.find(name)) else Resources(*[np.full(rows.count, np.nan)] * 5)


def _core_time_ms(rows: Rows) -> Floats:
    return _first(_spans(rows, "CPUTimeRAW"), _spans(rows, "CPUTime"))


def _durations_ms(rows: Rows, between_ms: Floats, allocated: Floats) -> Floats:
    duration_ms = _first(
        _spans(rows, _ELAPSED),
        _spans(rows, "ElapsedRaw"),
        lambda: between_ms,
        lambda: (_core_time_ms(rows) / np.where(allocated > 0, allocated, np.nan)).round(),
    )
    if np.isnan(duration_ms).all() and not rows.match(_END, "unknown").all():
        why = (
            " CPU time does not give it, since it counts the CPUs allocated, often far more than ReqCPUS."
            if rows.find("CPUTimeRAW") or rows.find("CPUTime")
            else ""
        )
        raise rows.origin.error(f"there is no run time: neither Elapsed, nor Start and End.{why} {ADVICE}")
    return duration_ms


def _cores(rows: Rows, allocated: Floats, asked: Floats, duration_ms: Floats) -> Floats:
    cores = _first(
        lambda: allocated,
        lambda: (_core_time_ms(rows) / np.where(duration_ms > 0, duration_ms, np.nan)).round(),
    )
    if (np.isnan(cores) & (duration_ms > 0)).any():
        cores = _first(lambda: cores, _counts(rows, "ReqCPUS"), lambda: asked)
        if np.isnan(cores).all():
            raise rows.origin.error(
                f"there is no number of cores: no AllocCPUS, NCPUS or AllocTRES. {ADVICE}"
            )
        rows.origin.assume("jobs are taken to hold the CPUs they asked for; Slurm often allocates more.")
    if (cores > _MOST_CORES).any():
        place = rows.sheet.place(int((cores > _MOST_CORES).argmax()))
        raise rows.origin.error("there are too many CPUs for any machine. Correct it.", place)
    return cores


def _gpus(rows: Rows, tracked: Floats, hosts: Floats) -> Floats:
    return _first(
        _counts(rows, "gpus"),
        lambda: tracked,
        lambda: rows.read("AllocGRES", generic_gpus),
        lambda: (
            rows.read("ReqGRES", generic_gpus)
            * np.where(rows.match("ReqGRES", "per_job.*"), 1, np.fmax(hosts, 1))
        ),
    )


def _submissions_ms(rows: Rows, started_ms: Floats) -> Floats:
    submitted_ms, eligible_ms = rows.instants_ms(_SUBMIT), rows.instants_ms("Eligible")
    eligible_ms = np.where(eligible_ms > started_ms, started_ms, eligible_ms)
    if later := int((eligible_ms > submitted_ms).sum()):
        rows.origin.assume(
            f"a job that was held, or waited for another, is taken as submitted when it became eligible: "
            f"{later:,} of {rows.count:,}."
        )
    submitted_ms = np.fmax(submitted_ms, eligible_ms)
    if not np.isnan(submitted_ms).all():
        return submitted_ms
    if np.isnan(started_ms).all():
        raise rows.origin.error(f"there is no time of submission: no Submit, Eligible or Start. {ADVICE}")
    rows.origin.assume("there is no Submit, so each job is taken as submitted when it started.")
    return started_ms


def _energy_kwh(rows: Rows, tracked_j: Floats) -> Floats:
    """Where Slurm measured nothing, it prints zero or the largest number that it can hold."""
    energy_j = _first(
        _counts(rows, "ConsumedEnergyRaw"),
        lambda: tracked_j,
        lambda: rows.read("ConsumedEnergy", partial(amounts, step=1000)),
    )
    measured = (energy_j > 0) & (energy_j < _MOST_ENERGY_J) & ~np.isin(energy_j, _NO_ENERGY_J)
    return np.where(measured, energy_j * ENERGY.units["j"], np.nan)
