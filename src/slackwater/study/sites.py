"""A scenario's sites, from its keys."""

import math
from collections.abc import Callable
from itertools import combinations
from pathlib import Path

import numpy as np

from slackwater.formats import read_outages
from slackwater.model.arrays import Floats, Ints
from slackwater.model.errors import InputError
from slackwater.model.failures import Outages
from slackwater.model.power import Curve, PowerModel
from slackwater.model.signal import Grid
from slackwater.model.site import HostGroup, Rent, Scheduler, Site, Sleep, Weigher
from slackwater.model.units import DAY_MS
from slackwater.model.workload import Draw
from slackwater.study import schema
from slackwater.study.keys import Price

_OUTAGES_DRAWN = 2**16  # then they repeat


def build_sites(keys: schema.ScenarioKeys, read_grid: Callable[[Path], Grid]) -> tuple[Site, ...]:
    _check(keys)
    shared = _scheduler(keys.shared_queue, keys.placement) if keys.shared_queue else None
    sites = tuple(
        Site(
            name=site.name,
            grid=read_grid(site.grid),
            hosts=tuple(_host_group(group, number) for number, group in enumerate(site.hosts)),
            scheduler=shared
            or _scheduler(site.queue or schema.QueueKeys(), site.placement or keys.placement),
            pue=site.pue,
            price_per_kwh=_amount(site.price),
            rent=_rent(site.rent) if site.rent else None,
            outages=_outages(site.failures, [keys.seed, Draw.OUTAGES, index]) if site.failures else None,
            background_w=site.background,
        )
        for index, site in enumerate(keys.sites)
    )
    for one, other in combinations(sites, 2):
        if one.grid.kind.differs_from(other.grid.kind):
            raise InputError(
                f"{one.grid.source} ({one.grid.kind}) and {other.grid.source} ({other.grid.kind}) count "
                "carbon differently, so their sites cannot be compared. Use one kind of signal for all."
            )
    return sites


def currency(keys: schema.ScenarioKeys) -> str:
    prices = [site.price for site in keys.sites]
    prices += [price for site in keys.sites if site.rent for price in (site.rent.price, site.rent.gpu_price)]
    named = {price.currency for price in prices if price and price.currency}
    if len(named) > 1:
        raise InputError(f"prices are in {' and '.join(sorted(named))}. Give them all in one currency.")
    return "".join(named)


def _check(keys: schema.ScenarioKeys) -> None:
    names = [site.name for site in keys.sites]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two sites are named {repeated[0]!r}. Give each its own name.")
    if sum(group.count for site in keys.sites for group in site.hosts) > schema.MAX_HOSTS:
        raise InputError(f"the sites have more than the limit of {schema.MAX_HOSTS:,} hosts in all.")
    if any(site.rent and site.background for site in keys.sites):
        raise InputError("a rented site is charged only for what jobs hold. Remove its `background`.")
    if keys.shared_queue and any(site.queue or site.placement for site in keys.sites):
        raise InputError(
            "with `shared_queue`, a site cannot have its own `queue` or `placement`. Remove one."
        )


def _scheduler(queue: schema.QueueKeys, placement: schema.PlacementKeys) -> Scheduler:
    weights = {schema.by_name(Weigher)[name]: weight for name, weight in placement.weighers.items()}
    return Scheduler(queue.order, queue.depth, queue.ageing, placement.max_jobs, weights)


def _host_group(keys: schema.HostKeys, number: int) -> HostGroup:
    return HostGroup(
        name=keys.name or str(number),
        count=keys.count,
        cores=keys.cores,
        power=_power_model(keys.power),
        memory_mib=keys.memory or math.inf,
        speed=keys.speed,
        gpus=keys.gpus,
        gpu_power=_power_model(keys.gpu_power) if keys.gpu_power else None,
        sleep=Sleep(keys.sleep.power, keys.sleep.after, keys.sleep.wake) if keys.sleep else None,
        background=keys.background,
    )


def _power_model(keys: schema.PowerKeys) -> PowerModel:
    curve = schema.by_name(Curve)[keys.curve]
    if keys.points:
        return PowerModel(curve, keys.points[0], keys.points[1], points=tuple(sorted(keys.points.items())))
    peak_w = keys.peak or 0.0
    return PowerModel(curve, peak_w if curve == Curve.CONSTANT else keys.idle or 0.0, peak_w, keys.shape)


def _amount(price: Price | None) -> float | None:
    return price.amount if price else None


def _rent(keys: schema.RentKeys) -> Rent:
    cores, gpus = (math.inf if limit is None else limit for limit in (keys.quota.cores, keys.quota.gpus))
    return Rent(_amount(keys.price), _amount(keys.gpu_price), cores, gpus)


def _outages(keys: schema.FailureKeys, seed: list[int]) -> Outages:
    if keys.file:
        return read_outages(keys.file)
    assert keys.interval
    assert keys.duration
    random = np.random.default_rng(seed)
    return Outages(
        _draw_ms(keys.interval, random), _draw_ms(keys.duration, random), np.full(_OUTAGES_DRAWN, keys.hosts)
    )


def _draw_ms(keys: schema.Distribution, random: np.random.Generator) -> Ints:
    shape, size = keys.shape, _OUTAGES_DRAWN
    with_mean_one: dict[str, Callable[[], Floats]] = {
        "constant": lambda: np.ones(size),
        "exponential": lambda: random.exponential(1, size),
        "weibull": lambda: random.weibull(shape, size) / math.gamma(1 + 1 / shape),
        "gamma": lambda: random.gamma(shape, 1 / shape, size),
        "log-normal": lambda: random.lognormal(-(shape**2) / 2, shape, size),
    }
    return (keys.mean * with_mean_one[keys.distribution]()).clip(1, 36_500 * DAY_MS).round().astype(np.int64)
