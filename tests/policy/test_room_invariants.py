"""What must hold on any scenario for the policies that count room."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders import START_MS, replayed, scenario
from slackwater.policy import POLICIES
from strategies import scenarios

AT_ONCE = ["greenest-node", "local-first", "cleanest-with-room"]
CASES = [
    *({"use": name} for name in (*AT_ONCE, "optimal-window", "window-and-node", "hybrid-lp")),
    {"use": "hybrid-lp", "alpha": 0.7, "batch": "1h"},
]


def watched(use, **chosen):
    """The policy, with each decision checked against the view that it was made on."""

    class Watched(POLICIES[use]):
        def decide(self, view):
            arrived = view.arrived
            for decision in super().decide(view):
                site = np.broadcast_to(-1 if decision.site is None else decision.site, len(decision.jobs))
                until_ms = np.broadcast_to(getattr(decision, "until_ms", 0), len(site))
                for job in arrived:
                    for row in np.flatnonzero(decision.jobs == job.index):
                        assert job.flexible or until_ms[row] <= job.ready_ms
                        assert site[row] in (-1, job.site) or job.allowed[site[row]]
                yield decision

    return lambda: Watched(**chosen)


@pytest.mark.parametrize("policy", CASES, ids=lambda policy: "-".join(map(str, policy.values())))
@settings(max_examples=20)
@given(scenarios(), st.sampled_from(["exact", "default"]))
def test_every_job_gets_a_reason_and_none_is_held_or_sent_against_the_rules(policy, case, forecast):
    arguments, keys = case
    keys |= {"forecast": forecast, "policies": [watched(**policy)]}
    outcomes, _ = replayed(*arguments, **keys)
    assert all(reason.endswith(".") and "nan" not in reason.split() for reason in outcomes.reasons())
    built = scenario(*arguments, **keys)
    if not any(site.scheduler.deferral for site in built.sites):  # a queue that defers also holds
        assert not (outcomes.was_held & ~(built.workload.flexible & (policy["use"] not in AT_ONCE))).any()


@pytest.mark.parametrize("policy", CASES, ids=lambda policy: "-".join(map(str, policy.values())))
@settings(max_examples=8)
@given(scenarios())
def test_arrivals_handed_over_together_are_decided_as_they_would_be_one_by_one(policy, case):
    (log, *sites), keys = case
    log = replace(
        log, parents=None, submitted_ms=START_MS + (log.submitted_ms - START_MS) // 40
    )  # many a round

    class OneByOne:
        def __init__(self):
            self.decide = watched(**policy)().decide

    tick = f"{watched(**policy)().round_ms}ms"
    together, apart = (
        replayed(log, *sites, **keys | {"tick": tick, "policies": [each]})[0] for each in (policy, OneByOne)
    )
    assert together.started_ms.tolist() == apart.started_ms.tolist()
    assert together.site.tolist() == apart.site.tolist()
