"""Jobs as the search sees them: what each would need, risk and cost at each site."""

from dataclasses import dataclass, fields

import numpy as np

from slackwater.model.arrays import Floats, Table, new_table
from slackwater.model.units import HOUR_MS, UNKNOWN
from slackwater.policy.planner.board import Board, outage_h
from slackwater.policy.planner.experience import Experience
from slackwater.policy.planner.tables import ALL, FIRM, NOWHERE, OPTION, RELEASED, SLOT_H, TASK
from slackwater.policy.view import Jobs, Pool, View

# In multiples of what the job itself emits:
_LATE_PER_H = 10.0
_CRITICAL_QUEUED_PER_H = 600.0
_NEVER_FINISHING = 10_000.0

_MOST_SHARE = 0.25  # of a pool, that a sampled job takes at once; beyond it, it runs for longer
_POOL = np.dtype([(field.name, float) for field in fields(Pool)])


@dataclass(frozen=True)
class Values:
    """What the operator cares about besides carbon."""

    least_gain_g: float  # for which a job waits, moves or pauses at all
    gain_per_h: float  # that each hour of waiting must bring, as a share of what the job emits
    g_per_money: float  # the carbon that a unit of money is worth


class Appraiser:
    """Holds for one round."""

    def __init__(self, view: View, board: Board, experience: Experience, values: Values) -> None:
        self._board, self._experience, self._values = board, experience, values
        self._pools = np.array([tuple(vars(pool).values()) for pool in view.pools], _POOL)
        self._pause_h, self._transfer_on_host = view.checkpoint_ms / HOUR_MS, view.transfer_on_host
        self._saved_every_h, self._tries = (view.checkpoint_every_ms or np.inf) / HOUR_MS, view.retries + 1
        sites = view.sites
        self._host_cores = np.array([np.mean([group.cores for group in site.hosts]) for site in sites])
        rents = [(s.rent.per_core_hour or 0, s.rent.per_gpu_hour or 0) if s.rent else (0, 0) for s in sites]
        self._rent_g_per_h = values.g_per_money * np.array(rents, float)
        self._awake_cores = np.array(
            [
                sum(g.free_cores - g.asleep * g.hosts.cores_for_jobs for g in site.groups)
                if any(group.sleep for group in site.hosts)
                else np.inf
                for site in sites
            ]
        )

    def tables(self, jobs: Jobs, weights: Floats | None = None) -> tuple[Table, Table]:
        """TASK by job, and OPTION by job and site. With `weights`, each job stands for that many."""
        board, values, pools = self._board, self._values, self._pools[jobs.pool]
        cores, gpus = jobs.cores[:, None], jobs.gpus[:, None]
        away = jobs.data_site[:, None] != np.arange(jobs.pool.shape[1])
        transfer_h = away * jobs.transfer_ms[:, None] / HOUR_MS
        options = np.zeros(jobs.pool.shape, OPTION)
        run_h, share, kw = options["run_h"], options["share"], options["kw"]

        run_h[:] = self._experience.run_h(jobs)[:, None] / pools["speed"][..., None]
        if self._transfer_on_host:
            run_h += transfer_h[..., None]
        never_finishing, recovery_h = self._allow_for_failures(run_h, cores)
        kw[:] = (cores * pools["core_w"] + gpus * pools["gpu_w"]) / 1000
        needs = cores, jobs.memory_mib[:, None], gpus, jobs.capped_w
        for resource, (need, name) in enumerate(
            zip(needs, ("cores", "memory_mib", "gpus", "room_w"), strict=True)
        ):
            share[..., resource] = need / np.maximum(pools[name], np.maximum(need, 1e-9))
        mean_run_h = run_h.mean(axis=2)
        home = np.arange(len(jobs)), jobs.site
        own_g = (kw * mean_run_h)[home] * board.usual_g_per_kwh + 1e-6

        ready_h, due_h = board.hours(jobs.ready_ms), board.hours(jobs.latest_ms)[:, None]
        travel_h = transfer_h * (not self._transfer_on_host)
        options["lead_h"] = lead_h = travel_h + pools["wake_ms"] / HOUR_MS
        options["due_h"] = np.maximum(due_h, ready_h[:, None] + lead_h)
        safe_h = due_h - self._experience.queue_h(jobs) - recovery_h
        known_h = board.known_h[jobs.pool]
        latest_h = np.minimum(safe_h, known_h - mean_run_h) - lead_h
        options["latest_h"] = np.where((jobs.estimate_ms == UNKNOWN)[:, None], 0, latest_h)
        # Sites cannot be compared without both forecasts, and a move must not make the job late.
        may_move = (
            (known_h > 0)
            & (known_h[home] > 0)[:, None]
            & (ready_h[:, None] + travel_h + recovery_h <= due_h + 1e-9)
        )
        may_move[home] = True
        may_move |= ~jobs.allowed[home][:, None]
        options["pool"] = np.where(jobs.allowed & may_move, jobs.pool, NOWHERE)
        options["fixed_g"] = (
            away * jobs.transfer_kwh[:, None] * board.usual_g_per_kwh
            + never_finishing * _NEVER_FINISHING * own_g[:, None]
        )
        options["rent_g"] = mean_run_h * (cores * self._rent_g_per_h[:, 0] + gpus * self._rent_g_per_h[:, 1])
        options["wake_kwh"], options["awake"] = cores * pools["wake_kwh_per_core"], cores <= self._awake_cores
        options["pause_h"] = self._pause_h

        count = 1.0 if weights is None else weights
        if weights is not None:
            _multiply(options, weights[:, None])
        tasks = new_table(
            TASK,
            len(jobs),
            expected=weights is not None,
            sees=np.where(jobs.flexible, *((FIRM, RELEASED) if weights is None else (ALL, FIRM))),
            ready_h=ready_h,
            home=jobs.site,
            least_gain_g=count * values.least_gain_g,
            wait_g_per_h=count * values.gain_per_h * own_g,
            late_g_per_h=count * np.where(jobs.flexible, _LATE_PER_H, _CRITICAL_QUEUED_PER_H) * own_g,
            site=NOWHERE,
        )
        return tasks, options

    def _allow_for_failures(self, run_h: Floats, cores: Floats) -> tuple[Floats, Floats]:
        """Lengthen runs by what restarts waste. Return the risk of never finishing, and a time to allow."""
        never_finishing, recovery_h = np.zeros((2, *run_h.shape[:2]))
        for site, past in enumerate(self._board.reliability):
            if not past.failures_per_host:
                continue
            spared = (1 - min(past.failures_per_host / past.outages, 1)) ** np.ceil(
                cores / self._host_cores[site]
            )
            # One more outage than was seen, since the first few say little.
            per_h = (1 - spared) * (past.outages + 1) * HOUR_MS / max(past.watched_ms, 1)
            at_risk = (per_h * np.minimum(run_h[:, site], self._saved_every_h)).clip(1e-12, 50)
            failures = np.expm1(at_risk) * np.maximum(run_h[:, site] / self._saved_every_h, 1)
            never_finishing[:, site] = ((failures / (1 + failures)) ** self._tries).mean(axis=1)
            run_h[:, site] *= np.minimum(np.expm1(at_risk) / at_risk, self._tries)
            recovery_h[:, site] = 2 * outage_h(past)
        return never_finishing, recovery_h


def _multiply(options: Table, count: Floats) -> None:
    """Many short jobs run one after another within a slot, not all at once."""
    stretch = np.maximum(SLOT_H / options["run_h"].mean(axis=2), 1)
    stretch *= np.maximum(options["share"].max(axis=2) * count / stretch / _MOST_SHARE, 1)
    options["run_h"] *= stretch[..., None]
    options["share"] *= (count / stretch)[..., None]
    options["kw"] *= count / stretch
    for once in ("fixed_g", "rent_g", "wake_kwh"):
        options[once] *= count
