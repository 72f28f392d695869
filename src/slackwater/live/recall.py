"""What a controller needs from a ledger to go on with it."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from slackwater.ledger.chain import Range
from slackwater.ledger.reader import Ledger, joined
from slackwater.ledger.tables import OUTCOMES, REQUESTS, SPANS, Kind
from slackwater.live.config import Config
from slackwater.live.roster import Job
from slackwater.model.errors import InputError
from slackwater.model.units import DAY_MS, NEVER_MS, SECOND_MS

RUN = "live"  # the ledger's one run
_CLOSED_WITHIN_MS = 30 * DAY_MS  # a period that has no signal by then stays unstated


@dataclass(frozen=True)
class Recalled:
    next_index: int = 0
    last_submitted_ms: int = NEVER_MS
    open_jobs: dict[str, int] = field(default_factory=dict)  # with no outcome: their numbers, by key
    recent_keys: frozenset[str] = frozenset()  # of all jobs that were open at the last mark, or came since
    spans_until_ms: dict[int, int] = field(default_factory=dict)  # by their numbers
    period_from_ms: int = 0
    hosts_since_ms: int = 0
    unclosed: list[Range] = field(default_factory=list)

    def may_lack(self, ended: Job) -> bool:
        """Clusters go on listing jobs that ended long ago. Those are recorded, or from before our time."""
        is_later = ended.request.submitted_ms > self.last_submitted_ms
        # Clusters date jobs in whole seconds, so one that came just after our last look can seem earlier.
        is_as_late = ended.request.submitted_ms > self.last_submitted_ms - SECOND_MS
        is_new = ended.ended_ms > self.last_submitted_ms and ended.request.key not in self.recent_keys
        is_later |= is_as_late and is_new
        return not ended.found or is_later or ended.request.key in self.open_jobs


def recall(ledger: Ledger, config: Config, now_ms: int) -> Recalled:
    _require_same_cluster(ledger, config)
    if not (mark := ledger.latest_if_any("watched", RUN)):
        return Recalled()
    last = ledger.latest_if_any(REQUESTS.name, "")
    jobs = mark.facts["first_open_job"], NEVER_MS
    requests = _rows(ledger, REQUESTS, "", jobs, ["job", "key", "submitted_ms"])
    done = {*_rows(ledger, OUTCOMES, RUN, jobs, ["job"])["job"].to_pylist()}
    open_jobs = {
        r["key"]: r["job"] for r in requests.to_pylist() if r["job"] >= jobs[0] and r["job"] not in done
    }
    spans = ledger.rows(SPANS, RUN, jobs=np.array(sorted(open_jobs.values()), np.int64))
    ends = spans.group_by("job").aggregate([("to_ms", "max")]).to_pydict()
    lately = now_ms - _CLOSED_WITHIN_MS, NEVER_MS
    watched = {record.period for record in ledger.records("watched", RUN, lately)}
    stated = {record.period for record in ledger.records("statement", RUN, lately)}
    submitted_ms = [mark.period[1], last.period[1] if last else 0, *requests["submitted_ms"].to_pylist()]
    return Recalled(
        next_index=last.jobs[1] + 1 if last else 0,
        last_submitted_ms=max(submitted_ms),
        open_jobs=open_jobs,
        recent_keys=frozenset(row["key"] for row in requests.to_pylist()),
        spans_until_ms=dict(zip(ends["job"], ends["to_ms_max"], strict=True)),
        period_from_ms=mark.period[1],
        hosts_since_ms=mark.facts["hosts_since_ms"],
        unclosed=sorted(period for period in watched - stated if period[0] < period[1]),
    )


def _rows(ledger: Ledger, kind: Kind, run: str, jobs: Range, columns: list[str]) -> pa.Table:
    return joined(kind, [ledger.rows_of(each, columns) for each in ledger.records(kind.name, run, jobs=jobs)])


def _require_same_cluster(ledger: Ledger, config: Config) -> None:
    """Its rows name sites by their position."""
    path, origin = ledger.chain.path, ledger.about["origin"]
    if origin != config.platform:
        raise InputError(f"{path} was written by {origin}. Name another file in `ledger`.")
    names = [site["name"] for site in ledger.sites] if ledger.latest_if_any("sites") else []
    if names != config.site_names[: len(names)]:
        raise InputError(
            f"{path} has the sites {', '.join(names)}. Keep those first and in that order, "
            "or name another file in `ledger`."
        )
