"""Sites, their hosts, and how their own schedulers queue and place jobs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from math import inf
from typing import Literal

from slackwater.model.failures import Outages
from slackwater.model.power import PowerModel
from slackwater.model.signal import Grid
from slackwater.model.units import HOUR_MS

MAX_GPUS_PER_HOST = 63  # a span records its GPUs as the bits of one integer


@dataclass(frozen=True)
class Sleep:
    power_w: float
    after_ms: int
    wake_ms: int


@dataclass(frozen=True)
class HostGroup:
    """Identical hosts."""

    name: str
    count: int
    cores: float
    power: PowerModel
    memory_mib: float = inf
    speed: float = 1.0  # a job takes its logged duration divided by this
    gpus: int = 0
    gpu_power: PowerModel | None = None  # of each GPU
    sleep: Sleep | None = None
    background: float = 0.0  # share of each host's cores that other work always uses

    @property
    def cores_for_jobs(self) -> float:
        return self.cores * (1 - self.background)


@dataclass(frozen=True)
class Rent:
    """Makes a site someone else's: we answer for only what our jobs hold, in money and in idle power."""

    per_core_hour: float | None = None
    per_gpu_hour: float | None = None
    quota_cores: float = inf
    quota_gpus: float = inf


class Weigher(IntEnum):
    """A fact about a host. Each is scaled to 0..1 over the hosts that could take a job, then weighted."""

    LOAD = 0  # share of cores taken
    FREE_CORES = 1
    FREE_MEMORY = 2
    FREE_GPUS = 3
    JOBS = 4
    SPEED = 5
    WATTS_PER_CORE = 6  # above idle, at full load, for the same work
    HOME = 7  # 1 at the site where the job is


@dataclass(frozen=True, eq=False)
class Scheduler:
    """A queue and its host placement. Sites that hold the same object share one queue."""

    order: Literal["fifo", "backfill", "ranked"] = "backfill"
    depth: int = 100  # backfill looks at this many jobs from the head
    ageing_ms: int = HOUR_MS  # ranked: a job twice as big must have waited this much longer to rank equal
    max_jobs_per_host: int | None = None
    weights: Mapping[Weigher, float] = field(default_factory=lambda: {Weigher.LOAD: 1.0})


@dataclass(frozen=True, eq=False)
class Site:
    name: str
    grid: Grid
    hosts: tuple[HostGroup, ...]
    scheduler: Scheduler = field(default_factory=Scheduler)
    pue: float = 1.0
    price_per_kwh: float | None = None
    rent: Rent | None = None
    outages: Outages | None = None
    background_w: float = 0.0  # storage, network and whatever else is always on

    @property
    def host_count(self) -> int:
        return sum(group.count for group in self.hosts)

    @cached_property
    def cores(self) -> float:
        """All that jobs may use at once."""
        return min(self._cores_on_hosts, self.rent.quota_cores if self.rent else inf)

    @cached_property
    def speed(self) -> float:
        """The mean over the cores."""
        return sum(g.count * g.cores_for_jobs * g.speed for g in self.hosts) / self._cores_on_hosts

    @property
    def _cores_on_hosts(self) -> float:
        return sum(group.count * group.cores_for_jobs for group in self.hosts)
