"""Start each job when its run would emit least."""

from collections.abc import Iterator

import numpy as np

from slackwater.model.arrays import Floats, Ints
from slackwater.model.kernel import kernel, subkernel
from slackwater.model.units import UNKNOWN
from slackwater.policy.protocol import Decision, Hold, Release
from slackwater.policy.view import Jobs, SiteView, View

_TIE = 1e-9  # windows closer than this, relatively, differ only by rounding


class LowestWindow:
    """Decides once, on arrival, blind to other jobs: the exact minimum of the forecast, earliest on a tie."""

    on_arrival_only = True

    def decide(self, view: View) -> Iterator[Decision]:
        jobs = view.arrived
        may_wait = (
            jobs.flexible & (jobs.latest_ms > jobs.ready_ms) & jobs.allowed[np.arange(len(jobs)), jobs.site]
        )
        unknown = jobs.flexible & (jobs.estimate_ms == UNKNOWN)
        yield Release(
            jobs.index[jobs.flexible & ~may_wait & ~unknown], "Released on arrival: waiting cannot help it."
        )
        yield Release(jobs.index[~jobs.flexible], "Released on arrival: it is critical.")
        yield Release(
            jobs.index[unknown], "Released on arrival: too few jobs have finished to guess its run time."
        )
        for index, site in enumerate(view.sites):
            if (here := may_wait & ~unknown & (jobs.site == index)).any():
                yield from _decide_at(site, jobs[here])


def _decide_at(site: SiteView, jobs: Jobs) -> Iterator[Decision]:
    run_ms = np.ceil(jobs.estimate_ms / site.speed).astype(np.int64)
    forecast = site.forecast(int((jobs.latest_ms + run_ms).max()))
    if forecast is None:
        yield Release(jobs.index, "Released on arrival: there is no forecast, for want of grid data.")
        return

    latest_ms = np.minimum(jobs.latest_ms, forecast.to_ms - run_ms)
    start_ms = jobs.ready_ms.copy()
    lowest_starts(forecast.edges_ms, forecast.values, latest_ms, run_ms, start_ms)
    waits, unseen = start_ms > jobs.ready_ms, jobs.ready_ms + run_ms > forecast.to_ms
    yield Release(jobs.index[unseen], "Released on arrival: it would outlast the forecast.")
    yield Release(
        jobs.index[~waits & ~unseen], "Released on arrival: no later start is forecast to be cleaner."
    )

    ready_ms, start_ms, run_ms = jobs.ready_ms[waits], start_ms[waits], run_ms[waits]
    yield Hold(
        jobs.index[waits],
        "Held until {start_at}, for a forecast of {then:.0f} g/kWh over its run instead of {now:.0f}.",
        until_ms=start_ms,
        figures={
            "start_at": start_ms,
            "then": forecast.integral(start_ms, start_ms + run_ms) / run_ms,
            "now": forecast.integral(ready_ms, ready_ms + run_ms) / run_ms,
        },
    )


@kernel
def lowest_starts(edges_ms: Ints, values: Floats, latest_ms: Ints, run_ms: Ints, start_ms: Ints) -> None:
    """Move each start to where its window's integral is least, no later than `latest_ms`."""
    for job in range(len(start_ms)):
        if start_ms[job] < latest_ms[job]:
            start_ms[job] = _lowest_start(edges_ms, values, start_ms[job], latest_ms[job], run_ms[job])


@subkernel
def _lowest_start(edges_ms: Ints, values: Floats, start_ms: int, latest_ms: int, run_ms: int) -> int:
    # The integral changes linearly until either end of the window meets an edge, so only those starts count.
    tail = head = 0
    best_ms, change, least_change = start_ms, 0.0, 0.0
    while start_ms < latest_ms:
        while edges_ms[tail + 1] <= start_ms:
            tail += 1
        while edges_ms[head + 1] <= start_ms + run_ms:
            head += 1
        next_ms = min(edges_ms[tail + 1], edges_ms[head + 1] - run_ms, latest_ms)
        change += (values[head] - values[tail]) * (next_ms - start_ms)
        start_ms = next_ms
        if change < least_change - _TIE * run_ms * (1.0 + values[tail]):
            best_ms, least_change = start_ms, change
    return best_ms
