from slackwater import Hold, Release

DAY_MS = 86_400_000


class BelowAverage:
    """Hold jobs until the grid is cleaner, by a margin, than the mean forecast for the coming day."""

    def __init__(self, margin=0.1):
        self.margin = margin

    def decide(self, view):
        for number, site in enumerate(view.sites):
            held, new = view.held[view.held.site == number], view.arrived[view.arrived.site == number]
            forecast = site.forecast(view.now_ms + DAY_MS)
            if forecast is None:
                yield Release(held.index, "There is no forecast to wait for.")
                continue
            now, day = forecast.at(view.now_ms), forecast.between(view.now_ms, view.now_ms + DAY_MS).mean()
            reason = f"The grid is at {now:.0f} g/kWh, against {day:.0f} over the day."
            if now <= (1 - self.margin) * day:
                yield Release(held.index, reason)
            else:
                yield Hold(new.index, reason, until_ms=new.latest_ms)
