"""The thesis' test bed, from its chapters 4.2 and 5."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from slackwater.model.jobs import JobLog
from slackwater.model.units import DAY_MS, HOUR_MS, WEEK_MS
from slackwater.study.generate.folding import cut_short, folded
from slackwater.study.generate.scaling import scaled
from slackwater.study.generate.target import Target
from slackwater.study.papers.lab import Keys
from slackwater.study.papers.seasons import SEASONS_MS

CORES, PODS_PER_NODE, LONGEST_RUN_MS = 4, 110, HOUR_MS
TESTS_BEGIN_MS = 16 * HOUR_MS  # 17:00 on the thesis' clock, UTC+1
# The text leaves these out. They are from the benchmarks in github.com/moriabmc/KubernetesScheduler, at 08fe344.
IDLE_W, PEAK_W, FLEXIBLE = 212, 597, 0.4
JOB_CORES = {"lcg": 0.41, "kth": 0.99}  # what the jobs reserve on average
SYSTEM_CORES = {1: (0.75,), 2: (0.85, 0.1)}  # what Kubernetes itself reserves on each of so many nodes

KTH_FORTNIGHTS = 6  # laid over each other, for a log that is sparse
WARM_UP_DAYS, TEST_DAYS = 2, 7  # forecasts of load and run time need a past
BASELINE = "even spread"


@dataclass(frozen=True)
class Case:
    method: str
    policy: str
    zones: tuple[str, ...]
    log: str
    published_pct: float | None


CASES = {
    1: Case("time", "optimal-window", ("DE",), "lcg", 0.85),
    2: Case("time", "optimal-window", ("DE",), "kth", 2.35),
    3: Case("space", "greenest-node", ("FR", "BR"), "lcg", None),  # "minimal", and less than the fifth
    4: Case("space", "greenest-node", ("FR", "DE"), "kth", 32.19),
    5: Case("both", "window-and-node", ("FR", "BR"), "lcg", 0.46),
    6: Case("both", "window-and-node", ("FR", "DE"), "kth", 26.78),
}


def start_ms(season: str) -> int:
    return SEASONS_MS[season] + TESTS_BEGIN_MS


def log_for(name: str, real: JobLog, season: str, test_days: int) -> JobLog:
    """Jobs keep their time of day, and are due at the end of their test. One more day follows the tests."""
    first_ms = int(real.submitted_ms[0])
    from_ms, stretches = first_ms + (TESTS_BEGIN_MS - first_ms) % DAY_MS, 1
    if name == "kth":
        stretches = KTH_FORTNIGHTS
        from_ms += list(SEASONS_MS).index(season) * stretches * 2 * WEEK_MS
    log = cut_short(folded(real, from_ms, 2 * WEEK_MS, stretches), LONGEST_RUN_MS)
    log = log.only(log.submitted_ms < (WARM_UP_DAYS + test_days + 1) * DAY_MS)
    # One log serves both clusters: a job of one core fits on any node, and all pods fit on a single one.
    target = Target(CORES, 1, JOB_CORES[name] / CORES, PODS_PER_NODE // CORES)
    log = scaled(log, target, np.random.default_rng(0))
    return replace(log, deadline_ms=(log.submitted_ms // DAY_MS + 1) * DAY_MS)


def scenario(case: Case, log: str, grids: Mapping[str, str]) -> Keys:
    """As in Kubernetes, pods share one queue, pass any that do not fit, and take the least allocated node."""
    nodes = len(case.zones)
    cores, power = CORES / nodes, {"idle": f"{IDLE_W / nodes} W", "peak": f"{PEAK_W / nodes} W"}
    hosts = [{"cores": cores, "power": power, "background": taken / cores} for taken in SYSTEM_CORES[nodes]]
    return {
        "jobs": {"file": log, "flexible": FLEXIBLE, "runtimes": "learned"},
        "sites": [{"name": zone, "grid": grids[zone], "hosts": [host]} for zone, host in zip(case.zones, hosts, strict=True)],
        "shared_queue": {"order": "patient", "skips": 1_000_000},
        "placement": {"weighers": {"free-cores": 1}, "max_jobs": PODS_PER_NODE},
        "policies": [{"use": "run-now", "name": BASELINE}, case.policy, "planner"],
    }
