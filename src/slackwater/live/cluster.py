"""What the control loop knows of a real cluster, and what it asks of it. Each scheduler has an adapter."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import inf
from typing import NamedTuple, Protocol

from slackwater.model.errors import InputError


class ClusterError(InputError):
    """The cluster cannot be reached, or refuses. It may not later."""


@dataclass(frozen=True, slots=True)
class Host:
    name: str
    site: str  # one of the configured names
    cores: float
    memory_mib: float = inf
    gpus: int = 0
    partitions: tuple[str, ...] = ()  # none means all
    service_cores: float = 0.0  # taken by work that never ends, which is not listed as jobs
    up: bool = True  # it takes new jobs


@dataclass(frozen=True, slots=True)
class Request:
    """What a job asks for, on all its hosts together."""

    key: str  # never used for another job
    id: str  # as its owner knows it
    submitted_ms: int
    cores: float  # above zero
    memory_mib: float = 0.0
    gpus: float = 0.0
    requested_ms: int | None = None  # the expected duration, or else the time limit
    latest_ms: int | None = None  # when its slack runs out; None if it may not be held
    earliest_ms: int | None = None  # a begin time of its owner's
    deadline_ms: int | None = None
    pausable: bool = False
    sites: tuple[str, ...] | None = None  # where it may run; None is anywhere
    movable: bool = False  # we may choose among those
    parents: tuple[str, ...] = ()  # keys
    name: str | None = None
    user: str | None = None
    account: str | None = None
    partition: str | None = None
    qos: str | None = None
    namespace: str | None = None


class Phase(StrEnum):
    HELD = "held"  # by us, and by nobody else
    QUEUED = "queued"  # waiting for anything else
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    UNKNOWN = "unknown"  # it went while we were not looking

    @property
    def ended(self) -> bool:
        return self not in (Phase.HELD, Phase.QUEUED, Phase.RUNNING)


@dataclass(frozen=True, slots=True)
class Stint:
    """A part of a job on one host."""

    host: str
    from_ms: int
    to_ms: int | None = None  # None while it runs
    share: float = 1.0  # of the job's cores, memory and GPUs
    pod: str | None = None  # its name, for finding its measured energy


class PodInterval(NamedTuple):
    """What a measurement of energy is asked for."""

    namespace: str
    name: str
    from_ms: int
    to_ms: int
    has_gpus: bool = False


@dataclass(frozen=True, slots=True)
class Work:
    """A job as it stands. It has all its stints so far, and once it has ended so have they."""

    request: Request
    phase: Phase
    stints: tuple[Stint, ...] = ()


class Action(StrEnum):
    HOLD = "hold"
    RELEASE = "release"
    PAUSE = "pause"


@dataclass(frozen=True, slots=True)
class Order:
    key: str
    action: Action
    reason: str
    site: str | None = None  # None leaves the choice to the cluster
    until_ms: int | None = (
        None  # of a hold, its planned end; of a pause, when the slack that is left runs out
    )


class Cluster(Protocol):
    """Any method may raise ClusterError. The loop asks again, and gives a release again until it shows."""

    def changes(self) -> list[Work]:
        """Jobs that are new or differ since the last call; at first, all. Each is last listed as ended."""

    def hosts(self) -> list[Host]:
        """Those that belong to a site, as of the last `changes`."""

    def carry_out(self, orders: Sequence[Order]) -> None:
        """In order, perhaps after returning. One that no longer fits its job is dropped."""

    def close(self) -> None:
        """Stop, and drop any order that has not been sent."""
