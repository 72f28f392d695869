"""A sweep's means as people read them, for the terminal and the page."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

from slackwater.model.punctuality import jobs_harmed
from slackwater.model.units import counted
from slackwater.report.figures import (
    ABSENT,
    Cell,
    Column,
    brief,
    does_less,
    duration,
    money,
    number,
    outcome,
    percent,
    serves_worse,
    share,
)
from slackwater.report.sweep.results import Entry, Sweep, label, text


class Figure(NamedTuple):
    key: str
    heading: str
    show: Callable[[float], str]


_OF_JOBS = (
    Figure("carbon_kg", "Carbon kg", number),
    Figure("saving_pct", "Site saving", percent),
    Figure("work_saving_pct", "Work saving", percent),
    Figure("captured_pct", "Bound captured", percent),
    Figure("energy_kwh", "Energy kWh", number),
    Figure("mean_wait_s", "Mean wait", duration),
    Figure("critical_mean_wait_s", "Critical wait", duration),
    Figure("jobs_late", "Late jobs", number),
    Figure("jobs_failed", "Failed jobs", number),
    Figure("jobs_moved", "Moved jobs", number),
    Figure("peak_kw", "Peak kW", number),
    Figure("cost", "Cost", money),
)
_OF_NETWORKS = (
    Figure("carbon_kg", "Carbon kg", number),
    Figure("saving_pct", "Saving", percent),
    Figure("energy_kwh", "Energy kWh", number),
    Figure("server_energy_kwh", "Servers kWh", number),
    Figure("switch_energy_kwh", "Switches kWh", number),
    Figure("tasks_completed", "Completed tasks", number),
    Figure("tasks_failed", "Failed tasks", number),
    Figure("mean_task_s", "Task time", brief),
    Figure("mean_delay_s", "Mean delay", brief),
    Figure("mean_queued_packets", "Queued packets", number),
    Figure("delivered", "Delivered packets", number),
    Figure("dropped", "Dropped packets", number),
)
_OF_FUNCTIONS = (
    Figure("vm_hours", "VM-hours", number),
    Figure("vm_saving_pct", "VM saving", percent),
    Figure("rule_violation_pct", "Rule violations", share),
    Figure("cold_start_pct", "Cold starts", share),
    Figure("p95_latency_s", "p95 latency", brief),
    Figure("requests_rejected", "Rejected requests", number),
    Figure("requests_killed", "Killed requests", number),
    Figure("energy_kwh", "Energy kWh", number),
    Figure("carbon_kg", "Carbon kg", number),
    Figure("saving_pct", "Saving", percent),
    Figure("requests_held", "Held calls", number),
)
_FIGURES = {"jobs": _OF_JOBS, "network": _OF_NETWORKS, "functions": _OF_FUNCTIONS}
_SHORTFALLS = {
    "jobs": "more jobs were late or undone",
    "network": "fewer tasks were done",
    "functions": "clearly more rules broke or requests failed",
}


def figures(sweep: Sweep) -> list[Figure]:
    """Those that are not absent or zero throughout. That no rule broke is worth saying, though."""
    return [
        figure._replace(heading=f"Cost {sweep.currency}".strip()) if figure.key == "cost" else figure
        for figure in _FIGURES[sweep.kind]
        if any(
            entry[figure.key] or (figure.key == "rule_violation_pct" and entry["runs"])
            for entry in sweep.results
        )
    ]


def dimensions(sweep: Sweep) -> dict[str, list[str]]:
    """What tells the entries of `results` apart, with its value for each of them."""
    entries = sweep.results
    keys = dict.fromkeys(key for entry in entries for key in entry["settings"])
    columns = {key: [text(entry["settings"].get(key)) for entry in entries] for key in keys}
    columns = {key: values for key, values in columns.items() if len(set(values)) > 1}
    if len(set(zip(*columns.values(), strict=True))) < len(entries):
        columns["policy" if len(entries) > len(sweep.cases) else "name"] = [e["name"] or "" for e in entries]
    return columns


def columns(sweep: Sweep) -> list[Column]:
    """A cell for each entry of `results`. Seeds are counted once a failure has made the counts differ."""
    entries = [(entry, case[0]) for case in sweep.cases for entry in case]
    shown = [Column(f.heading, [_cell(f, *entry) for entry in entries]) for f in figures(sweep)]
    if sweep.failed:
        shown.append(Column("Finished runs", [Cell(str(entry["runs"])) for entry, _ in entries]))
    return shown


def chart(sweep: Sweep) -> dict[str, Any]:
    """The numbers behind the page's chart: for each figure and entry, the mean, ± and their wording."""
    entries = [(entry, case[0]) for case in sweep.cases for entry in case]
    return {
        "dimensions": list(dimensions(sweep).items()),
        "figures": [
            {
                "heading": figure.heading,
                "seconds": figure.show in (duration, brief),
                "percent": figure.show is percent,
                "bars": [
                    [entry[figure.key], _margin(entry, figure.key), words]
                    if (words := _cell(figure, entry, baseline).text) not in ("", ABSENT)
                    else None
                    for entry, baseline in entries
                ],
            }
            for figure in figures(sweep)
        ],
    }


def sentences(sweep: Sweep) -> list[str]:
    """The first is a headline. It leaves out any scheduler that did less work than its baseline."""
    short = [entry for case in sweep.cases for entry in case[1:] if _does_less(entry, case[0])]
    if not short:
        return _span(sweep)
    where = label(_telling(sweep, short[0])) + (f" and {len(short) - 1:,} more" if short[1:] else "")
    return [
        *(sentence.replace("in every case", "in the cases that count") for sentence in _span(sweep)),
        f"The saving leaves out {where}, where {_SHORTFALLS[sweep.kind]} than under the first policy.",
    ]


def _span(sweep: Sweep) -> list[str]:
    """Of the saving, or else of the VM-hours, the carbon, the energy or the packets' delay."""
    counts = [[entry for entry in case if not _does_less(entry, case[0])] for case in sweep.cases]
    finished = [entry for case in counts for entry in case if entry["runs"]]
    if sweep.kind == "functions" and finished:
        return _of_functions(sweep, finished, [entry for case in counts for entry in case[1:]])
    rivals = [entry for case in counts for entry in case[1:] if entry["saving_pct"] is not None]
    show: Callable[[float], str]
    if rivals:
        subject, key, show, entries = "The whole-site saving", "saving_pct", percent, rivals
        if sweep.kind == "network" and all(entry["carbon_kg"] is None for entry in rivals):
            subject = "The saving of energy"
    elif gridded := [entry for entry in finished if entry["carbon_kg"] is not None]:
        subject, key, show, entries = "Carbon", "carbon_kg", lambda kg: f"{number(kg)} kg", gridded
    elif metered := [entry for entry in finished if entry["energy_kwh"] is not None]:
        subject, key, show, entries = "Energy", "energy_kwh", lambda kwh: f"{number(kwh)} kWh", metered
    elif timed := [entry for entry in finished if entry["mean_delay_s"] is not None]:
        subject, key, show, entries = "The mean delay of a packet", "mean_delay_s", brief, timed
    else:
        return ["No packet was delivered." if finished else "No run finished."]
    return _range(sweep, subject, key, show, entries)


def _of_functions(sweep: Sweep, finished: list[Entry], rivals: list[Entry]) -> list[str]:
    if rivals := [entry for entry in rivals if entry["vm_saving_pct"] is not None]:
        said = _range(sweep, "The saving of VM-hours", "vm_saving_pct", percent, rivals)
    else:
        said = _range(sweep, "The number of VM-hours", "vm_hours", number, finished)
    every = [entry for case in sweep.cases for entry in case[1:] if entry["runs"]]
    violations = _range(sweep, "The share of rule violations", "rule_violation_pct", share, every or finished)
    return [*said, violations[0]]


def _range(
    sweep: Sweep, subject: str, key: str, show: Callable[[float], str], entries: list[Entry]
) -> list[str]:
    low, high = (extreme(entries, key=lambda entry: entry[key]) for extreme in (min, max))
    if show(low[key]) == show(high[key]):
        return [f"{subject} is {show(low[key])}{' in every case' if entries[1:] else ''}."]
    low_at, high_at = (label(_telling(sweep, entry)) for entry in (low, high))
    return [
        f"{subject} ranges from {show(low[key])} to {show(high[key])}.",
        f"It is highest with {high_at}, and lowest with {low_at}.",
    ]


def _telling(sweep: Sweep, entry: Entry) -> dict[str, str]:
    return {name: values[sweep.results.index(entry)] for name, values in dimensions(sweep).items()}


def _does_less(entry: Entry, baseline: Entry) -> bool:
    if entry.get("jobs_completed") is not None and baseline.get("jobs_completed") is not None:
        return bool(jobs_harmed(*(SimpleNamespace(**each) for each in (entry, baseline))))
    tasks = [(each.get("tasks_completed"), each.get("tasks_failed")) for each in (entry, baseline)]
    return does_less(*tasks) or serves_worse(entry, baseline)


def extent(sweep: Sweep) -> str:
    failed = f", {len(sweep.failed):,} failed" if sweep.failed else ""
    return f"{counted(len(sweep.cases), 'case')}, {counted(len(sweep.runs), 'run')}{failed}"


def legend(sweep: Sweep) -> str:
    notes = {
        "Figures are means over seeds, ± their 95% confidence interval.": len(sweep.runs) > len(sweep.cases),
        "Savings are against each case's first policy; a negative one is a loss.": len(sweep.results)
        > len(sweep.cases),
        f"One is in brackets if {_SHORTFALLS.get(sweep.kind)}.": any(
            _does_less(entry, case[0]) for case in sweep.cases for entry in case
        ),
    }
    return " ".join(note for note in notes if notes[note])


def _cell(figure: Figure, entry: Entry, baseline: Entry) -> Cell:
    mean, saving = entry[figure.key], figure.show is percent
    if mean is None:
        return Cell(ABSENT)
    if saving and entry is baseline:
        return Cell("")
    margin = _margin(entry, figure.key)
    spread = f" ± {figure.show(float(f'{margin:.2g}'))}" if margin else ""
    if saving and _does_less(entry, baseline):
        return Cell(f"({figure.show(mean)}){spread}")
    return Cell(figure.show(mean) + spread, outcome(mean) if saving else None)


def _margin(entry: Entry, key: str) -> float:
    low, high = (entry["intervals"] or {}).get(key) or (0, 0)
    return float(high - low) / 2
