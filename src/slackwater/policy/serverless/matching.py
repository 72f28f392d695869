"""The matching policy: filter the hosts, deduct points from the rest, and plan the job on the best."""

import math
from dataclasses import dataclass

from slackwater.model.units import HOUR_MS, NEVER_MS
from slackwater.policy.parts.vacancy import Amounts
from slackwater.policy.serverless.hosts import Hosts
from slackwater.policy.view import Jobs

_MOST_FULLNESS = 1e6  # of hosts that are all down


@dataclass(frozen=True)
class Plan:
    """The thesis' execution plan."""

    job: int
    hosts: int  # their place in the list
    need: Amounts
    release_ms: int
    start_ms: int
    end_ms: int
    intensity: float


@dataclass(frozen=True)
class Matching:
    """Points are deducted for each hour until the start, each hour of running, and each 100 g/kWh."""

    start_points: float
    duration_points: float
    carbon_points: float
    soon_ms: int

    def best(self, listed: list[Hosts], jobs: Jobs, row: int, limit: float | None) -> Plan | None:
        """With no carbon limit, the job is released at once, even if it must queue."""
        ready_ms, estimate_ms = jobs.ready_ms.item(row), jobs.estimate_ms.item(row)
        need = [jobs.cores.item(row), jobs.memory_mib.item(row), jobs.gpus.item(row)]
        latest_ms = min(jobs.latest_ms.item(row), ready_ms + self.soon_ms)
        best, best_rank = None, (True, math.inf, True)
        for number, hosts in enumerate(listed):
            if not jobs.allowed.item(row, hosts.site) or (need[2] and not hosts.has_gpus):
                continue
            moves = hosts.site != jobs.data_site.item(row)
            transfer_ms = jobs.transfer_ms.item(row) if moves else 0
            free_ms = hosts.vacancy.free_at(need, ready_ms)
            if limit is None and free_ms == NEVER_MS:  # a guess, so that the least crowded wins
                crowding = min(hosts.vacancy.fullness(need), _MOST_FULLNESS)
                free_ms = ready_ms + self.soon_ms + round(crowding * HOUR_MS)
            start_ms = max(free_ms, ready_ms + transfer_ms)
            intensity = hosts.intensity(start_ms)
            if limit is not None and not (free_ms <= latest_ms and intensity <= limit):
                continue

            run_ms = math.ceil((estimate_ms if estimate_ms > 1 else HOUR_MS) / hosts.speed)
            points = (self.start_points * (start_ms - ready_ms) + self.duration_points * run_ms) / HOUR_MS
            unseen = math.isnan(intensity)
            points += 0 if unseen else self.carbon_points * intensity / 100
            too_far = moves and jobs.flexible[row] and ready_ms + transfer_ms > jobs.latest_ms[row]
            if (rank := (bool(too_far) or (unseen and moves), points, moves)) < best_rank:
                release_ms = ready_ms if limit is None else start_ms - transfer_ms
                end_ms = start_ms + run_ms if estimate_ms > 1 else NEVER_MS
                best_rank = rank
                best = Plan(jobs.index.item(row), number, need, release_ms, start_ms, end_ms, intensity)
        return best
