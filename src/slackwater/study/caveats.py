"""What a reader should know before trusting a comparison."""

from collections.abc import Iterator, Sequence

import numpy as np

from slackwater.forecast import Outlook
from slackwater.model.results import PolicyResult
from slackwater.model.signal import Grid
from slackwater.model.units import UNKNOWN, counted, format_duration
from slackwater.study.run import Run
from slackwater.study.scenario import Scenario

_NOTABLE_SHARE = 0.05


def grid_assumptions(grids: Sequence[Grid], from_ms: int, to_ms: int) -> Iterator[str]:
    for grid in dict.fromkeys(grids):
        yield from grid.assumptions
        bridged_ms = np.diff(grid.bridged_ms.clip(from_ms, to_ms))
        if gaps := np.count_nonzero(bridged_ms):
            yield (
                f"{grid.source}: {gaps} short {'gap was' if gaps == 1 else 'gaps were'} bridged with "
                f"the value before, {format_duration(bridged_ms.sum())} in all."
            )


def warnings(scenario: Scenario, runs: Sequence[Run], results: Sequence[PolicyResult]) -> Iterator[str]:
    workload, from_ms = scenario.workload, runs[0].from_ms
    length_ms, slack_ms = int(workload.log.submitted_ms[-1]) - from_ms, workload.longest_wait_ms
    if length_ms < 10 * slack_ms and any(result.jobs_held for result in results):
        yield (
            f"The log covers {format_duration(length_ms)}, less than ten times the slack of "
            f"{format_duration(slack_ms)}. That flatters waiting: the hours after its end stand empty."
        )
    if len(runs) > 1 and not workload.flexible.any():
        yield "Every job is critical, so none may be held. Set `jobs.flexible` to let some wait."
    for site in scenario.sites if len(runs) > 1 else ():
        if Outlook(site.grid.g_per_kwh, scenario.forecaster, from_ms).forecast(from_ms) is None:
            yield (
                f"{site.grid.source} has too little history before the first job to forecast from. "
                "Until a day of it has passed, no job is held for a cleaner hour."
            )
    if len(runs) > 1 and (unknown := 1 - runs[-1].jobs.had_estimate.mean()) > _NOTABLE_SHARE:
        yield (
            f"{unknown:.0%} of jobs came before enough had finished to learn run times from, so none "
            "of those was held for a cleaner hour. Give requested times, or try `jobs.runtimes: exact`."
        )
    if (deadline_ms := workload.log.deadline_ms) is not None:
        too_soon = (workload.slack_ms == UNKNOWN) & (
            deadline_ms < workload.log.submitted_ms + workload.log.duration_ms
        )
        if too_soon.any():
            yield f"The deadline of {counted(too_soon.sum(), 'job')} is sooner than the run time allows."
    for outages in dict.fromkeys(outages for site in scenario.sites for outages in site.outages):
        struck = [site for site in scenario.sites if outages in site.outages]
        if outages.share.max() * sum(site.host_count for site in struck) < 0.5:
            yield f"No host at {struck[0].name} ever fails: the share that would rounds to none."
    if results[0].cost is None and any(site.price_per_kwh is not None for site in scenario.sites):
        yield "Some sites have no price, so no cost is given."
    for run, result in zip(runs, results, strict=True):
        if rejected := int(run.jobs.rejected.sum()):
            yield f"{run.name}: {rejected:,} of the jobs never ran, as they ask for more than their site has."
        if result.jobs_completed != results[0].jobs_completed:
            yield (
                f"{run.name} completed {counted(result.jobs_completed, 'job')} and {results[0].name} "
                f"{results[0].jobs_completed:,}, so they did not do the same work."
            )
