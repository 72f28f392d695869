"""The quick form: a scenario drafted from nothing but a job log and grid data."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slackwater.model.arrays import Floats
from slackwater.model.errors import InputError
from slackwater.model.jobs import JobLog
from slackwater.model.signal import Grid, Signal
from slackwater.model.units import (
    UNKNOWN,
    WEEK_MS,
    counted,
    format_instant,
    parse_duration_ms,
    parse_instant_ms,
)
from slackwater.study.coverage import any_start, covered, same_season
from slackwater.study.document import Document
from slackwater.study.scenario import Readers, Scenario, build
from slackwater.study.workload import DEFAULT_SLACK_MS

_GPUS_PER_HOST = 8
_LEAST_BUSY = 0.5  # a cluster is not sized for bursts that would leave it emptier than this on average
_POWER_NOTE = "Host power is a guess: 100 W plus 6 W a core at full load, and 30% of that when idle."


@dataclass(frozen=True)
class Request:
    jobs: Path
    grid: Path
    hosts: int | None = None
    cores: int | None = None
    slack: str | None = None
    start: str | None = None


def quick_scenario(request: Request, overrides: Mapping[str, object]) -> Scenario:
    readers = Readers()
    text, guesses = _draft(request, Path(), readers)
    document = Document.parse(text, "the quick form", Path())
    document.lines.clear()  # the user has no such file to look in
    scenario = build(document, overrides, readers)
    # A guess that the user overrode no longer holds.
    kept = [
        note for key, note in guesses.items() if not any(f"{key}.".startswith(f"{o}.") for o in overrides)
    ]
    return replace(scenario, assumptions=(*kept, *scenario.assumptions))


def write_draft(request: Request, path: Path) -> str:
    """Save the quick form as a scenario file, unless that would replace one, and return its text."""
    text, _ = _draft(request, path.parent, Readers())
    try:
        if path.exists() and path.stat().st_size:
            raise InputError(f"{path} exists already. Choose another name with --out.")
        path.write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Choose another name with --out.") from None
    return text


def _draft(request: Request, folder: Path, readers: Readers) -> tuple[str, dict[str, str]]:
    """The text of a commented scenario file that will lie in `folder`, and its guesses by key."""
    jobs_path, grid_path = _seen_from(folder, request.jobs), _seen_from(folder, request.grid)
    log, grid = readers.jobs(folder / jobs_path), readers.grid(folder / grid_path)
    slack_ms = DEFAULT_SLACK_MS if request.slack is None else parse_duration_ms(request.slack)
    start_ms, start_note = _start(request, log, grid, slack_ms)
    cores, cores_note = _cores_per_host(request, log)
    gpus = _GPUS_PER_HOST if log.gpus is not None and log.gpus.any() else 0
    hosts, hosts_note = _host_count(request, log, cores, gpus)
    none_marked = log.critical is not None and log.critical.all()
    by_deadline = request.slack is None and log.deadline_ms is not None and (log.deadline_ms != UNKNOWN).any()
    peak_w = 100 + 6 * cores

    guesses = {
        "start": start_note,
        "jobs.flexible": "The log marks no job as flexible; its marks are ignored." if none_marked else "",
        "sites.0.hosts.0.count": hosts_note,
        "sites.0.hosts.0.cores": cores_note,
        "sites.0.hosts.0.memory": "Hosts never run out of memory." if log.memory_mib is not None else "",
        "sites.0.hosts.0.power": _POWER_NOTE,
        "sites.0.hosts.0.gpus": f"The log uses GPUs, so each host has {gpus}, of a guessed power."
        if gpus
        else "",
    }

    def line(key: str, text: str, comment: str = "", active: bool = True) -> str:
        indent, note = " " * (len(text) - len(text.lstrip())), guesses.get(key) or comment
        return (f"{indent}# {note}\n" if note else "") + (text if active else f"{indent}# {text.lstrip()}")

    host = "sites.0.hosts.0"
    lines = [
        "# A Slackwater scenario. Correct the guesses, then run: slackwater simulate THIS_FILE",
        f"title: {_quoted(f'{log.source} on {grid.source}')}",
        line(
            "start", f"start: {format_instant(start_ms)}", "Moves the log.", start_ms != log.submitted_ms[0]
        ),
        "jobs:",
        f"  file: {_quoted(jobs_path)}",
        line(
            "",
            f"  slack: {request.slack or '24h'}",
            "The longest wait. It replaces deadlines.",
            not by_deadline,
        ),
        line("jobs.flexible", "  flexible: 100%", "The share of jobs that may be held.", bool(none_marked)),
        "sites:",
        "  - name: home",
        f"    grid: {_quoted(grid_path)}",
        line("", "    pue: 1.3", "Cooling and other overheads, as a multiple of the hosts' power.", False),
        line("", "    price: 0.25 /kWh", active=False),
        "    hosts:",
        line(f"{host}.count", f"      - count: {hosts}"),
        line(f"{host}.cores", f"        cores: {cores}"),
        line(f"{host}.memory", "        memory: 256 GiB", active=False),
        line(
            f"{host}.power", f"        power: {{curve: linear, idle: {0.3 * peak_w:.0f} W, peak: {peak_w} W}}"
        ),
        line(f"{host}.gpus", f"        gpus: {_GPUS_PER_HOST}", active=bool(gpus)),
        line("", "        gpu_power: {curve: linear, idle: 50 W, peak: 300 W}", active=bool(gpus)),
        line(
            "", "        sleep: {power: 10 W, after: 10min, wake: 3min}", "If empty hosts power down.", False
        ),
        line("", "policies: [run-now, lowest-window]", "Savings are against the first."),
        line(
            "",
            "flexible_shares: [25%, 50%, 100%]",
            "Also try the last policy with fewer jobs allowed to wait.",
        ),
    ]
    return "\n".join(lines) + "\n", {key: note for key, note in guesses.items() if note}


def _start(request: Request, log: JobLog, grid: Grid, slack_ms: int) -> tuple[int, str]:
    if request.start is not None:
        return parse_instant_ms(request.start), ""
    own_ms = int(log.submitted_ms[0])
    length_ms = int((log.submitted_ms + log.duration_ms).max()) - own_ms
    if log.dated and covered([grid], own_ms, own_ms + length_ms + slack_ms):
        return own_ms, ""
    for margin_ms in (
        slack_ms + WEEK_MS,
        slack_ms,
        0,
    ):  # holding and queueing make the run longer than the log
        if not log.dated and (start_ms := any_start([grid], length_ms + margin_ms)) is not None:
            return start_ms, "The log has no dates, so it is put near the beginning of the grid data."
        if log.dated and (start_ms := same_season([grid], own_ms, length_ms + margin_ms)) not in (
            None,
            own_ms,
        ):
            assert start_ms is not None
            return start_ms, (
                f"The grid data does not cover the log, which begins {format_instant(own_ms)}. It is moved "
                f"by {(start_ms - own_ms) // WEEK_MS:+} weeks to the same season of the latest year covered."
            )
    if not log.dated:
        raise InputError(
            f"{log.source} lasts longer than {grid.source}. Give more grid data, or a shorter log."
        )
    return own_ms, ""  # the run will name the spans, if it is not covered


def _cores_per_host(request: Request, log: JobLog) -> tuple[int, str]:
    if request.cores:
        return request.cores, ""
    if log.machine_hosts and log.machine_cores:
        return math.ceil(
            log.machine_cores / log.machine_hosts
        ), "Cores per host are as the log's header says."
    cores = int(2 ** np.ceil(np.log2(np.percentile(log.cores, 90))).clip(4, 7))
    if log.gpus is not None and (with_gpus := log.gpus > 0).any():  # a job is not cut finer than its GPUs
        cores = max(cores, math.ceil((log.cores[with_gpus] / np.ceil(log.gpus[with_gpus])).max()))
    return cores, f"Hosts have {cores} cores, a guess from the sizes of the jobs."


def _host_count(request: Request, log: JobLog, cores: int, gpus: int) -> tuple[int, str]:
    if request.hosts:
        return request.hosts, ""
    hosts_each = np.maximum(_hosts_taken(log.cores, cores), _hosts_taken(log.gpus, gpus) if gpus else 0)  # type: ignore[arg-type]
    widest = math.ceil(hosts_each.max())
    if stated := math.ceil(log.machine_cores / cores) if log.machine_cores else log.machine_hosts:
        return max(stated, widest), "The size of the cluster is as the log's header says."
    demand = Signal.stack(log.submitted_ms, log.submitted_ms + log.duration_ms, hosts_each)
    peak, enough = math.ceil(demand.values.max() - 1e-6), math.ceil(demand.mean() / _LEAST_BUSY)
    hosts = max(min(peak, enough), widest)
    why = (
        "the log's peak demand" if hosts >= peak else "the widest job and to be at most half busy on average"
    )
    return hosts, f"The cluster has {counted(hosts, 'host')}, a guess: enough for {why}."


def _hosts_taken(amounts: Floats, per_host: int) -> Floats:
    """Three jobs of 12 cores take three hosts of 16, not 2.25."""
    with np.errstate(divide="ignore"):
        return np.where(amounts > per_host, amounts / per_host, 1 / np.floor(per_host / amounts))


def _seen_from(folder: Path, path: Path) -> Path:
    path, folder = path.absolute(), folder.absolute()
    return path.relative_to(folder) if path.is_relative_to(folder) else path


def _quoted(text: object) -> str:
    return json.dumps(str(text), ensure_ascii=False)
