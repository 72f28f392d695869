"""OpenDC's workloads: `tasks.parquet`, and their usage in `fragments.parquet` if that lies beside it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slackwater.formats.job_rows import REPEATED, JobRows, repeats_in
from slackwater.formats.opendc_fragments import Fragments
from slackwater.formats.source import Source
from slackwater.formats.tables.arrow import matches, to_bools, to_ints
from slackwater.formats.tables.instants import epoch_ms
from slackwater.formats.tables.numbers import flags, numbers
from slackwater.formats.tables.quantities import durations_ms
from slackwater.formats.tables.sheet import Sheet
from slackwater.model.arrays import Bools, Floats
from slackwater.model.jobs import JobLog

# The second of each pair is from the oldest layout.
_CORES = "cpu_count maxCores"
_MEMORY = "mem_capacity requiredMemory"


def recognises(source: Source) -> bool:
    return source.is_parquet and all(map(source.sheet.find, ("submission_time", _CORES, _MEMORY)))


def read(source: Source) -> JobLog:
    tasks = source.sheet
    ids = tasks.require("id").text()
    tasks.require("id").refuse(to_bools(ids.is_null()), "is not an id. Give every task one.")
    submitted_ms = epoch_ms(tasks.require("submission_time"))
    stated_ms = _stated_durations_ms(tasks, submitted_ms)
    rows = JobRows(
        id=ids,
        submitted_ms=submitted_ms,
        duration_ms=stated_ms,
        cores=numbers(tasks.require(_CORES)),
        memory_mib=numbers(tasks.require(_MEMORY)) / 1000,
        gpus=numbers(column) if (column := tasks.find("gpu_count")) else None,
        requested_ms=stated_ms,
        deadline_ms=epoch_ms(column) if (column := tasks.find("deadline")) else None,
        critical=_critical(tasks),
        site=column.labels() if (column := tasks.find("cluster")) else None,
    )
    if _has_parents(tasks):
        source.assume("tasks are taken as independent, though some name parents.")
    unusable = {REPEATED: repeats_in(tasks, ids)}
    facts = {"format": "opendc", "source": f"{source.path.absolute().parent.name}/{source.path.name}"}

    beside = source.path.with_name(source.path.name.replace("tasks", "fragments"))
    if beside == source.path or not beside.exists():
        return rows.to_log(source, unusable, **facts)[0]
    fragments = Fragments(Source(beside).sheet, ids)
    unusable["no fragments"] = ~fragments.present
    cpu_mhz = _cpu_capacity_mhz(tasks, rows.cores, fragments)
    gpu_mhz = numbers(column) if (column := tasks.find("gpu_capacity")) else None
    log, kept = replace(rows, duration_ms=fragments.total_ms).to_log(source, unusable, **facts)
    return replace(log, usage=fragments.usage(kept, cpu_mhz, gpu_mhz))


def _stated_durations_ms(tasks: Sheet, submitted_ms: Floats) -> Floats:
    if not tasks.find("duration") and (end := tasks.find("endTime")):
        return epoch_ms(end) - submitted_ms
    return durations_ms(replace(tasks.require("duration"), unit="ms"))


def _critical(tasks: Sheet) -> Bools | None:
    if column := tasks.find("deferrable"):
        return ~flags(column)
    return ~matches(column.text(), "deferrable") if (column := tasks.find("nature")) else None


def _has_parents(tasks: Sheet) -> bool:
    parents = tasks.find("parents")
    if parents is None or not pa.types.is_list(parents.stored.type):
        return False
    return bool((to_ints(pc.list_value_length(parents.cells)) > 0).any())


def _cpu_capacity_mhz(tasks: Sheet, cores: Floats, fragments: Fragments) -> Floats:
    """The oldest layout gives usage in MHz but no capacity to compare it with."""
    stated_mhz = numbers(column) if (column := tasks.find("cpu_capacity")) else np.zeros(len(cores))
    if (stated_mhz > 0).all():
        return stated_mhz
    core_mhz = float((fragments.peak_cpu_mhz() / np.where(cores > 0, cores, np.inf)).max())
    tasks.origin.assume(
        f"where a task has no cpu_capacity, a core gives {core_mhz:g} MHz, the most any uses."
    )
    return np.where(stated_mhz > 0, stated_mhz, cores * core_mhz)
