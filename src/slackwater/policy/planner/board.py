"""The coming days of each pool of hosts: what energy will cost there, and how much room there will be."""

import numpy as np

from slackwater.model.arrays import Floats, Ints
from slackwater.model.errors import InputError
from slackwater.model.signal import Signal
from slackwater.model.units import HOUR_MS
from slackwater.policy.planner.failures import up_share
from slackwater.policy.planner.tables import MINUTE, MINUTES, SLOT, SLOT_H, SLOTS
from slackwater.policy.view import SiteView, View

_SLOT_MS = round(SLOT_H * HOUR_MS)
_AHEAD_H: Floats = SLOT_H * np.arange(SLOTS, dtype=np.float64)
_TWO_DAYS = round(48 / SLOT_H)

# A full slot's price, as a share of the spread of costs. Dearer room goes unused; cheaper, it queues.
_FULL_PRICE = 0.6
# Room has a price sooner in a later slot, since more may yet turn up to need it.
_CROWDED_FROM = np.interp(_AHEAD_H, [0, 2], [0.955, 0.85])


class Board:
    """Columns have a row for each pool. `g_per_money` is how much carbon a unit of money is worth."""

    def __init__(self, view: View, g_per_money: float) -> None:
        self.from_ms = view.now_ms - view.now_ms % _SLOT_MS
        self.slots = np.zeros((len(view.pools), SLOTS), SLOT)
        self.minutes = np.zeros((len(view.pools), MINUTES), MINUTE)
        self.known_h = np.zeros(len(view.pools))  # how far its forecast reaches; inf if to the last slot
        self.weighs_money = g_per_money > 0
        self.reliability = [site.reliability for site in view.sites]
        self._edges_ms: Ints = self.from_ms + _SLOT_MS * np.arange(SLOTS + 1)
        for number, site in enumerate(view.sites):
            self._fill(view, number, site, g_per_money)

        soon = self.slots[self.known_h > 0, :_TWO_DAYS]
        costs = soon["g_per_kwh"] + soon["money_g_per_kwh"]
        cheapest = 0.0 if soon["spare_solar_kw"].any() else costs.min(initial=np.inf)
        self.slots["full_g_per_kwh"] = _FULL_PRICE * max(costs.max(initial=0.0) - cheapest, 0.0)
        self.slots["crowded_from"] = _CROWDED_FROM
        self.usual_g_per_kwh = np.zeros(len(view.pools))
        self.usual_g_per_kwh[self.known_h > 0] = np.abs(costs).mean(axis=1)

    def hours(self, instants_ms: Ints | int) -> Floats:
        return np.asarray((instants_ms - self.from_ms) / HOUR_MS)

    def instants_ms(self, hours: Floats) -> Ints:
        return self.from_ms + np.round(hours * HOUR_MS).astype(np.int64)

    def mean_over(self, column: str, pool: Ints, from_h: Floats, to_h: Floats) -> Floats:
        """Of a cost per kWh, for each of some periods. What the panels supply to the booked load is free."""
        from_panels = (self.slots["spare_solar_kw"] / np.maximum(self.slots["kw"], 1e-9)).clip(max=1)
        costs = self.slots[column] * (1 - from_panels)
        at = np.array([from_h, np.maximum(to_h, from_h + 1e-3)]) / SLOT_H
        slot = np.minimum(at, SLOTS - 1).astype(int)
        until = costs.cumsum(axis=1)[pool, slot] + costs[pool, slot] * (at - slot - 1)
        return np.asarray((until[1] - until[0]) / (at[1] - at[0]))

    def _fill(self, view: View, number: int, site: SiteView, g_per_money: float) -> None:
        pools = [p for p, pool in enumerate(view.pools) if pool.site == number]
        to_ms, slots = int(self._edges_ms[-1]), self.slots
        slots["up"][pools] = up_share(self.reliability[number], _AHEAD_H)
        if g_per_money and site.price_per_kwh is None and not _has_rent(site):
            raise InputError(f"carbon_price: {site.name} has no `price` or rent, so it would pass for free.")
        if not (grid := site.grid_forecast(to_ms)) or grid.to_ms <= view.now_ms:
            return
        self.known_h[pools] = np.inf if grid.to_ms >= to_ms else (grid.to_ms - self.from_ms) / HOUR_MS
        slots["g_per_kwh"][pools] = self._by_slot(grid)
        if g_per_money and site.price_per_kwh is not None:
            prices = site.price_forecast(to_ms)
            slots["money_g_per_kwh"][pools] = g_per_money * (
                self._by_slot(prices) if prices else site.price_per_kwh
            )
        if solar_w := site.solar_forecast(to_ms):
            for p in pools:
                pool = view.pools[p]
                spare_w = self._by_slot(solar_w) * min(pool.cores / site.cores, 1) - pool.idle_w
                slots["spare_solar_kw"][p] = spare_w.clip(min=0) / 1000

    def _by_slot(self, signal: Signal) -> Floats:
        """What is not known, and all time after the last slot, takes the mean."""
        values = signal.resampled(self._edges_ms).values
        known = ~np.isnan(values)
        mean = values[known].mean() if known.any() else 0.0
        return np.append(np.where(known, values, mean)[:-1], mean)


def _has_rent(site: SiteView) -> bool:
    return site.rent is not None and (site.rent.per_core_hour, site.rent.per_gpu_hour) != (None, None)
