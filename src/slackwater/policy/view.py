"""What a policy may know: only what a live cluster could tell it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from slackwater.model.arrays import Bools, Floats, Ints
from slackwater.model.signal import Signal
from slackwater.model.site import HostGroup, Rent


@dataclass(frozen=True, eq=False)
class Jobs:
    """Jobs as columns. `jobs[mask]` picks some; iterating gives each, with single values for columns."""

    index: Ints  # names the job in a decision
    submitted_ms: Ints
    ready_ms: Ints  # the earliest that it can be released: the present
    latest_ms: Ints  # when its slack runs out; for a critical job, the present
    estimate_ms: Ints  # the running that it has left, at speed 1; UNKNOWN if nothing is known
    cores: Floats
    memory_mib: Floats
    gpus: Floats
    flexible: Bools
    parents_left: Ints  # it cannot start until this many other jobs have completed
    site: Ints  # where it is, or is going
    allowed: Bools  # a column for each site: it may go there, and would fit
    transfer_ms: Ints  # what a move costs
    transfer_kwh: Floats

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: Any) -> "Jobs":
        return Jobs(*(column[rows] for column in vars(self).values()))

    def __iter__(self) -> Iterator["Jobs"]:
        return (self[row] for row in range(len(self)))


@dataclass(frozen=True)
class GroupState:
    """A group of hosts at present."""

    hosts: HostGroup
    free_cores: float  # on hosts that are up, sleeping ones included
    free_gpus: int
    asleep: int
    down: int


class SiteView(Protocol):
    name: str
    hosts: tuple[HostGroup, ...]
    cores: float  # all that jobs may use
    speed: float  # the mean over those cores
    pue: float
    rent: Rent | None  # with its quotas

    @property
    def price_per_kwh(self) -> float | None:
        """At present."""

    @property
    def groups(self) -> Sequence[GroupState]: ...

    @property
    def outages(self) -> int:
        """How many have begun so far."""

    @property
    def history(self) -> Signal:
        """Past carbon intensity, in g/kWh."""

    def forecast(self, to_ms: int) -> Signal | None:
        """Carbon intensity from now. It may end before `to_ms`, and is None with too little history.

        With solar panels, it is that of the whole supply: weighted by what they and the grid each give.
        """

    def solar_forecast(self, to_ms: int) -> Signal | None:
        """In watts. None without panels, or with less than a day of their history."""


class View(Protocol):
    """Valid during one call of the policy."""

    now_ms: int
    pausable: bool
    checkpoint_ms: int  # what a pause costs

    @property
    def sites(self) -> Sequence[SiteView]: ...

    @property
    def arrived(self) -> Jobs:
        """New since the last call."""

    @property
    def held(self) -> Jobs:
        """Not released yet: new and paused jobs too."""

    @property
    def queued(self) -> Jobs:
        """Released, and waiting for parents, on their way to a site, or in its queue."""

    @property
    def running(self) -> Jobs: ...
