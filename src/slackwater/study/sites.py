"""A scenario's sites, from its keys."""

import math
from collections.abc import Callable
from itertools import combinations
from pathlib import Path

from slackwater.model.errors import InputError
from slackwater.model.signal import Grid
from slackwater.model.site import MAX_HOSTS, Rent, Site
from slackwater.model.workload import Draw
from slackwater.study import schema
from slackwater.study.keys import Price
from slackwater.study.sections.failures import build_outages
from slackwater.study.sections.scheduler import QueueKeys, build_scheduler


def build_sites(keys: schema.ScenarioKeys, read_grid: Callable[[Path], Grid]) -> tuple[Site, ...]:
    _check(keys)
    shared = build_scheduler(keys.shared_queue, keys.placement) if keys.shared_queue else None
    everywhere = build_outages(keys.failures, [keys.seed, Draw.OUTAGES, 0])
    sites = tuple(
        Site(
            name=site.name,
            grid=read_grid(site.grid),
            hosts=tuple(group.build(number) for number, group in enumerate(site.hosts)),
            scheduler=shared or build_scheduler(site.queue or QueueKeys(), site.placement or keys.placement),
            pue=site.pue,
            price_per_kwh=_amount(site.price),
            rent=_rent(site.rent) if site.rent else None,
            outages=everywhere + build_outages(site.failures, [keys.seed, Draw.OUTAGES, 1 + index]),
            battery=site.battery.build() if site.battery else None,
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
    if sum(group.count for site in keys.sites for group in site.hosts) > MAX_HOSTS:
        raise InputError(f"the sites have more than the limit of {MAX_HOSTS:,} hosts in all.")
    if len({group.gpu_cores is None for site in keys.sites for group in site.hosts if group.gpus}) > 1:
        raise InputError(
            "`gpu_cores` changes what jobs' `gpus` count. Give it for all hosts with GPUs, or none."
        )
    if any(site.rent and site.background for site in keys.sites):
        raise InputError("a rented site is charged only for what jobs hold. Remove its `background`.")
    if keys.shared_queue and any(site.queue or site.placement for site in keys.sites):
        raise InputError(
            "with `shared_queue`, a site cannot have its own `queue` or `placement`. Remove one."
        )


def _amount(price: Price | None) -> float | None:
    return price.amount if price else None


def _rent(keys: schema.RentKeys) -> Rent:
    cores, gpus = (math.inf if limit is None else limit for limit in (keys.quota.cores, keys.quota.gpus))
    return Rent(_amount(keys.price), _amount(keys.gpu_price), cores, gpus)
