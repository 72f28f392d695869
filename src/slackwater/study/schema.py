"""The keys of a jobs scenario. docs/scenarios.md describes each."""

from enum import IntEnum
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from slackwater.forecast import FORECASTERS
from slackwater.model import units
from slackwater.model.errors import InputError
from slackwater.model.power import MAX_POINTS, Curve
from slackwater.model.site import MAX_GPUS_PER_HOST, Weigher
from slackwater.study.keys import (
    Duration,
    File,
    Instant,
    Interval,
    KilowattHours,
    Mebibytes,
    Price,
    Section,
    Share,
    Watts,
    choose,
    one_of,
    price_per,
    resolve_path,
)

MAX_HOSTS = 1_000_000
MAX_SITES = 200


def by_name(members: type[IntEnum]) -> dict[str, Any]:
    return {member.name.lower().replace("_", "-"): member for member in members}


class PowerKeys(Section):
    curve: Annotated[str, one_of("curve", by_name(Curve))] = "linear"
    idle: Watts | None = None
    peak: Watts | None = None
    shape: float = Field(0.5, gt=0)
    points: dict[Share, Watts] = Field({}, max_length=MAX_POINTS)

    @classmethod
    def expand(cls, written: Any) -> Any:
        if isinstance(written, dict) and (points := written.get("points")):
            if isinstance(points, list):  # evenly spaced, as SPECpower publishes them
                points = {index / max(len(points) - 1, 1): watts for index, watts in enumerate(points)}
            return {"curve": "measured"} | written | {"points": points}
        return written

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.curve == "measured" or self.points:
            watts = [self.points[load] for load in sorted(self.points)]
            if self.curve != "measured" or not {0, 1} <= self.points.keys() or watts != sorted(watts):
                raise InputError("a measured curve needs `points` that rise from 0% to 100% load.")
            if {self.idle, self.peak} != {None}:
                raise InputError("give either `points`, or `idle` and `peak`.")
        elif self.peak is None or (self.idle is None and self.curve != "constant"):
            raise InputError("give `idle` and `peak`, such as {idle: 100 W, peak: 300 W}.")
        elif (self.idle or 0) > self.peak:
            raise InputError("`idle` is above `peak`.")
        return self


class SleepKeys(Section):
    power: Watts
    after: Duration
    wake: Duration = 0


class HostKeys(Section):
    name: str | None = None
    count: int = Field(1, ge=1, le=MAX_HOSTS)
    cores: float = Field(ge=0.001, le=1e6)
    memory: Annotated[Mebibytes, Field(ge=1)] | None = None
    speed: float = Field(1.0, ge=0.01, le=100)
    power: PowerKeys
    gpus: int = Field(0, ge=0, le=MAX_GPUS_PER_HOST)
    gpu_power: PowerKeys | None = None
    sleep: SleepKeys | None = None
    background: Annotated[Share, Field(le=0.99)] = 0.0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.gpus) != bool(self.gpu_power):
            raise InputError("`gpus` and `gpu_power` go together: give both or neither.")
        if self.sleep and self.sleep.power > max([self.power.peak or 0, *self.power.points.values()]):
            raise InputError("`sleep.power` is above the host's `peak`.")
        if self.sleep and self.background:
            raise InputError("hosts with a `background` load never empty, so they cannot `sleep`.")
        return self


class QueueKeys(Section):
    order: Annotated[
        Literal["fifo", "backfill", "ranked"], one_of("queue", ("fifo", "backfill", "ranked"))
    ] = "backfill"
    depth: int = Field(100, ge=1, le=10_000)
    ageing: Annotated[Duration, Field(gt=0)] = units.HOUR_MS

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"order": written} if isinstance(written, str) else written


class PlacementKeys(Section):
    weighers: dict[Annotated[str, one_of("weigher", by_name(Weigher))], float] = Field(
        {"home": 2.0, "load": 1.0}
    )
    max_jobs: int | None = Field(None, ge=1, le=10**6)

    @classmethod
    def expand(cls, written: Any) -> Any:
        presets = {"pack": {"home": 2, "load": 1}, "spread": {"load": -1}, "first-fit": {}}
        if isinstance(written, str):
            return {"weighers": presets[choose("placement", written, presets)]}
        return written


class Distribution(Section):
    """Of durations. `shape` is Weibull's or gamma's k, or the log-normal's sigma."""

    distribution: Literal["constant", "exponential", "weibull", "gamma", "log-normal"] = "exponential"
    mean: Interval
    shape: float = Field(1.0, ge=0.1, le=10)

    @classmethod
    def expand(cls, written: Any) -> Any:
        return written if isinstance(written, dict) else {"distribution": "constant", "mean": written}


class FailureKeys(Section):
    file: File | None = None
    interval: Distribution | None = None
    duration: Distribution | None = None
    hosts: Share | None = None

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"file": written} if isinstance(written, str) else written

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.model_fields_set not in ({"file"}, {"interval", "duration", "hosts"}):
            raise InputError("give either a `file`, or all of `interval`, `duration` and `hosts`.")
        return self


class QuotaKeys(Section):
    cores: float | None = Field(None, gt=0)
    gpus: float | None = Field(None, ge=0)


class RentKeys(Section):
    price: Annotated[Price, price_per("core-hour", "core hour", "core-h")] | None = None
    gpu_price: Annotated[Price, price_per("GPU-hour", "gpu hour", "gpu-h")] | None = None
    quota: QuotaKeys = Field(default_factory=QuotaKeys)


class SiteKeys(Section):
    name: str = Field(min_length=1)
    grid: File
    hosts: list[HostKeys] = Field(min_length=1)
    pue: float = Field(1.0, ge=1, le=10)
    price: Annotated[Price, price_per("kWh", mwh=1000)] | None = None
    rent: RentKeys | None = None
    background: Watts = 0.0
    queue: QueueKeys | None = None
    placement: PlacementKeys | None = None
    failures: FailureKeys | None = None


class JobKeys(Section):
    file: File
    slack: Duration | None = None
    flexible: Share | None = None
    movable: Share = 1.0
    home: str | None = None
    runtimes: Literal["requested", "learned", "exact"] = "requested"
    utilisation: Share = 1.0
    pausable: bool = False
    checkpoint: Duration = 0
    checkpoint_every: Interval | None = None
    retries: int = Field(9, ge=0, le=1000)


class TransferKeys(Section):
    delay: Duration = 0
    fixed_energy: KilowattHours = 0.0
    data: Mebibytes = 0.0
    bandwidth: Annotated[float, BeforeValidator(units.parse_bandwidth_mib_per_s)] | None = None
    energy: Annotated[float, BeforeValidator(units.ENERGY_PER_GB.parse)] = 0.0


class PolicyKeys(Section):
    """Any other key is a setting of the policy."""

    model_config = ConfigDict(extra="allow")

    use: Any  # a built-in name, `file.py:Class`, or from Python a class
    name: str | None = Field(None, pattern=r"^\w[\w .,+=%()@-]{0,79}$")  # it names a folder

    @classmethod
    def expand(cls, written: Any) -> Any:
        return written if isinstance(written, dict) else {"use": written}

    @field_validator("use")
    @classmethod
    def _from_scenario_folder(cls, use: Any, info: ValidationInfo) -> Any:
        return str(resolve_path(use, info)) if isinstance(use, str) and ".py" in use else use


class ScenarioKeys(Section):
    jobs: JobKeys
    sites: list[SiteKeys] = Field(min_length=1, max_length=MAX_SITES)
    policies: list[PolicyKeys] = Field(["run-now", "lowest-window"], min_length=1, validate_default=True)
    kind: Literal["jobs"] = "jobs"
    title: str | None = None
    start: Instant | None = None
    seed: int = Field(0, ge=0)
    shared_queue: QueueKeys | None = None
    placement: PlacementKeys = Field(default_factory=PlacementKeys)
    transfer: TransferKeys = Field(default_factory=TransferKeys)
    forecast: Annotated[str, one_of("forecast", FORECASTERS)] = "default"
    tick: Interval = 5 * units.MINUTE_MS
    flexible_shares: list[Share] = Field([], max_length=20)
    bound: bool = False
    generated: bool = False

    @field_validator("bound")
    @classmethod
    def _no_bound(cls, bound: bool) -> bool:
        if bound:
            raise InputError("this version cannot compute the hindsight bound. Use `bound: false`.")
        return bound
