"""All that a ledger records of one job."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from slackwater.ledger.decisions import reason_of
from slackwater.ledger.reader import Ledger, forecast_in
from slackwater.ledger.tables import DECISIONS, FORECASTS, LOOKS, OUTCOMES, REQUESTS, SPANS
from slackwater.model.arrays import Ints
from slackwater.model.signal import Signal
from slackwater.model.units import DAY_MS

_WORK = ("running", "saving")


@dataclass(frozen=True)
class Said:
    at_ms: int
    action: str
    reason: str
    call: int  # of the policy; the ledger has all that it looked at in that call


@dataclass(frozen=True)
class Stretch:
    activity: str
    site: str
    hosts: list[int]
    from_ms: int
    to_ms: int


@dataclass(frozen=True)
class Course:
    """What became of the job under one policy."""

    policy: str
    decisions: list[Said]
    stretches: list[Stretch]
    outcome: dict[str, Any] | None  # None while it has not ended
    forecast_g_per_kwh: float | None  # over its run, by the last forecast that the policy saw before deciding
    grid_g_per_kwh: float | None  # as it turned out
    energy_kwh: float  # these three are of its work, in the periods that are closed
    measured_kwh: float
    carbon_kg: float


@dataclass(frozen=True)
class Story:
    request: dict[str, Any]
    course: Course
    baseline: Course | None  # None if that is the policy asked for
    signals: dict[str, str]  # by site that it ran at
    simulated: bool


def stories(ledger: Ledger, run: str, job_id: str) -> list[Story]:
    """One for each job with that id."""
    return [_story(ledger, run, np.array([job])) for job in ledger.jobs_with_id(job_id)]


def _story(ledger: Ledger, run: str, job: Ints) -> Story:
    (request,), sites = ledger.rows(REQUESTS, jobs=job).to_pylist(), [site["name"] for site in ledger.sites]
    parents = ledger.rows(REQUESTS, jobs=np.sort(request["parents"] or []))["id"].to_pylist()
    course, first = _course(ledger, run, job, sites), ledger.runs[0]
    return Story(
        request | {"home": sites[request["home"] or 0], "parents": parents},
        course,
        None if run == first else _course(ledger, first, job, sites),
        {each.site: ledger.grid_source(each.site, (each.from_ms, each.to_ms)) for each in course.stretches},
        simulated=ledger.about["origin"] == "simulation",
    )


def _course(ledger: Ledger, run: str, job: Ints, sites: list[str]) -> Course:
    (submitted_ms,) = ledger.rows(REQUESTS, jobs=job)["submitted_ms"].to_pylist()
    decided = ledger.rows(DECISIONS, run, jobs=job).to_pylist()
    # Arrivals are handed over in batches, at the time of the first.
    said = [
        Said(max(row["at_ms"], submitted_ms), row["action"], reason_of(row), row["call"]) for row in decided
    ]
    stretches = _stretches(ledger.rows(SPANS, run, jobs=job).sort_by("from_ms").to_pylist(), sites)
    ran = [each for each in stretches if each.activity in _WORK]
    outcomes = [
        row | {"site": sites[row["site"] or 0]} for row in ledger.rows(OUTCOMES, run, jobs=job).to_pylist()
    ]
    period = (stretches[0].from_ms, max(each.to_ms for each in stretches)) if stretches else (0, 0)
    charges = [
        row for each in ledger.statements(run, period) for row in ledger.charges(each, job).to_pylist()
    ]

    def last_forecast(stretch: Stretch) -> Signal | None:
        calls_ms = [row["at_ms"] for row in decided if row["at_ms"] <= stretch.from_ms]
        return _last_forecast(ledger, run, sites.index(stretch.site), calls_ms[-1]) if calls_ms else None

    return Course(
        run,
        said,
        stretches,
        outcomes[0] if outcomes else None,
        _mean_over(ran, [last_forecast(each) for each in ran]),
        _mean_over(ran, [ledger.signal(each.site, "grid", (each.from_ms, each.to_ms)) for each in ran]),
        *(sum(row[name] for row in charges) for name in ("energy_kwh", "measured_kwh", "carbon_kg")),
    )


def _stretches(spans: list[dict[str, Any]], sites: list[str]) -> list[Stretch]:
    """Spans on several hosts at once are one, and so are those that follow on at one site."""
    stretches: list[Stretch] = []
    for span in spans:
        activity = "running" if span["activity"] in _WORK else span["activity"]
        hosts = [] if span["host"] is None else [span["host"]]
        now = Stretch(activity, sites[span["site"]], hosts, span["from_ms"], span["to_ms"])
        last = stretches[-1] if stretches else None
        if last and (last.activity, last.site) == (activity, now.site) and now.from_ms <= last.to_ms:
            stretches[-1] = Stretch(
                activity, now.site, sorted({*last.hosts, *hosts}), last.from_ms, max(last.to_ms, now.to_ms)
            )
        elif now.to_ms > now.from_ms or activity == "transfer":
            stretches.append(now)
    return stretches


def _last_forecast(ledger: Ledger, run: str, site: int, at_ms: int) -> Signal | None:
    of_carbon = pc.field("what").isin(["forecast", "grid_forecast"]) & pc.field("forecast").is_valid()
    looks = ledger.rows(LOOKS, run, (at_ms - DAY_MS, at_ms))
    for look in looks.filter(of_carbon & (pc.field("site") == site))[-1:].to_pylist():
        issued = look["issued_ms"], look["issued_ms"]
        return forecast_in(ledger.blocks(FORECASTS, "", issued), look["issued_ms"], look["forecast"])
    return None


def _mean_over(stretches: list[Stretch], signals: list[Signal | None]) -> float | None:
    area = 0.0
    for stretch, signal in zip(stretches, signals, strict=True):
        if not signal or not signal.covers(stretch.from_ms, stretch.to_ms):
            return None
        area += float(signal.integral(stretch.from_ms, stretch.to_ms))
    return area / sum(each.to_ms - each.from_ms for each in stretches) if stretches else None
