"""The power that jobs add at a site, and each job's part in it."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from slackwater.meter.curves import model_table, power_w
from slackwater.meter.sweep import CLOCK, LOAD, OUT_OF_ROOM, PROCESSOR, Demand, Sweep, sweep
from slackwater.model.arrays import Floats, Table, new_table
from slackwater.model.heap import ENTRY
from slackwater.model.jobs import Usage
from slackwater.model.power import Curve, PowerModel
from slackwater.model.signal import Signal
from slackwater.model.site import Site
from slackwater.model.units import WATT_MS_PER_KWH
from slackwater.model.workload import Workload

NO_POWER = PowerModel(Curve.CONSTANT, 0.0, 0.0)
_PLAIN: Final = ("C_CONTIGUOUS", "WRITEABLE")  # for any other kind of array, the sweep would be compiled anew


@dataclass(frozen=True, eq=False)
class Work:
    """Before PUE."""

    power_w: Signal
    job_kwh: Floats
    job_g: Floats


def demand_of(workload: Workload) -> Demand:
    log, nothing = workload.log, np.empty(0)
    usage = log.usage or Usage(np.zeros(len(log) + 1, np.int64), np.empty(0, np.int64), nothing)
    return Demand(
        cores=np.require(log.cores, float, _PLAIN),
        gpu_share=np.zeros(len(log)) if log.gpus is None else np.minimum(log.gpus, 1.0),
        utilisation=float(workload.utilisation),
        first_sample=np.require(usage.first, np.int64, _PLAIN),
        sample_end_ms=np.require(usage.end_ms, np.int64, _PLAIN),
        cpu=np.require(usage.cpu, float, _PLAIN),
        gpu=nothing if usage.gpu is None else np.require(usage.gpu, float, _PLAIN),
    )


def work_on_hosts(
    spans: Table, demand: Demand, site: Site, index: int, first_host: int, intensity: Signal
) -> Work:
    models = [model for group in site.hosts for model in (group.power, group.gpu_power or NO_POWER)]
    per_host = 1 + max(group.gpus for group in site.hosts)
    most_loads = len(spans) + int(np.bitwise_count(spans["gpus"]).sum()) + 1
    most_steps = 2 * len(spans) + len(demand.cpu)
    while True:
        state = Sweep(
            spans=spans,
            site=index,
            first_host=first_host,
            demand=demand,
            edges_ms=intensity.edges_ms,
            g_per_kwh=intensity.values,
            models=model_table(models),
            processors=_processors(site, models, per_host),
            per_host=per_host,
            clock=np.zeros(1, CLOCK),
            loads=np.zeros(most_loads, LOAD),
            changes=np.zeros(most_loads + 1, ENTRY),
            change_places=np.zeros(most_loads, np.int64),
            job_energy=np.zeros(len(demand.cores)),
            job_carbon=np.zeros(len(demand.cores)),
            steps_ms=np.zeros(most_steps + 1, np.int64),
            steps_w=np.zeros(most_steps + 1),
        )
        if (steps := sweep(state)) != OUT_OF_ROOM:
            power = Signal(state.steps_ms[: max(steps, 1)], state.steps_w[: max(steps - 1, 0)])
            return Work(power, state.job_energy / WATT_MS_PER_KWH, state.job_carbon / WATT_MS_PER_KWH)
        most_steps *= 4  # restarted jobs play their samples again


def _processors(site: Site, models: list[PowerModel], per_host: int) -> Table:
    counts = [group.count for group in site.hosts]
    capacity = np.array([(group.cores, 1.0) for group in site.hosts]).ravel()
    background = np.array([(group.background, 0.0) for group in site.hosts]).ravel()
    base_w = np.array([power_w(*pair) for pair in zip(models, background, strict=True)])
    model = (2 * np.repeat(np.arange(len(counts)), counts)[:, None] + (np.arange(per_host) > 0)).ravel()
    return new_table(
        PROCESSOR,
        len(model),
        model=model,
        capacity=capacity[model],
        background=background[model],
        base_w=base_w[model],
    )
