"""Where a log has real start times: what really ran, and how well `run-now` reproduces it."""

from collections.abc import Sequence

import numpy as np

from slackwater.cluster import Outcomes
from slackwater.meter.held import Held, held_by_jobs
from slackwater.model.arrays import Bools, Floats, Ints
from slackwater.model.history import Fidelity, Footprint, History, Waits
from slackwater.model.jobs import JobLog, Labels
from slackwater.model.signal import Signal
from slackwater.model.site import Site
from slackwater.model.units import HOUR_MS, MINUTE_MS, SECOND_MS, UNKNOWN, WATT_MS_PER_KWH
from slackwater.model.workload import Workload

# Energy counters are read about twice a minute, so those of short jobs say little.
_SHORTEST_MEASURED_MS = 5 * MINUTE_MS
_FEWEST_MEASURED = 5


def history(workload: Workload, sites: Sequence[Site], run_now: Outcomes) -> History:
    log, held = workload.log, held_by_jobs(workload, sites)
    assert log.started_ms is not None
    from_ms, to_ms = log.started_ms, log.started_ms + log.duration_ms
    counted, kwh, kg = np.zeros(len(log), bool), np.zeros(len(log)), np.zeros(len(log))
    for index, site in enumerate(sites):
        intensity, power_w = site.grid.g_per_kwh, site.pue * held.power_w
        known_ms = Signal(intensity.edges_ms, 1.0 - np.isnan(intensity.values)).integral(from_ms, to_ms)
        here = (workload.home == index) & (from_ms != UNKNOWN) & (known_ms > log.duration_ms - 0.5)
        counted |= here
        kwh += here * power_w * log.duration_ms / WATT_MS_PER_KWH
        kg += here * power_w * intensity.integral(from_ms, to_ms) / WATT_MS_PER_KWH / 1000

    amounts = [counted, counted * log.cores * log.duration_ms / HOUR_MS, kwh, kg]
    measured_jobs, ratio = measured_over_modelled(log, held)
    return History(
        fidelity=_fidelity(log, log.started_ms, run_now),
        total=Footprint("all", int(counted.sum()), *(float(amount.sum()) for amount in amounts[1:])),
        by_user=_footprints(log.user, amounts),
        by_account=_footprints(log.account or log.namespace, amounts),
        measured_jobs=measured_jobs,
        measured_over_modelled=ratio,
    )


def measured_over_modelled(log: JobLog, held: Held) -> tuple[int, float | None]:
    """Slurm gives a job the energy of its whole hosts, so only jobs that had them alone can be compared."""
    if log.energy_kwh is None:
        return 0, None
    modelled_kwh = held.power_w * log.duration_ms / WATT_MS_PER_KWH
    # A counter that wrapped or stood still gives figures that no host could draw.
    plausible = (log.energy_kwh > modelled_kwh / 20) & (log.energy_kwh < modelled_kwh * 20)
    usable = held.whole_hosts & plausible & (log.duration_ms >= _SHORTEST_MEASURED_MS)
    if usable.sum() < _FEWEST_MEASURED:
        return 0, None
    return int(usable.sum()), float(log.energy_kwh[usable].sum() / modelled_kwh[usable].sum())


def _footprints(labels: Labels | None, amounts: list[Bools | Floats]) -> tuple[Footprint, ...]:
    if labels is None:
        return ()
    names = [*labels.names, "(not named)"]
    jobs, *sums = (np.bincount(labels.codes % len(names), amount, len(names)).tolist() for amount in amounts)
    rows = (
        Footprint(name, int(count), *figures)
        for name, count, *figures in zip(names, jobs, *sums, strict=True)
    )
    return tuple(sorted((row for row in rows if row.jobs), key=lambda row: (-row.carbon_kg, row.name)))


def _fidelity(log: JobLog, started_ms: Ints, replay: Outcomes) -> Fidelity | None:
    both = (started_ms != UNKNOWN) & replay.completed
    if not both.any():
        return None
    started_ms, cores = started_ms[both], log.cores[both]
    real = Signal.stack(started_ms, started_ms + log.duration_ms[both], cores)
    replayed = Signal.stack(replay.started_ms[both], replay.finished_ms[both], cores)
    hours_ms = np.arange(
        min(real.from_ms, replayed.from_ms), max(real.to_ms, replayed.to_ms) + HOUR_MS, HOUR_MS
    )
    real_by_hour, replayed_by_hour = (np.diff(load.area_until(hours_ms)) for load in (real, replayed))
    # Work that moved is missing from one hour and extra in another, so half the difference counts it once.
    moved = np.abs(real_by_hour - replayed_by_hour).sum() / 2
    return Fidelity(
        jobs=int(both.sum()),
        real=_waits((started_ms - log.submitted_ms[both]).clip(min=0)),
        replayed=_waits(replay.wait_ms[both]),
        load_error_pct=float(100 * moved / real_by_hour.sum()),
        real_cores=real,
        replayed_cores=replayed,
    )


def _waits(waits_ms: Ints) -> Waits:
    median_s, p95_s = np.percentile(waits_ms, [50, 95]) / SECOND_MS
    return Waits(float(median_s), float(waits_ms.mean() / SECOND_MS), float(p95_s))
