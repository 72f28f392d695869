"""Checks the chain, and that every stated figure follows from the recorded inputs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from slackwater.ledger.chain import BrokenError, Record
from slackwater.ledger.metering import meter_period
from slackwater.ledger.reader import Ledger, Statement
from slackwater.ledger.replay import replay
from slackwater.ledger.tables import FIGURES, KINDS, SIGNAL, SPANS, numbers
from slackwater.model.arrays import Bools, Floats
from slackwater.model.errors import InputError
from slackwater.model.units import format_instant

_RELATIVE, _ABSOLUTE = 1e-9, 1e-9  # another machine may round differently


@dataclass(frozen=True)
class VerifiedRun:
    name: str
    energy_kwh: float
    measured_kwh: float
    carbon_kg: float
    periods: int
    decisions_replayed: int | None  # None if that was not asked for, or the policy is not built in


@dataclass(frozen=True)
class Verified:
    head: str
    records: int
    kept_head_record: int | None  # the record that has the hash which was kept elsewhere
    corrections: int  # records that revise a signal
    runs: list[VerifiedRun]


def verify(
    ledger: Ledger, kept_head: str | None = None, replayed: bool = False, only: str | None = None
) -> Verified:
    """Raises BrokenError at the first fault. `replayed` confirms decisions too, of all runs or `only` one."""
    kept_head_record, corrections = _check_chain(ledger, kept_head)
    only = only and ledger.run_named(only)
    for record in ledger.records("statement"):
        with _blamed(record):
            _recompute(ledger, Statement.of(record))
    runs = []
    for run in ledger.runs:
        statements = ledger.statements(run)
        _require_current(ledger, statements)
        with _blamed(ledger.latest("policy", run)):
            confirmed = replay(ledger, run) if replayed and only in (None, run) else None
        totals = {
            name: float(sum(site[name] for each in statements for site in each.sites))
            for name in ("energy_kwh", "measured_kwh", "carbon_kg")
        }
        runs.append(VerifiedRun(run, **totals, periods=len(statements), decisions_replayed=confirmed))
    number, head = ledger.chain.head
    return Verified(head, number, kept_head_record, corrections, runs)


def _check_chain(ledger: Ledger, kept_head: str | None) -> tuple[int | None, int]:
    last, kept, corrections = (0, ""), None, 0
    for record in ledger.chain.records():
        block, last = ledger.chain.block(record), (record.number, record.hash)
        kept = record.number if record.hash == kept_head else kept
        with _blamed(record):
            corrections += bool(record.facts.get("corrects"))
            if block or record.kind in KINDS:
                _check_bounds(ledger, record)
    if last != ledger.chain.head or not last[0]:
        raise BrokenError(f"the chain ends at record {last[0]}, which is not the head that it names.")
    if kept_head and not kept:
        raise BrokenError(
            f"no record has the hash {kept_head}: the chain was rewritten or cut short since then."
        )
    ledger.chain.require_sound_file()
    return kept, corrections


def _check_bounds(ledger: Ledger, record: Record) -> None:
    """Readers trust them, so false ones could hide rows."""
    kind = KINDS[record.kind]
    rows = ledger.rows_of(record, [name for name in kind.schema.names if name in ("job", *kind.times)])
    bounds = *(kind.period_of(rows) or (None, None)), *(kind.jobs_of(rows) or (None, None))
    if bounds != (record.from_ms, record.to_ms, record.first_job, record.last_job):
        raise record.broken("has rows outside its bounds")


def _recompute(ledger: Ledger, statement: Statement) -> None:
    record = statement.record
    metered = meter_period(ledger.as_of(record.number), record.run, statement.from_ms, statement.to_ms)
    names = [site["name"] for site in ledger.as_of(record.number).sites]
    for name, stated, found in zip(names, statement.sites, metered.sites, strict=True):
        for figure in FIGURES:
            if not _alike(np.array(stated[figure], float), np.array(found[figure], float)):
                raise record.broken(
                    f"states a {figure} of {stated[figure]} at {name}, but its inputs give {found[figure]}"
                )
    charges = ledger.charges(statement)
    if not charges.drop_columns(FIGURES).equals(metered.charges.drop_columns(FIGURES)):
        raise record.broken("charges other jobs than those that ran")
    for figure in FIGURES:
        stated, found = numbers(charges[figure]), numbers(metered.charges[figure])
        if not (alike := _alike(stated, found)).all():
            row = int(alike.argmin())
            raise record.broken(
                f"charges job number {charges['job'][row]} a {figure} of {stated[row]}, "
                f"but its inputs give {found[row]}"
            )


def _require_current(ledger: Ledger, statements: list[Statement]) -> None:
    for earlier, later in pairwise(statements):
        if later.from_ms < earlier.to_ms:
            raise later.record.broken(f"counts the time from {format_instant(later.from_ms)} twice")
    for each in statements:
        for kind, run in ((SIGNAL, ""), (SPANS, each.record.run)):
            since = each.record.number, ledger.chain.head[0]
            for later_input in ledger.chain.records(
                kind.name, run, (each.from_ms + 1, each.to_ms - 1), numbers=since
            ):
                raise each.record.broken(f"was not stated anew after record {later_input.number}")


def _alike(stated: Floats, found: Floats) -> Bools:
    return np.asarray(np.isclose(stated, found, _RELATIVE, _ABSOLUTE, equal_nan=True))


@contextmanager
def _blamed(record: Record) -> Iterator[None]:
    """Whoever can rewrite the chain can put anything in a record."""
    try:
        yield
    except (InputError, LookupError, TypeError, ValueError, pa.ArrowException) as error:
        if isinstance(error, BrokenError) and str(error).startswith("record "):
            raise
        raise record.broken(f"cannot be recomputed: {str(error).rstrip('.')}") from None
