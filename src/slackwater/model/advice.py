"""What each lever would save on one cluster, alone and with others."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from slackwater.model.inventory import Platform
from slackwater.model.units import format_instant

Lever = Literal["sleep", "waiting", "pausing", "moving"]


@dataclass(frozen=True)
class Trial:
    """One run with some levers pulled. Carbon is of whole sites, and the saving is against the baseline."""

    levers: tuple[Lever, ...]
    slack_s: float | None  # None where jobs keep the scenario's own
    carbon_kg: float
    saving_pct: float | None
    cost: float | None
    mean_wait_s: float | None
    p95_wait_s: float | None
    jobs_completed: int
    jobs_late: int


@dataclass(frozen=True)
class Advice:
    """All trials are metered over one period, which may be longer than the comparison's."""

    from_ms: int
    to_ms: int
    baseline: Trial  # the cluster as the scenario has it, with no lever pulled
    trials: tuple[Trial, ...]
    slack_curve: tuple[Trial, ...]  # waiting alone
    recommended: tuple[Lever, ...]  # those of one of the trials; empty if none is worth it
    already_sleeps: bool  # every host that could, as the scenario has them
    sleep_packs_hosts: bool  # where the placement alone would not
    sleep_settings: Mapping[Platform, tuple[str, ...]]  # lines of configuration
    assumptions: tuple[str, ...]

    def summary(self) -> dict[str, Any]:
        figures = asdict(self)
        period = {edge: format_instant(figures.pop(f"{edge}_ms")) for edge in ("from", "to")}
        return period | figures
