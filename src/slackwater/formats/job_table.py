"""A plain table of jobs, in CSV or Parquet."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slackwater.formats.job_rows import REPEATED, JobRows, repeats_in
from slackwater.formats.source import Source
from slackwater.formats.tables.arrow import blanked, matches, to_arrow, to_bools
from slackwater.formats.tables.instants import HEADER_UNITS, instants
from slackwater.formats.tables.numbers import flags, numbers
from slackwater.formats.tables.quantities import durations_ms, sizes_mib, spelling
from slackwater.formats.tables.sheet import Column
from slackwater.model.arrays import Floats
from slackwater.model.jobs import JobLog
from slackwater.model.units import SIZE, TIME, Dimension

# The names that each column goes by, and the units that its header may add.
_REQUIRED = {
    "submitted": ("submitted submitted_at submit submit_time submission_time", HEADER_UNITS),
    "duration": ("duration run_time", TIME.units),
    "cores": ("cores cpus", ()),
}
_OPTIONAL = {
    "id": ("id job_id", ()),
    "memory": ("memory mem", SIZE.units),
    "gpus": ("gpus gpu", ()),
    "requested": ("requested requested_time time_limit", TIME.units),
    "deadline": ("deadline", HEADER_UNITS),
    "critical": ("critical", ()),
    "data": ("data", SIZE.units),
    "site": ("site", ()),
    "user": ("user", ()),
    "account": ("account", ()),
    "parents": ("parents", ()),
}
_MOST_PROCESSORS = 1e9


def recognises(source: Source) -> bool:
    """Two of the three required columns are enough, so that the error can name the third."""
    return sum(source.sheet.find(*names) is not None for names in _REQUIRED.values()) >= 2


def read(source: Source) -> JobLog:
    sheet = source.sheet
    required = {name: sheet.require(*names) for name, names in _REQUIRED.items()}
    given = required | {name: column for name, names in _OPTIONAL.items() if (column := sheet.find(*names))}
    used = {column.header for column in given.values()}
    if unused := [repr(header[:40]) for header in sheet.headers if header and header not in used]:
        source.assume(f"these columns are not used: {', '.join(unused[:20])}.")

    ids = given["id"].text() if "id" in given else pa.nulls(len(sheet.table), pa.string())
    repeated = repeats_in(sheet, ids)
    submitted = instants(given["submitted"])
    cores = _counts(given["cores"])
    rows = JobRows(
        id=_numbered(ids),
        submitted_ms=submitted.ms,
        duration_ms=durations_ms(given["duration"]),
        cores=cores,
        memory_mib=_memory_mib(given["memory"], cores) if "memory" in given else None,
        gpus=_counts(given["gpus"]) if "gpus" in given else None,
        requested_ms=durations_ms(_legible(given["requested"], TIME)) if "requested" in given else None,
        deadline_ms=_deadlines_ms(given, submitted.dated) if "deadline" in given else None,
        critical=flags(given["critical"]) if "critical" in given else None,
        data_mib=sizes_mib(_legible(given["data"], SIZE)) if "data" in given else None,
        parents=given.get("parents"),
        site=given["site"].labels() if "site" in given else None,
        user=given["user"].labels() if "user" in given else None,
        account=given["account"].labels() if "account" in given else None,
    )
    log, _ = rows.to_log(source, {REPEATED: repeated}, format="table", dated=submitted.dated)
    return log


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


def _deadlines_ms(given: dict[str, Column], dated: bool) -> Floats:
    column = given["deadline"]
    if not dated and not column.unit:
        column = replace(column, unit=given["submitted"].unit or "s")
        column.assume(f"{column.header!r} is taken to count like {given['submitted'].header!r}.")
    deadlines = instants(column)
    if deadlines.dated != dated:
        column.refuse(deadlines.ms > 0, "is not the same kind of time as the submissions. Write both alike.")
        return np.full(len(column.stored), np.nan)
    return deadlines.ms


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
