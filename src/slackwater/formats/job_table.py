"""A plain table of jobs, in CSV or Parquet."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slackwater.formats.job_columns import LABELS, find, find_all, is_count
from slackwater.formats.job_rows import REPEATED, JobRows, repeats_in
from slackwater.formats.source import Source
from slackwater.formats.tables.arrow import blanked, matches, to_arrow, to_bools, to_ints
from slackwater.formats.tables.instants import instants
from slackwater.formats.tables.numbers import flags, numbers
from slackwater.formats.tables.quantities import durations_ms, sizes_mib, spelling
from slackwater.formats.tables.sheet import Column, Sheet
from slackwater.model.arrays import Bools, Floats
from slackwater.model.jobs import JobLog
from slackwater.model.units import SECOND_MS, SIZE, TIME, Dimension

_MOST_PROCESSORS = 1e9
_LEAST_EVIDENCE = 20  # jobs
_NO_LIMIT = 2**32 - 2  # in Slurm
_MOST_MIB = 2.0**40  # above this is a flag in Slurm's database, not an amount
_LEAST_ARRAY = 3  # unlike rows with one id; two may be one job, seen before and after it ended


def recognises(source: Source) -> bool:
    """Two of the three things that a job needs are enough, so that the error can name the third."""
    needs = ("submitted", "start"), ("duration", "end"), ("cores", "nodes")
    found = [name for names in needs for name in names if find(source.sheet, name)]
    # A signal's rows have a start and an end, too.
    enough = sum(bool(set(names) & set(found)) for names in needs) >= 2
    return bool(source.hints.columns) or (enough and bool({"submitted", "cores", "nodes"} & set(found)))


def read(source: Source) -> JobLog:
    sheet, given = source.sheet, find_all(source.sheet)
    ids = given["id"].text() if "id" in given else pa.nulls(len(sheet.table), pa.string())
    repeated = _repeats(sheet, ids)
    submitted = instants(given.get("submitted") or given["start"])
    started_ms, ended_ms, deadline_ms = (
        _later_ms(given, name, submitted.dated) for name in ("start", "end", "deadline")
    )
    cores = _counts(given["cores"])
    duration_ms = durations_ms(given["duration"]) if "duration" in given else ended_ms - started_ms
    labels: dict[str, Any] = {name: given[name].labels() for name in LABELS if name in given}
    rows = JobRows(
        id=_numbered(ids),
        submitted_ms=submitted.ms,
        duration_ms=duration_ms,
        cores=cores,
        memory_mib=_possible(_memory_mib(given["memory"], cores), given["memory"])
        if "memory" in given
        else None,
        gpus=_counts(given["gpus"]) if "gpus" in given else None,
        hosts=_counts(given["nodes"]) if "nodes" in given else None,
        requested_ms=_requested_ms(given["requested"], duration_ms) if "requested" in given else None,
        started_ms=np.where(started_ms >= submitted.ms, started_ms, np.nan) if "submitted" in given else None,
        deadline_ms=deadline_ms,
        critical=flags(given["critical"]) if "critical" in given else None,
        data_mib=sizes_mib(_legible(given["data"], SIZE)) if "data" in given else None,
        parents=given.get("parents"),
        name=given["name"].text() if "name" in given else None,
        **labels,
    )
    log, _ = rows.to_log(source, {REPEATED: repeated}, format="table", dated=submitted.dated)
    return log


def _repeats(sheet: Sheet, ids: pa.Array) -> Bools:
    """The tasks of an array may share an id, and then some are bound to be alike in every column."""
    repeated = repeats_in(sheet, ids)
    if not repeated.any():
        return repeated
    counts = ids.filter(to_arrow(~repeated)).value_counts()
    arrays = counts.field("values").filter(to_arrow(to_ints(counts.field("counts")) >= _LEAST_ARRAY))
    if (tasks := repeated & to_bools(pc.is_in(ids, arrays))).any():
        sheet.origin.assume(
            f"equal rows are kept where unlike ones share their id, as in an array: {tasks.sum():,}."
        )
    return repeated & ~tasks


def _numbered(ids: pa.Array) -> pa.Array:
    """The row's number where there is no id; marked as such if it could be taken for another job's id."""
    if not ids.null_count:
        return ids
    row_numbers = to_arrow(np.arange(1, len(ids) + 1)).cast(pa.string())
    if ids.null_count == len(ids):
        return row_numbers
    return pc.coalesce(ids, pc.utf8_replace_slice(row_numbers, 0, 0, "row-"))


def _counts(column: Column) -> Floats:
    counts = numbers(column)
    column.refuse(counts > _MOST_PROCESSORS, "is too large for any machine. Correct it.")
    return counts


def _memory_mib(column: Column, cores: Floats) -> Floats:
    """As in Slurm, `500Mc` is for each core, and `0n` and `0c` ask for no particular amount."""
    if column.is_numeric:
        return sizes_mib(column)
    distinct, codes = column.distinct()
    per_core = matches(distinct.cells, r"[\d.]+[kmgt]c")[codes]
    plain = pc.replace_substring_regex(distinct.cells, r"(?i)^(?:(0)[kmgt]?[nc?]|([\d.]+[kmgt])c)$", r"\1\2")
    return sizes_mib(_legible(column.part(plain.take(to_arrow(codes))), SIZE)) * np.where(per_core, cores, 1)


def _possible(memory_mib: Floats, column: Column) -> Floats:
    if (flagged := memory_mib > _MOST_MIB).any():
        column.assume(f"{column.header!r} is taken as not given where it is absurd: {flagged.sum():,} rows.")
    return np.where(flagged, np.nan, memory_mib)


def _requested_ms(column: Column, duration_ms: Floats) -> Floats:
    """Tables drawn from Slurm's database give limits in minutes and run times in seconds, unmarked."""
    column = _legible(column, TIME)
    if not column.unit and not pa.types.is_duration(column.stored.type) and is_count(column):
        limits = numbers(column)
        known = (limits > 0) & (duration_ms > 0)
        ratios = duration_ms[known] / SECOND_MS / limits[known]
        if len(ratios) >= _LEAST_EVIDENCE and (ratios > 2).mean() > 0.1 and (ratios > 120).mean() < 0.01:
            column.assume(
                f"numbers in {column.header!r} are taken as minutes: as seconds, jobs far outran them."
            )
            column = replace(column, unit="min").part(to_arrow(np.where(limits < _NO_LIMIT, limits, np.nan)))
    return durations_ms(column)


def _later_ms(given: dict[str, Column], name: str, dated: bool) -> Floats:
    """A time that must be of the same kind as the submissions."""
    first = given.get("submitted") or given["start"]
    if not (column := given.get(name)):
        return np.full(len(first.stored), np.nan)
    if not dated and not column.unit:
        column = replace(column, unit=first.unit or "s")
        column.assume(f"{column.header!r} is taken to count like {first.header!r}.")
    later = instants(column)
    if later.dated != dated:
        column.refuse(later.ms > 0, "is not the same kind of time as the submissions. Write both alike.")
        return np.full(len(column.stored), np.nan)
    return later.ms


def _legible(column: Column, dimension: Dimension) -> Column:
    """Empty the cells, such as `UNLIMITED`, that a job can do without, and say that this was done."""
    if column.is_numeric or pa.types.is_duration(column.stored.type):
        return column
    text = column.values()
    odd = to_bools(text.is_valid()) & ~matches(text, spelling(dimension))
    if odd.any():
        first = int(odd.argmax())
        column.assume(
            f"{column.header!r} is taken as not given where it is not {dimension.name}: "
            f"{odd.sum():,} of {len(odd):,} rows, first {column.quote(first)} on {column.place(first)}."
        )
    return column.part(blanked(text, odd))
