"""What a controller tells of itself at one moment: to its page, its metrics and its probes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from slackwater.model.signal import Signal


class Trouble(StrEnum):
    """With the first three, nothing is held."""

    GRID = "grid"
    POLICY = "policy"
    LEDGER = "ledger"
    CLUSTER = "cluster"


class Cause(StrEnum):
    """Of a release. A saving is claimed only for the first two."""

    POLICY = "policy"
    SLACK = "slack"
    FAIL_OPEN = "fail-open"
    OUTSIDE = "outside"  # its owner, the watchdog or `release-all`


@dataclass(frozen=True, slots=True)
class HeldJob:
    id: str
    submitted_ms: int
    until_ms: int
    latest_ms: int
    site: str
    cores: float
    reason: str


@dataclass(frozen=True, eq=False)
class SiteStatus:
    name: str
    hosts: int
    cores: float
    source: str  # of its carbon intensity, and what that counts
    known_until_ms: int | None  # where its data ends
    g_per_kwh: float | None  # now: known, or else forecast
    history: Signal | None  # the last day
    forecast: Signal | None  # the next two; a `Forecast` if it has a band


@dataclass(frozen=True)
class Estimate:
    """Two replays of the recorded arrivals: under a baseline, and under the policy."""

    from_ms: int
    to_ms: int
    jobs: int
    steered_jobs: int  # those that the policy may hold or move in the replay
    baseline: str
    baseline_carbon_kg: float  # of the whole site
    saving_kg: float  # a loss is below zero
    saving_pct: float | None
    work_saving_pct: float | None
    added_wait_s: float  # for the mean job


@dataclass(frozen=True, eq=False)
class Status:
    title: str
    platform: str
    policy: str
    dry_run: bool  # then `held` is what would be held
    at_ms: int
    leading: bool = False  # a standby has nothing more to tell
    troubles: Mapping[Trouble, str] = field(default_factory=dict)
    sites: Sequence[SiteStatus] = ()
    held: Sequence[HeldJob] = ()  # soonest first
    queued: int = 0
    running: int = 0
    releases: Mapping[Cause, int] = field(default_factory=dict)  # these two count since it began to lead
    pauses: int = 0
    policy_call_s: float = 0.0  # the last
    ledger_head: str = ""
    estimate: Estimate | None = None
    no_estimate: str = ""  # why there is none
    assumptions: Sequence[str] = ()
