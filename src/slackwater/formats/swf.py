"""The Standard Workload Format of the Parallel Workloads Archive: 18 numbers a job, -1 for not known."""

import io
import re

import numpy as np
import pyarrow as pa

from slackwater.formats.job_rows import REPEATED, JobRows, repeats
from slackwater.formats.source import Source
from slackwater.formats.tables.arrow import blanked, to_arrow, to_ints
from slackwater.formats.tables.quantities import LONGEST_MS
from slackwater.model.arrays import Floats, Ints, Table
from slackwater.model.errors import InputError
from slackwater.model.jobs import JobLog, Labels
from slackwater.model.units import SECOND_MS

_FIELDS = np.dtype(
    [
        ("id", "i8"),
        ("submitted_s", "f8"),
        ("wait_s", "f4"),
        ("run_s", "f8"),
        ("cores", "f8"),
        ("cpu_s", "f4"),
        ("used_kib_per_core", "f8"),
        ("requested_cores", "f8"),
        ("requested_s", "f8"),
        ("requested_kib_per_core", "f8"),
        ("status", "i4"),
        ("user", "i8"),
        ("group", "i8"),
        *((name, "f4") for name in ("program", "queue", "partition", "preceding_job", "think_s")),
    ]
)
_TIMES = ("submitted_s", "run_s", "requested_s")
_PARTIAL_RUN, _CANCELLED = (2, 3, 4), 5
_NUMBER = r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
_JOB_LINE = re.compile(rf"\s*\d+(?:\s+{_NUMBER}){{17}}\s*(?:;.*)?")


def recognises(source: Source) -> bool:
    first_line = re.search(r"^[ \t]*[^;\s].*", source.head, re.MULTILINE)
    return bool(first_line and _JOB_LINE.fullmatch(first_line[0])) or any(
        _stated(source, name) for name in ("Version", "MaxJobs", "MaxProcs", "UnixStartTime")
    )


def read(source: Source) -> JobLog:
    jobs = _parse(source)
    start_s = _stated(source, "UnixStartTime")
    cores = _first_known(jobs["cores"], jobs["requested_cores"])
    partial = np.isin(jobs["status"], _PARTIAL_RUN)
    unusable = {
        REPEATED: repeats(len(jobs), (to_arrow(jobs[name]) for name in jobs.dtype.names)),
        "part of a job that has its own row": partial & np.isin(jobs["id"], jobs["id"][~partial]),
        "never started": (jobs["status"] == _CANCELLED) & (jobs["run_s"] <= 0),
    }
    rows = JobRows(
        id=to_arrow(jobs["id"]),
        submitted_ms=_ms(np.where(jobs["submitted_s"] >= 0, jobs["submitted_s"] + (start_s or 0), np.nan)),
        duration_ms=_ms(jobs["run_s"]),
        cores=cores,
        memory_mib=_first_known(jobs["requested_kib_per_core"], jobs["used_kib_per_core"]) * cores / 1024,
        requested_ms=_ms(jobs["requested_s"]),
        user=_labels(jobs["user"]),
        account=_labels(jobs["group"]),
    )
    del jobs  # the largest thing held
    log, _ = rows.to_log(
        source,
        unusable,
        format="swf",
        dated=start_s is not None,
        machine_hosts=_stated(source, "MaxNodes"),
        machine_cores=_stated(source, "MaxProcs"),
    )
    return log


def _parse(source: Source) -> Table:
    if not re.search(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*[^;\s\xef]", source.data):
        raise source.error("there are no jobs below the SWF header. Copy or download it again.")
    try:
        jobs = np.loadtxt(_lines(source), _FIELDS, comments=";", ndmin=1)
    except ValueError:
        raise _blame_line(source) from None
    absurd = np.zeros(len(jobs), bool)
    for name in jobs.dtype.names or ():
        absurd |= abs(jobs[name]) > LONGEST_MS / SECOND_MS if name in _TIMES else np.isinf(jobs[name])
    if absurd.any():
        raise source.error("a number is too large. Correct it.", f"job {jobs['id'][absurd.argmax()]}")
    return jobs


def _lines(source: Source) -> io.TextIOWrapper:
    return io.TextIOWrapper(pa.BufferReader(source.data), "utf-8-sig", errors="replace")


def _blame_line(source: Source) -> InputError:
    problem = "a job in SWF is 18 numbers, of which the id, status, user and group are whole."
    for number, line in enumerate(_lines(source), 1):
        if line.partition(";")[0].strip() and not _JOB_LINE.fullmatch(line.rstrip()):
            return source.error(f"{problem} Complete or remove this line.", f"line {number}")
    return source.error(f"{problem} Correct those that are not.")


def _stated(source: Source, name: str) -> int | None:
    """A number above zero in the header."""
    match = re.search(
        rf"^[ \t]*;[ \t]*{name}[ \t]*:[ \t]*([1-9]\d{{0,9}})\b", source.head, re.I | re.MULTILINE
    )
    return int(match[1]) if match else None


def _first_known(preferred: Floats, fallback: Floats) -> Floats:
    return np.where(preferred > 0, preferred, np.where(fallback > 0, fallback, np.nan))


def _ms(seconds: Floats) -> Floats:
    return (seconds * SECOND_MS).round()


def _labels(numbers: Ints) -> Labels:
    encoded = blanked(to_arrow(numbers), numbers < 0).dictionary_encode()
    return Labels(to_ints(encoded.indices), tuple(map(str, encoded.dictionary.to_pylist())))
