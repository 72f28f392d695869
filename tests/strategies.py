"""Random small scenarios that use every feature of the cluster at once."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from hypothesis import strategies as st

from builders import grid_of, hosts, job, log_of, ms, outage, site
from slackwater import Hold, Pause, Release
from slackwater.model.jobs import Usage

quarters = st.integers(1, 16).map(lambda count: count / 4)


class Erratic:
    """Makes every kind of decision, at random."""

    def __init__(self):
        self.random = np.random.default_rng(0)

    def decide(self, view):
        for held in view.held:
            where = self.random.choice(np.flatnonzero(held.allowed)) if held.allowed.any() else None
            if (draw := self.random.random()) < 0.4:
                yield Release(held.index, "now", site=where, group=0)
            elif draw < 0.7:
                yield Hold(held.index, "later", site=where, until_ms=view.now_ms + ms(5 * draw))
        if view.pausable:
            yield Pause(view.running.index[self.random.random(len(view.running)) < 0.2], "pause")


@st.composite
def logs(draw):
    one_job = st.builds(
        job,
        at=st.integers(0, 40).map(lambda count: count / 4),
        runs=quarters,
        requested=quarters,
        cores=st.sampled_from([0.5, 1, 2, 3, 4, 6, 11]),
        memory=st.sampled_from([0, 1000, 3000, 9000]),
        gpus=st.sampled_from([0, 0, 0, 0.25, 0.6, 1, 3]),
        critical=st.booleans(),
        partition=st.sampled_from("xyz"),
    )
    jobs = sorted(draw(st.lists(one_job, min_size=1, max_size=25)), key=lambda job: job["at"])
    order = draw(st.permutations(range(len(jobs))))  # a child may be submitted before its parent
    for parent, child in pairwise(order[: draw(st.integers(0, 4))]):
        jobs[child]["parents"] = [parent]
    log = log_of(jobs)
    if draw(st.booleans()):
        return log
    random = np.random.default_rng(draw(st.integers(0, 99)))
    counts = random.integers(0, 4, len(log))
    ends = [
        duration * np.arange(1, n + 1) // max(n, 1)
        for duration, n in zip(log.duration_ms, counts, strict=True)
    ]
    cpu, gpu = random.choice([0, 0.3, 1, 1.2], (2, counts.sum()))
    return replace(log, usage=Usage(np.append(0, counts.cumsum()), np.concatenate(ends), cpu, gpu))


@st.composite
def host_groups(draw):
    curve = draw(st.sampled_from(["constant", "linear", "sqrt", "square", "cubic", "exponential"]))
    extras = [{}, {"background": "25%"}, {"sleep": {"power": "7 W", "after": "20min", "wake": "5min"}}]
    return hosts(
        count=draw(st.integers(1, 3)),
        cores=draw(st.sampled_from([2, 4, 8])),
        memory="8000 MiB",
        partitions=draw(st.sampled_from([[], [], ["x"], ["y"], ["x", "z"]])),
        speed=draw(st.sampled_from([1, 1, 0.5, 2])),
        power={"curve": curve, "idle": "50 W", "peak": "170 W"},
        **draw(
            st.sampled_from([{}, {"gpus": 2, "gpu_power": {"curve": "sqrt", "idle": "20 W", "peak": "90 W"}}])
        ),
        **draw(st.sampled_from(extras)),
    )


@st.composite
def scenarios(draw):
    """Arguments and keys for `builders.scenario`."""
    queues = st.sampled_from(
        [
            *("fifo", "backfill", "ranked", "patient"),
            {"depth": 2, "every": "5min"},
            {"defer": {"forecast_steps": 4}},
            {"order": "patient", "defer": {"trailing_steps": 3, "punctual": False}, "preempt": {}},
        ]
    )
    shared = draw(st.none() | queues)
    random = np.random.default_rng(draw(st.integers(0, 99)))
    sites = [
        site(
            *draw(st.lists(host_groups(), min_size=1, max_size=2)),
            name=name,
            grid=grid_of(random.integers(0, 600, 2000), begins=-72),
            pue=draw(st.sampled_from([1, 1.5])),
            queue=None if shared else draw(queues),
            failures=draw(st.sampled_from([None, outage(2.5, 0.5, "50%")])),
            rent=draw(st.sampled_from([None, None, {"quota": {"cores": 6, "gpus": 2}}])),
        )
        for name in "ab"[: draw(st.integers(1, 2))]
    ]
    keys = {
        "shared_queue": shared,
        "placement": draw(
            st.sampled_from(
                [
                    "pack",
                    "spread",
                    "random",
                    {"max_jobs": 2},
                    {"weighers": {"intensity-over-run": -1}, "choose_among": 2},
                ]
            )
        ),
        "transfer": {"delay": draw(st.sampled_from(["0s", "10min"])), "fixed_energy": "30 Wh"},
        "failures": draw(st.sampled_from([None, None, outage(3.25, 1, "30%")])),
        "tick": "30min",
        "jobs": {
            "slack": "3h",
            "movable": "70%",
            "runtimes": draw(st.sampled_from(["requested", "learned", "exact"])),
            "pausable": True,
            "checkpoint": draw(st.sampled_from(["0s", "5min"])),
            "checkpoint_every": draw(st.sampled_from([None, "45min"])),
            "retries": 2,
        },
        "policies": [draw(st.sampled_from(["run-now", "spread", "lowest-window", Erratic, Erratic]))],
    }
    return (draw(logs()), *sites), keys
