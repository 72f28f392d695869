"""Groups of hosts, and their power."""

import math
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from slackwater.model.errors import InputError
from slackwater.model.power import MAX_POINTS, Curve, PowerModel
from slackwater.model.site import MAX_GPUS_PER_HOST, MAX_HOSTS, HostGroup, Sleep
from slackwater.model.units import Dimension
from slackwater.study.keys import Duration, Mebibytes, Section, Share, Watts, by_name, one_of

_CLOCK = Dimension("a clock rate", "2.1 GHz", {"mhz": 1, "ghz": 1000})
Megahertz = Annotated[float, BeforeValidator(_CLOCK.parse), Field(gt=0)]


class PowerKeys(Section):
    curve: Annotated[str, one_of("curve", by_name(Curve))] = "linear"
    idle: Watts | None = None
    peak: Watts | None = None
    shape: float | None = Field(None, gt=0)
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
        elif self.curve == "calibrated" and not 1 <= (self.shape or 0) <= 2:
            raise InputError("a calibrated curve needs a `shape` from 1 to 2, such as 1.4.")
        return self

    def build(self) -> PowerModel:
        curve = by_name(Curve)[self.curve]
        if self.points:
            return PowerModel(
                curve, self.points[0], self.points[1], points=tuple(sorted(self.points.items()))
            )
        peak_w = self.peak or 0.0
        return PowerModel(
            curve, peak_w if curve == Curve.CONSTANT else self.idle or 0.0, peak_w, self.shape or 0.5
        )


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
    clock: Megahertz | None = None
    gpu_clock: Megahertz | None = None
    gpu_cores: int | None = Field(None, ge=1, le=30_000)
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

    def build(self, number: int) -> HostGroup:
        return HostGroup(
            name=self.name or str(number),
            count=self.count,
            cores=self.cores,
            power=self.power.build(),
            memory_mib=self.memory or math.inf,
            speed=self.speed,
            gpus=self.gpus,
            gpu_power=self.gpu_power.build() if self.gpu_power else None,
            sleep=Sleep(self.sleep.power, self.sleep.after, self.sleep.wake) if self.sleep else None,
            background=self.background,
            core_mhz=self.clock,
            gpu_mhz=self.gpu_clock and self.gpu_clock * (self.gpu_cores or 1),
            gpu_cores=self.gpu_cores if self.gpus else None,
        )
