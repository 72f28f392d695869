"""Whole sites: work, transfers, idle power, PUE and money. docs/accounting.md states the rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from slackwater.meter.battery import BatteryFlow, battery_flow
from slackwater.meter.curves import power_w
from slackwater.meter.solar import blended_intensity, net_of_solar
from slackwater.meter.transfers import Transfers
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
    solar_kwh: float | None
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


@dataclass(frozen=True, eq=False)
class _SiteWork:
    """Before PUE."""

    power_w: list[Signal]
    transfers: Transfers
    kwh: float
    grams: float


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
        self._work: list[_SiteWork] = []
        by_span = timings_by_span(timings if workload.slows_down else None, len(spans))
        for index, site in enumerate(sites):
            sweep = partial(new_sweep, spans, by_span, self._demand, sites, index)
            grid = supply = site.grid.g_per_kwh.between(from_ms, to_ms)
            work = work_on_hosts(partial(sweep, grid))
            moves = _select(spans, index, Activity.TRANSFER, Activity.TRANSFER)
            transfers = Transfers(moves["from_ms"], moves["to_ms"], workload.transfer_kwh[moves["job"]] / 2)
            power_w = [work.power_w, transfers.power_w()]
            if (
                site.solar
            ):  # the panels' share depends on the whole load, so jobs' carbon takes a second sweep
                load_w, _ = self._load(spans, index, power_w, to_ms)
                supply = blended_intensity(grid, load_w, site.solar.power_w)
                work = work_on_hosts(partial(sweep, supply))
            np.add.at(work.job_kwh, moves["job"], transfers.kwh)
            np.add.at(work.job_g, moves["job"], transfers.each(supply, grid))
            self.job_energy_kwh += site.pue * work.job_kwh
            self.job_carbon_kg += site.pue * work.job_g / 1000
            kwh, grams = _kwh(work.power_w) + transfers.kwh.sum(), _weighted(work.power_w, supply)
            self._work.append(_SiteWork(power_w, transfers, kwh, grams + transfers.each(supply, grid).sum()))

    def read(self, spans: Table, to_ms: int) -> Reading:
        """`spans` must record sleep up to `to_ms`."""
        return Reading([self._read_site(spans, index, to_ms) for index in range(len(self._sites))])

    def _load(
        self, spans: Table, index: int, work_w: list[Signal], to_ms: int
    ) -> tuple[Signal, float | None]:
        """All that a site draws, and any rent."""
        site, first_host, from_ms = self._sites[index], self._first_hosts[index], self._from_ms
        if site.rent:
            held = _select(spans, index, Activity.STARTING, Activity.SAVING)
            idle_w, rent = _rented(held, site, first_host, self._demand)
        else:
            naps = _select(spans, index, Activity.ASLEEP, Activity.ASLEEP)
            idle_w, rent = _owned(naps, site, first_host, from_ms, to_ms), None
        total_w = Signal.sum(
            [*idle_w, Signal.constant(site.background_w, from_ms, to_ms), *work_w], from_ms, to_ms
        )
        return Signal(total_w.edges_ms, site.pue * total_w.values), rent

    def _read_site(self, spans: Table, index: int, to_ms: int) -> SiteReading:
        site, work, from_ms = self._sites[index], self._work[index], self._from_ms
        intensity = site.grid.g_per_kwh.between(from_ms, to_ms)
        grid_w, rent = self._load(spans, index, work.power_w, to_ms)
        solar_kwh = flow = embodied_kg = bill = None
        if site.solar:
            load_kwh, grid_w = _kwh(grid_w), net_of_solar(grid_w, site.solar.power_w)
            solar_kwh = load_kwh - _kwh(grid_w)
        if battery := site.battery:
            flow = battery_flow(battery, grid_w, intensity)
            grid_w = flow.grid_w
            embodied_kg = battery.embodied_kg * (to_ms - from_ms) / (battery.lifetime_ms or np.inf)

        def from_grid(per_kwh: Signal) -> float:
            return _weighted(grid_w, per_kwh) + site.pue * work.transfers.in_no_time(per_kwh)

        if site.prices:
            bill = from_grid(site.prices.per_kwh.between(from_ms, to_ms))
        return SiteReading(
            power_w=grid_w,
            energy_kwh=from_grid(Signal.constant(1, from_ms, to_ms)) + (solar_kwh or 0.0),
            carbon_kg=from_grid(intensity) / 1000,
            work_energy_kwh=float(site.pue * work.kwh),
            work_carbon_kg=float(site.pue * work.grams / 1000),
            cost=None if bill is None and rent is None else (bill or 0.0) + (rent or 0.0),
            solar_kwh=solar_kwh,
            battery=flow,
            embodied_carbon_kg=embodied_kg,
        )


def _select(spans: Table, site: int, first: int, last: int) -> Table:
    activity = spans["activity"]
    return spans.compress((activity >= int(first)) & (activity <= int(last)) & (spans["site"] == site))


def _kwh(power_w: Signal) -> float:
    return float((power_w.values * np.diff(power_w.edges_ms)).sum()) / WATT_MS_PER_KWH


def _weighted(power_w: Signal, per_kwh: Signal) -> float:
    """Grams, or money."""
    return float((power_w.values * np.diff(per_kwh.area_until(power_w.edges_ms))).sum()) / WATT_MS_PER_KWH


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
