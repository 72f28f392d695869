"""Serverless functions, and the calls that are made to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from slackwater.model.arrays import Bools, Floats, Ints

MAX_FUNCTIONS = 100_000
MAX_CALLS = 100_000_000  # in one run


@dataclass(frozen=True)
class Rule:
    """How slow a function may be, in each `window` of requests."""

    percentile: float = 95.0
    ratio: float = 1.2  # to that percentile without overcommitment
    limit_s: float | None = None  # in place of the ratio
    window: int = 200


@dataclass(frozen=True)
class Function:
    """A request computes, and then waits on its dependency. Both times are drawn around their means."""

    name: str
    memory_mib: float  # configured. Policies are told this, and nothing below it but the rule and the limits
    used_mib: float  # resident in each sandbox
    cpu_s: float
    wait_s: float = 0.0
    cpu_spread: float = 0.0  # the standard deviation over the mean
    wait_spread: float = 0.0
    request_mib: float = 0.0  # resident besides, for each request that it is serving
    pressure: float = 0.0  # on the cache and the memory bus, for each core that it uses
    sensitivity: float = 0.0  # it computes 1 + this * the others' pressure times as slowly
    dependency: str = ""
    # With None, as the scenario says for all:
    cold_start_s: float | None = None
    concurrency: int | None = None  # requests in one sandbox at once
    max_sandboxes: int | None = None
    rule_ratio: float | None = None
    rule_limit_s: float | None = None


@dataclass(frozen=True, eq=False)
class CallLog:
    """Calls in rows. Each row is `count` calls, at unknown instants from `at_s` to `step_s` after it."""

    names: tuple[str, ...]  # of the functions
    function: Ints  # by row: its place in `names`
    at_s: Floats  # since the log's start, and rising
    count: Ints
    step_s: float  # 0 if the instants are known
    length_s: float  # of the time that the log covers: at least up to the last row and its step
    is_asynchronous: Bools | None = None  # by row, if the log marks them
    start_ms: int | None = None  # if the log has dates
    mean_duration_s: Mapping[str, float] = field(default_factory=dict)  # by name, as far as it says
    source: str = "given in code"
    format: str = "calls"
    skipped: Mapping[str, int] = field(default_factory=dict)  # rows, by cause
    assumptions: tuple[str, ...] = ()
