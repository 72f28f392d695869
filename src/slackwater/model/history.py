"""What a log says really happened, and how closely a replay reproduces it."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from slackwater.model.signal import Signal


@dataclass(frozen=True)
class Waits:
    median_s: float
    mean_s: float
    p95_s: float


@dataclass(frozen=True, eq=False)
class Fidelity:
    """`run-now` against the log. Waits are of the jobs that have a real start and that it completed."""

    jobs: int
    real: Waits
    replayed: Waits
    load_error_pct: float  # the share of core-hours that the replay runs in another hour, or never
    real_cores: Signal = field(repr=False)
    replayed_cores: Signal = field(repr=False)

    @property
    def agreement(self) -> Literal["close", "rough", "poor"]:
        """Mean waits within a quarter of an hour of each other count as the same."""
        shorter_s, longer_s = sorted((self.real.mean_s, self.replayed.mean_s))
        if self.load_error_pct <= 5 and longer_s <= max(1.5 * shorter_s, shorter_s + 900):
            return "close"
        return (
            "rough"
            if self.load_error_pct <= 15 and longer_s <= max(4 * shorter_s, shorter_s + 3600)
            else "poor"
        )


@dataclass(frozen=True)
class Footprint:
    name: str
    jobs: int
    core_hours: float
    energy_kwh: float
    carbon_kg: float


@dataclass(frozen=True, eq=False)
class History:
    """Footprints are of the cores and GPUs that jobs held, at their real times. The largest come first."""

    fidelity: Fidelity | None
    total: Footprint
    by_user: tuple[Footprint, ...]
    by_account: tuple[Footprint, ...]  # on Kubernetes, by namespace
    measured_jobs: int  # that held whole hosts, and whose energy the log gives
    measured_over_modelled: float | None
    account_word: str = "Account"

    def summary(self) -> dict[str, Any]:
        fidelity = self.fidelity and {
            "agreement": self.fidelity.agreement,
            "jobs": self.fidelity.jobs,
            "real_waits": asdict(self.fidelity.real),
            "replayed_waits": asdict(self.fidelity.replayed),
            "load_error_pct": self.fidelity.load_error_pct,
        }
        return {
            "fidelity": fidelity,
            "total": asdict(self.total),
            "by_user": list(map(asdict, self.by_user)),
            "by_account": list(map(asdict, self.by_account)),
            "measured_jobs": self.measured_jobs,
            "measured_over_modelled": self.measured_over_modelled,
        }
