"""The part of a ledger that is exported, in rows that read without it: with times, names and hashes."""

from bisect import bisect
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slackwater.ledger.chain import Range, Record
from slackwater.ledger.decisions import reason_of
from slackwater.ledger.reader import Ledger, Statement, joined
from slackwater.ledger.tables import (
    BLOCK_ROWS,
    DECISIONS,
    FIGURES,
    FORECASTS,
    LOOKS,
    OUTCOMES,
    REQUESTS,
    SIGNAL,
    Kind,
    numbers,
)
from slackwater.model.arrays import Ints
from slackwater.model.errors import InputError
from slackwater.model.signal import IntensityKind
from slackwater.model.units import DAY_MS, NEVER_MS, SECOND_MS, parse_instant_ms

TIME = pa.timestamp("ms", "UTC")

_LAST_MS = parse_instant_ms("9999-12-31")
_REMEMBERED_MS = DAY_MS
_INSTANTS = {"from_ms": "start_time", "to_ms": "end_time", "at_ms": "time"} | {
    f"{name}_ms": name for name in ("submitted", "deadline", "started", "finished", "until", "issued")
}
_FORECAST_OF = {"forecast": "supply"} | {f"{name}_forecast": name for name in ("grid", "solar", "price")}
_DURATIONS = ("requested_ms", "slack_ms", "wait_ms", "progress_ms")


class Extract:
    """A period selects the jobs that were waiting or running in it, and each of those comes whole."""

    def __init__(
        self,
        ledger: Ledger,
        policy: str | None = None,
        job_id: str | None = None,
        from_ms: int = 0,
        to_ms: int = NEVER_MS,
    ) -> None:
        if from_ms >= to_ms:
            raise InputError("that period is empty: --from must be before --to.")
        self.ledger, self.runs = ledger, ledger.runs if policy is None else [ledger.run_named(policy)]
        self._sites = pa.array([site["name"] for site in ledger.sites], pa.string())
        self._hashes: dict[int, str] = {}
        self._period = (from_ms, to_ms - 1) if job_id is None else None  # for what belongs to no job

        asked = None if job_id is None else ledger.jobs_with_id(job_id)
        columns = ["job", "id", "submitted_ms"]
        blocks = [rows.select(columns) for rows in ledger.blocks(REQUESTS, "", (0, to_ms - 1), asked)]
        requests = pa.concat_tables([REQUESTS.schema.empty_table().select(columns), *blocks]).sort_by("job")
        ended_ms = self._ended_ms(numbers(requests["job"]))
        met = (ended_ms > from_ms) | (numbers(requests["submitted_ms"]) >= from_ms)
        self._requests = requests.filter(met).combine_chunks()
        self.jobs: Ints = numbers(self._requests["job"])
        if asked is not None and not len(self.jobs):
            raise InputError(f"the job {job_id!r} was neither waiting nor running in that period.")
        edges_ms = [*(self._period or ())]
        if len(self.jobs):
            edges_ms += [pc.min(self._requests["submitted_ms"]).as_py(), int(ended_ms[met].max())]
        self.reach: Range = min(edges_ms), max(edges_ms)  # the period, and all of those jobs' lives

    def batches(self) -> Iterator[Ints]:
        """The jobs, few enough at a time for their rows to fit in memory."""
        return (self.jobs[first : first + BLOCK_ROWS] for first in range(0, len(self.jobs), BLOCK_ROWS))

    def of_jobs(self, kind: Kind, run: str, jobs: Ints) -> pa.Table:
        records = self.ledger.records(kind.name, run, jobs=(int(jobs[0]), int(jobs[-1])))
        blocks = (self._rows_of(record) for record in records)
        found = [rows.filter(np.isin(numbers(rows["job"], -1), jobs)) for rows in blocks]
        none = _no_rows(kind)
        return self.readable(joined(kind, [none, *found]).select(none.column_names), run)

    def events(self, kind: Kind, run: str) -> Iterator[pa.Table]:
        """Block by block, the spans or decisions of the jobs, and those of the period that have no job."""
        return (self.readable(rows, run) for rows in self._events(kind, run))

    def decisions(self, run: str) -> Iterator[pa.Table]:
        for rows in self._events(DECISIONS, run):
            figures = [name for name in rows.column_names if "." in name]
            worded = rows.select(["job", "reason", *figures])
            reasons = pa.array(map(reason_of, worded.to_pylist()), pa.string()) if figures else rows["reason"]
            # Arrivals are handed over in batches, at the time of the first.
            at_ms = pc.max_element_wise(rows["at_ms"], self._of_request(rows, "submitted_ms"))
            rows = rows.drop_columns(["reason", "at_ms", *figures])
            yield self.readable(with_columns(rows, reason=reasons, at_ms=at_ms), run)

    @cached_property
    def looks(self) -> dict[str, pa.Table]:
        """By run, what was looked at in the period's calls, and in those that decided about the jobs."""
        return {run: self._looks(run) for run in self.runs}

    def forecasts(self) -> Iterator[pa.Table]:
        """Block by block, the steps of those that were looked at, once for each site and signal."""
        uses = ["forecast", "site", "what"]
        looks = joined(LOOKS, [each.filter(each["forecast"].is_valid()) for each in self.looks.values()])
        if not len(looks):
            return
        used = looks.group_by(uses, use_threads=False).aggregate([])
        names = np.unique(numbers(used["forecast"]))
        read_to_ms = np.zeros(len(names), np.int64)  # a writer that was restarted may have stored one again
        issued = pc.min(looks["issued_ms"]).as_py(), pc.max(looks["issued_ms"]).as_py()
        for record in self.ledger.records(FORECASTS.name, "", issued):
            rows = self._rows_of(record)
            name = numbers(rows["forecast"])
            index = names.searchsorted(name).clip(max=len(names) - 1)
            new = (names[index] == name) & (numbers(rows["from_ms"]) >= read_to_ms[index])
            np.maximum.at(read_to_ms, index[new], numbers(rows["to_ms"])[new])
            steps = rows.filter(new).join(used, "forecast", join_type="inner", use_threads=False)
            order = [(column, "ascending") for column in ("issued_ms", "site", "what", "forecast", "from_ms")]
            yield self.readable(steps.sort_by(order))

    def statements(self, run: str) -> list[Statement]:
        """Those that stand."""
        return self.ledger.statements(run, (self.reach[0] + 1, self.reach[1]))

    def figures(self, statement: Statement) -> pa.Table:
        """A row for each site."""
        rows = pa.Table.from_pylist(list(statement.sites), pa.schema(dict.fromkeys(FIGURES, pa.float64())))
        same = {"from_ms": statement.from_ms, "to_ms": statement.to_ms, "record": self.cite(statement.record)}
        return self.readable(with_columns(rows, site=np.arange(len(rows)), **same), statement.record.run)

    def charges(self, statement: Statement, jobs: Ints) -> Iterator[pa.Table]:
        """Block by block, a row for each job and site."""
        last, run = statement.record.number, statement.record.run
        own, among = (last - statement.record.facts["blocks"], last - 1), (int(jobs[0]), int(jobs[-1]))
        for record in self.ledger.chain.records("charges", run, jobs=among, numbers=own):
            rows = self._rows_of(record)
            yield self.readable(rows.filter(np.isin(numbers(rows["job"]), jobs)), run)

    def about_signal(self, record: Record) -> dict[str, object]:
        facts = record.facts
        return {
            "site": facts["site"],
            "signal": facts["what"],
            "source": facts.get("source", ""),
            "kind": str(IntensityKind(**facts["kind"])) if "kind" in facts else None,
            "record": self.cite(record),
        }

    def signals(self) -> Iterator[pa.Table]:
        """Record by record. A step is split where a correction begins or ends."""
        for record in self.ledger.records(SIGNAL.name, "", self.reach):
            about, period = self.about_signal(record), record.period
            from_ms, to_ms, value = (numbers(column) for column in self._steps(record))
            later = [
                [numbers(column) for column in self._steps(each)]
                for each in self.ledger.signal_records(record.facts["site"], record.facts["what"], period)
                if each.number > record.number and each.facts["corrects"]
            ]
            edges_ms = np.unique(np.concatenate([from_ms, to_ms, *(e for each in later for e in each[:2])]))
            starts_ms, ends_ms = edges_ms[:-1], edges_ms[1:]
            current = np.ones(len(starts_ms), bool)
            for later_from_ms, later_to_ms, _ in later:
                current &= ~_within(starts_ms, later_from_ms, later_to_ms)
            step = from_ms.searchsorted(starts_ms, "right") - 1
            rows = pa.table(
                {"from_ms": starts_ms, "to_ms": ends_ms, "value": value[step], "current": current}
            )
            kept = (
                _within(starts_ms, from_ms, to_ms) & (ends_ms > self.reach[0]) & (starts_ms <= self.reach[1])
            )
            yield self.readable(with_columns(rows.filter(kept), **about))

    def cite(self, record: Record) -> int:
        self._hashes[record.number] = record.hash
        return record.number

    def readable(self, rows: pa.Table, run: str = "") -> pa.Table:
        columns = {"policy": pa.repeat(run, len(rows))} if run else {}
        for name, column in zip(rows.column_names, rows.columns, strict=True):
            if name in _INSTANTS:
                never = pc.greater(column, _LAST_MS)
                columns[_INSTANTS[name]] = pc.if_else(never, None, column).cast(TIME)
            elif name in _DURATIONS:
                seconds = pc.divide(column.cast(pa.float64(), safe=False), SECOND_MS)
                columns[name.removesuffix("ms") + "s"] = pc.if_else(pc.less(column, _LAST_MS), seconds, None)
            elif name in ("site", "home") and column.type == pa.int64():
                columns[name] = self._sites.take(pc.if_else(pc.less(column, 0), None, column))
            elif name == "forecast":  # as text, since a spreadsheet would round the number
                columns[name] = pc.binary_join_element_wise("f", column.cast(pa.string()), "")
            elif name == "parents":
                columns[name] = pc.binary_join(column.cast(pa.list_(pa.string())), " ")
            elif name == "what":
                columns["signal"] = pa.array(_FORECAST_OF.values()).take(
                    pc.index_in(column, pa.array(_FORECAST_OF))
                )
            else:
                columns[name] = column
        if "job" in columns:
            columns["job_id"] = self._of_request(rows, "id")
        cited = pc.unique(rows["record"])
        hashes = pa.array([self._hashes[number] for number in cited.to_pylist()], pa.string())
        return pa.table(columns | {"record_hash": hashes.take(pc.index_in(rows["record"], cited))})

    def _ended_ms(self, jobs: Ints) -> Ints:
        """Under the last of the runs to end each."""
        ended_ms = np.full((len(self.runs) or 1, len(jobs)), NEVER_MS)
        for of_run, run in zip(ended_ms, self.runs, strict=False):
            for rows in self.ledger.blocks(OUTCOMES, run, jobs=jobs):
                of_run[jobs.searchsorted(numbers(rows["job"]))] = numbers(rows["finished_ms"], NEVER_MS)
        return np.asarray(ended_ms.max(axis=0))

    def _of_request(self, rows: pa.Table, name: str) -> pa.ChunkedArray:
        job = numbers(rows["job"], -1)
        return self._requests[name].take(pa.array(self.jobs.searchsorted(job), mask=job < 0))

    def _rows_of(self, record: Record) -> pa.Table:
        rows = with_columns(self.ledger.rows_of(record), record=self.cite(record))
        if record.kind not in (DECISIONS.name, LOOKS.name):
            return rows
        starts = self._policy_records[record.run]  # calls are counted anew from each
        policy_record = starts[bisect(starts, record.number) - 1]
        return with_columns(rows, policy_record=policy_record, row=np.arange(len(rows)))

    @cached_property
    def _policy_records(self) -> dict[str, list[int]]:
        return {run: [record.number for record in self.ledger.records("policy", run)] for run in self.runs}

    def _steps(self, record: Record) -> list[pa.ChunkedArray]:
        return list(self.ledger.rows_of(record, SIGNAL.schema.names).columns)

    def _events(self, kind: Kind, run: str) -> Iterator[pa.Table]:
        among = None if self._period else (int(self.jobs[0]), int(self.jobs[-1]))
        for record in self.ledger.records(kind.name, run, jobs=among):
            rows = self._rows_of(record)
            job = numbers(rows["job"], -1)
            if (kept := np.isin(job, self.jobs) | ((job < 0) & self._in_period(kind, rows))).any():
                yield rows.filter(kept)

    def _in_period(self, kind: Kind, rows: pa.Table) -> np.ndarray:
        if not self._period:
            return np.zeros(len(rows), bool)
        first_ms, last_ms = (numbers(rows[kind.times[end]], 0) for end in (0, -1))
        return np.asarray((last_ms >= self._period[0]) & (first_ms <= self._period[1]))

    def _looks(self, run: str) -> pa.Table:
        columns = ["policy_record", "call", "at_ms"]
        blocks = [rows.select(columns) for rows in self._events(DECISIONS, run)]
        decided = pa.concat_tables([_no_rows(DECISIONS).select(columns), *blocks])
        edges_ms = [*(self._period or ()), *pc.min_max(decided["at_ms"]).as_py().values()]
        known_ms = [each for each in edges_ms if each is not None] or [0]
        records = self.ledger.records(LOOKS.name, run, (min(known_ms) - _REMEMBERED_MS, max(known_ms)))
        blocks = [self._rows_of(record).drop_columns("value") for record in records]
        looks = pa.concat_tables([_no_rows(LOOKS).drop_columns("value"), *blocks])
        call, at_ms = _call_keys(looks), numbers(looks["at_ms"])
        deciding = np.isin(call, _call_keys(decided))

        # A policy may decide by a forecast that it read in an earlier call.
        read = numbers(looks["forecast"].is_valid())
        last = np.maximum.accumulate(np.where(read, np.arange(len(looks)), 0))
        remembers = deciding & ~np.isin(call, call[read]) & read[last] & (call[last] >> 32 == call >> 32)
        remembers &= at_ms - at_ms[last] <= _REMEMBERED_MS
        looks = with_columns(looks, informant=looks["call"].take(pa.array(last, mask=~remembers)))
        return looks.filter(deciding | np.isin(call, call[last[remembers]]) | self._in_period(LOOKS, looks))


def with_columns(rows: pa.Table, **columns: object) -> pa.Table:
    """A single value holds for every row."""
    for name, given in columns.items():
        if given is None or isinstance(given, int | str):
            given = pa.repeat(pa.scalar(given, pa.string() if given is None else None), len(rows))
        rows = rows.append_column(name, [given] if isinstance(given, np.ndarray) else given)
    return rows


def _no_rows(kind: Kind) -> pa.Table:
    return with_columns(kind.schema.empty_table(), record=0, policy_record=0, row=0)


def _call_keys(rows: pa.Table) -> Ints:
    return np.asarray(numbers(rows["policy_record"]) << 32 | numbers(rows["call"]))


def _within(instants_ms: Ints, from_ms: Ints, to_ms: Ints) -> np.ndarray:
    """Whether each is in one of the steps, which are in order."""
    return np.asarray(from_ms.searchsorted(instants_ms, "right") > to_ms.searchsorted(instants_ms, "right"))
