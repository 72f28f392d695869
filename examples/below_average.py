"""A policy of one's own. Name it in a scenario as `use: below_average.py:BelowAverage`."""

from slackwater import Release

DAY_MS = 86_400_000


class BelowAverage:
    """Release jobs only while the grid is forecast to be cleaner than over the coming day."""

    def __init__(self, margin=0.1):
        self.margin = margin

    def decide(self, view):
        for index, site in enumerate(view.sites):
            here = view.held.index[view.held.site == index]
            forecast = site.forecast(view.now_ms + DAY_MS)
            if forecast is None:
                yield Release(here, "There is no forecast to wait for.")
                continue
            now, day = forecast.at(view.now_ms), forecast.between(view.now_ms, view.now_ms + DAY_MS).mean()
            if now <= (1 - self.margin) * day:
                yield Release(here, f"The grid is at {now:.0f} g/kWh, against {day:.0f} over the day.")
