"""Whole sites: work, transfers, idle power, PUE and money. docs/accounting.md states the rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from slackwater.meter.battery import BatteryFlow, battery_flow
from slackwater.meter.curves import power_w
from slackwater.meter.work import NO_POWER, new_sweep, timings_by_span, work_on_hosts
from slackwater.model.arrays import Floats, Table
from slackwater.model.demand import Demand, demand_of
from slackwater.model.signal import Signal
from slackwater.model.site import Site
from slackwater.model.spans import Activity
from slackwater.model.units import HOUR_MS, WATT_MS_PER_KWH
from slackwater.model.workload import Workload


@dataclass(frozen=True, eq=False)
class SiteReading:
    power_w: Signal  # from the grid
    energy_kwh: float
    carbon_kg: float
    work_energy_kwh: float
    work_carbon_kg: float
    cost: float | None
    battery: BatteryFlow | None
    embodied_carbon_kg: float | None


@dataclass(frozen=True, eq=False)
class Reading:
    sites: Sequence[SiteReading]

    def total(self, figure: str) -> float:
        return float(sum(getattr(site, figure) for site in self.sites))

    @property
    def cost(self) -> float | None:
        """None unless every site has a price: a part of the bill would pass for a saving."""
        return None if any(site.cost is None for site in self.sites) else self.total("cost")

    @property
    def peak_kw(self) -> float:
        first, *others = (site.power_w for site in self.sites)
        total = Signal.sum([first, *others], first.from_ms, first.to_ms) if others else first
        return float(total.values.max(initial=0.0)) / 1000


class Meter:
    """Meters one run. The work is swept once; idle power depends on the period, and is added by `read`.

    Every site's grid must cover the period, and the period must contain all the work.
    """

    def __init__(
        self,
        spans: Table,
        timings: Table,
        workload: Workload,
        sites: Sequence[Site],
        from_ms: int,
        to_ms: int,
    ) -> None:
        self._sites, self._from_ms, self._demand = sites, from_ms, demand_of(workload, sites)
        self._first_hosts = np.cumsum([0, *(site.host_count for site in sites)]).tolist()
        self.job_energy_kwh, self.job_carbon_kg = np.zeros((2, len(workload.log)))
        self._work: list[tuple[list[Signal], float, float]] = []
        by_span = timings_by_span(timings if workload.slows_down else None, len(spans))
        for index, site in enumerate(sites):
            intensity = site.grid.g_per_kwh.between(from_ms, to_ms)
            work = work_on_hosts(partial(new_sweep, spans, by_span, self._demand, sites, index, intensity))
            moves = _select(spans, index, Activity.TRANSFER, Activity.TRANSFER)
            moves_kwh = workload.transfer_kwh[moves["job"]] / 2
            moves_w, moves_g = _transfers(moves, moves_kwh, intensity)
            np.add.at(work.job_kwh, moves["job"], moves_kwh)
            np.add.at(work.job_g, moves["job"], moves_g)
            self.job_energy_kwh += site.pue * work.job_kwh
            self.job_carbon_kg += site.pue * work.job_g / 1000
            kwh, grams = _integrate(work.power_w, intensity)
            self._work.append(([work.power_w, moves_w], kwh + moves_kwh.sum(), grams + moves_g.sum()))

    def read(self, spans: Table, to_ms: int) -> Reading:
        """`spans` must record sleep up to `to_ms`."""
        return Reading([self._read_site(spans, index, to_ms) for index in range(len(self._sites))])

    def _read_site(self, spans: Table, index: int, to_ms: int) -> SiteReading:
        site, first_host, from_ms = self._sites[index], self._first_hosts[index], self._from_ms
        rent = None
        if site.rent:
            held = _select(spans, index, Activity.STARTING, Activity.SAVING)
            hosts_w, rent = _rented(held, site, first_host, self._demand)
        else:
            hosts_w = _owned(
                _select(spans, index, Activity.ASLEEP, Activity.ASLEEP), site, first_host, from_ms, to_ms
            )
        idle_w = Signal.sum([*hosts_w, Signal.constant(site.background_w, from_ms, to_ms)], from_ms, to_ms)
        intensity = site.grid.g_per_kwh.between(from_ms, to_ms)
        idle_kwh, idle_g = _integrate(idle_w, intensity)

        work_w, work_kwh, work_g = self._work[index]
        total_w = Signal.sum([idle_w, *work_w], from_ms, to_ms)
        total_w = Signal(total_w.edges_ms, site.pue * total_w.values)
        energy_kwh, grams = site.pue * (idle_kwh + work_kwh), site.pue * (idle_g + work_g)
        flow, embodied_kg = None, None
        if battery := site.battery:
            flow = battery_flow(battery, total_w, intensity)
            stored_kwh, stored_g = _integrate(flow.charging_w, intensity)
            total_w, energy_kwh, grams = flow.grid_w, energy_kwh + stored_kwh, grams + stored_g
            embodied_kg = battery.embodied_kg * (to_ms - from_ms) / (battery.lifetime_ms or np.inf)

        bill = None if site.price_per_kwh is None else site.price_per_kwh * float(energy_kwh)
        return SiteReading(
            power_w=total_w,
            energy_kwh=float(energy_kwh),
            carbon_kg=float(grams / 1000),
            work_energy_kwh=float(site.pue * work_kwh),
            work_carbon_kg=float(site.pue * work_g / 1000),
            cost=None if bill is None and rent is None else (bill or 0.0) + (rent or 0.0),
            battery=flow,
            embodied_carbon_kg=embodied_kg,
        )


def _select(spans: Table, site: int, first: int, last: int) -> Table:
    activity = spans["activity"]
    return spans.compress((activity >= int(first)) & (activity <= int(last)) & (spans["site"] == site))


def _integrate(power: Signal, intensity: Signal) -> tuple[float, float]:
    """Kilowatt-hours and grams."""
    kwh = (power.values * np.diff(power.edges_ms)).sum() / WATT_MS_PER_KWH
    return kwh, (power.values * np.diff(intensity.area_until(power.edges_ms))).sum() / WATT_MS_PER_KWH


def _transfers(moves: Table, kwh: Floats, intensity: Signal) -> tuple[Signal, Floats]:
    """Their power, and each one's grams. One that takes no time has energy but adds nothing to the peak."""
    from_ms, to_ms = moves["from_ms"], moves["to_ms"]
    length_ms = (to_ms - from_ms).clip(min=1)
    g_per_kwh = np.where(
        to_ms > from_ms, intensity.integral(from_ms, to_ms) / length_ms, intensity.at(from_ms)
    )
    return Signal.stack(
        from_ms, to_ms, kwh * WATT_MS_PER_KWH / length_ms * (to_ms > from_ms)
    ), kwh * g_per_kwh


def _per_host(site: Site, by_group: list[float]) -> Floats:
    return np.repeat(np.array(by_group, float), [group.count for group in site.hosts])


def idle_hosts_w(site: Site) -> Floats:
    """What each host draws when awake and without jobs."""
    return _per_host(
        site,
        [power_w(g.power, g.background) + g.gpus * power_w(g.gpu_power or NO_POWER, 0) for g in site.hosts],
    )


def _owned(naps: Table, site: Site, first_host: int, from_ms: int, to_ms: int) -> list[Signal]:
    awake_w = idle_hosts_w(site)
    change_w = _per_host(site, [g.sleep.power_w if g.sleep else 0.0 for g in site.hosts]) - awake_w
    return [
        Signal.constant(awake_w.sum(), from_ms, to_ms),
        Signal.stack(naps["from_ms"], naps["to_ms"], change_w[naps["host"] - first_host]),
    ]


def _rented(held: Table, site: Site, first_host: int, demand: Demand) -> tuple[list[Signal], float | None]:
    """The idle power of the cores and GPUs that jobs hold, and the rent for them."""
    assert site.rent
    host, hours = held["host"] - first_host, (held["to_ms"] - held["from_ms"]) / HOUR_MS
    cores = demand.cores[held["job"]] * held["share"]
    gpus = demand.gpu_amount[held["job"]] * np.bitwise_count(held["gpus"])
    core_w = _per_host(site, [power_w(g.power, 0) / g.cores for g in site.hosts])
    gpu_w = _per_host(site, [power_w(g.gpu_power or NO_POWER, 0) / (g.gpu_cores or 1) for g in site.hosts])
    idle_w = Signal.stack(held["from_ms"], held["to_ms"], cores * core_w[host] + gpus * gpu_w[host])
    if site.rent.per_core_hour is None and site.rent.per_gpu_hour is None:
        return [idle_w], None
    per_hour = cores * (site.rent.per_core_hour or 0.0) + gpus * (site.rent.per_gpu_hour or 0.0)
    return [idle_w], float((per_hour * hours).sum())
