"""Figures as people read them, and the table of policies that the terminal and the page share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from slackwater.model.results import Comparison
from slackwater.model.units import SECOND_MS, format_duration

ABSENT = "n/a"
JOB_WAIT = "A wait is all of a job's time between submission and finish that is not on a host."
_NOISE_PCT = 1e-7  # equal sums, added in another order, differ by less
_BRIEF_UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6}
_AS_MANY = 0.99  # when metering ends early, a few more or fewer tasks are still going
_MORE_VIOLATIONS_PCT = 2  # of all requests, as is the next
_MORE_FAILED_PCT = 0.1

_Tasks = tuple[float | None, float | None]  # completed, and failed
Outcome = Literal["saving", "loss", "zero"]


def outcome(saving_pct: float) -> Outcome:
    return "zero" if abs(saving_pct) < _NOISE_PCT else "saving" if saving_pct > 0 else "loss"


def number(value: float) -> str:
    """Three digits, but never with whole units rounded away."""
    if 1e-9 <= abs(value) < 1e-4:  # where the next line would write an exponent
        return f"{float(f'{value:.3g}'):.11f}".rstrip("0")
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def percent(pct: float) -> str:
    """Only a zero reads as 0%, and the smallest loss keeps its sign."""
    if outcome(pct) == "zero":
        return "0%"
    if abs(pct) >= 1:
        return f"{pct:,.1f}%"
    return f"{pct:.2f}%" if abs(pct) >= 0.01 else f"{float(f'{pct:.1g}'):.7f}".rstrip("0") + "%"


def share(pct: float) -> str:
    """A percentage that is neither a saving nor a loss."""
    return percent(pct)


def money(amount: float) -> str:
    return f"{amount:,.0f}" if abs(amount) >= 1000 else f"{amount:.2f}"


def duration(seconds: float) -> str:
    return format_duration(seconds * SECOND_MS)


def brief(seconds: float) -> str:
    """A duration as short as a packet's."""
    rounded = float(f"{seconds:.3g}")
    unit, size = next((each for each in _BRIEF_UNITS.items() if rounded >= each[1]), ("ns", 1e-9))
    return f"{number(rounded / size)} {unit}" if seconds else "0 s"


def does_less(tasks: _Tasks, baseline: _Tasks) -> bool:
    """Whether a scheduler fails more tasks than the baseline, or leaves clearly more unfinished."""
    return (tasks[1] or 0) > (baseline[1] or 0) or (tasks[0] or 0) < _AS_MANY * (baseline[0] or 0)


def serves_worse(figures: Mapping[str, Any], baseline: Mapping[str, Any]) -> bool:
    """Whether a policy for functions breaks clearly more rules than the baseline, or fails clearly more."""

    def more(*keys: str) -> float:
        return float(sum((figures.get(key) or 0) - (baseline.get(key) or 0) for key in keys))

    failed_pct = 100 * more("requests_rejected", "requests_killed") / (figures.get("requests") or 1)
    return more("rule_violation_pct") > _MORE_VIOLATIONS_PCT or failed_pct > _MORE_FAILED_PCT


@dataclass(frozen=True)
class Cell:
    text: str
    tone: Outcome | None = None


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[Cell]  # one for each row


def carbon_columns(comparison: Comparison) -> list[Column]:
    """What each policy would save."""
    return columns_of(
        comparison.results,
        ("Carbon kg", "carbon_kg", number),
        ("Site saving", "saving_pct", percent),
        ("Work saving", "work_saving_pct", percent),
        ("Bound captured", "captured_pct", percent),
        ("Vs best site", "saving_vs_best_site_pct", percent),
        ("Local work", "local_work_pct", share),
    )


def cost_columns(comparison: Comparison) -> list[Column]:
    """What it would cost in delay, power and money."""
    failures = any(result.jobs_failed for result in comparison.results)
    return columns_of(
        comparison.results,
        ("Mean wait", "mean_wait_s", duration),
        ("p95 wait", "p95_wait_s", duration),
        ("Critical wait", "critical_mean_wait_s", duration),
        ("Late jobs", "jobs_late", number),
        *([("Failed jobs", "jobs_failed", number)] if failures else []),
        ("Peak kW", "peak_kw", number),
        (f"Cost {comparison.currency}".strip(), "cost", money),
    )


def volume_columns(comparison: Comparison) -> list[Column]:
    """What only the page has room for."""
    return columns_of(
        comparison.results,
        ("Energy kWh", "energy_kwh", number),
        ("Held jobs", "jobs_held", number),
        ("Moved jobs", "jobs_moved", number),
        ("Critical pending", "critical_pending", number),
        ("Completed jobs", "jobs_completed", number),
    )


def columns_of(rows: Sequence[object], *fields: tuple[str, str, Callable[[float], str]]) -> list[Column]:
    """The first row is the baseline. A field that applies to no row gets no column."""
    columns = []
    for heading, field, show in fields:
        values = [getattr(row, field) for row in rows]
        cells = [
            Cell(ABSENT) if value is None else Cell(show(value), outcome(value) if show is percent else None)
            for value in values
        ]
        if field in ("saving_pct", "work_saving_pct", "captured_pct"):  # nothing against itself
            values, cells[0] = values[1:], Cell("")
        if any(value is not None for value in values):
            columns.append(Column(heading, cells))
    return columns
