"""What must hold for each of the policies from the papers and the peers."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders import column, grid_of, job, replayed, results, site, starts
from policy.watching import Watched
from slackwater import InputError
from slackwater.policy import POLICIES
from strategies import scenarios

WAITING = ["lowest-slot", "carbon-time", "threshold", "wait-awhile", "cap", "serverless"]
ALL = [*WAITING, "greenest-now", "greenest-forecast"]
PUBLISHED = [
    *sorted(set(POLICIES) - {"planner", "run-now", "only-site", "spread", "lowest-window"}),
    pytest.param({"use": "lowest-window", "min_gain": "1%"}, id="lowest-window"),  # else the exact minimum
    pytest.param({"use": "hybrid-lp", "batch": "5min"}, id="hybrid-lp in batches"),
]


@pytest.mark.parametrize("name", ALL)
@settings(max_examples=20)
@given(scenarios(), st.booleans(), st.sampled_from(["exact", "default"]))
def test_on_any_cluster_it_explains_itself_spares_critical_jobs_and_decides_alike_in_batches(
    name, case, pausable, forecast
):
    arguments, keys = case
    policy = name if name in ALL[:2] else {"use": name, "every": "30min"}
    keys |= {"policies": [policy], "forecast": forecast, "jobs": keys["jobs"] | {"pausable": pausable}}
    one_by_one, (batched, _) = Watched(*arguments, **keys), replayed(*arguments, **keys)

    assert {job for job, _, _ in one_by_one.said} == set(range(len(arguments[0])))
    assert [why for _, _, why in one_by_one.said if "nan" in why or "inf" in why or "{" in why] == []
    critical = ~one_by_one.flexible
    assert not critical[one_by_one.paused].any()
    assert [
        why for why in np.array(list(batched.reasons()))[critical] if "Held" in why or "slack" in why
    ] == []
    assert batched.finished_ms.tolist() == one_by_one.jobs.finished_ms.tolist()


@pytest.mark.parametrize("policy", PUBLISHED)
def test_a_gain_of_a_twentieth_of_a_percent_does_not_cost_45_hours(policy):
    cluster = site(grid=grid_of([200] * 45 + [199.9] * 99))
    keys = {"jobs": {"slack": "48h", "pausable": True}, "policies": [policy]}
    assert starts([job(0), job(0), job(30), job(30)], cluster, **keys) == [0, 0, 30, 30]


@pytest.mark.parametrize("policy", PUBLISHED)
def test_a_grid_that_hovers_makes_no_job_flap_and_leaves_a_cause_for_each_release(policy):
    keys = {"jobs": {"slack": "6h", "pausable": True, "checkpoint": "5min"}, "policies": [policy]}
    watched = Watched([job(0, 6), job(1.5)], site(grid=grid_of([149, 156] * 60)), **keys)
    assert watched.paused == []
    assert [len(watched.runs(number)) for number in (0, 1)] == [1, 1]
    for number, reason in enumerate(watched.jobs.reasons()):
        assert re.search(r"(149|152|156) g/kWh|^Released on arrival: \w", reason)
        assert list(watched.told(number).values())[-1] in reason


@pytest.mark.parametrize("name", ALL)
def test_without_a_forecast_a_job_starts_at_once_at_home_and_is_told_why(name):
    sites = site(grid=grid_of([300, 100, 100])), site(name="b", grid=grid_of([9, 9, 9]))
    (result,) = results([job()], *sites, forecast="default", policies=[name])
    assert (column(result, "wait_s"), column(result, "site")) == ([0], ["a"])
    assert "there is no forecast" in column(result, "reason")[0]


@pytest.mark.parametrize("name", ALL)
def test_with_six_hours_of_forecast_a_long_a_brief_and_an_unknown_job_each_get_a_reason(name):
    jobs = [job(0, 1, requested=72), job(0, 1 / 15, requested=1 / 15), job()]
    keys = {"jobs": {"runtimes": "requested", "pausable": True}, "policies": [name]}
    (result,) = results(jobs, site(grid=grid_of([300, 100, 100, 100, 200, 200])), **keys)
    assert result.jobs_completed == 3
    assert all(reason.endswith(".") for reason in column(result, "reason"))


@pytest.mark.parametrize("name", WAITING)
def test_a_grid_that_keeps_getting_cleaner_holds_no_job_beyond_its_slack(name):
    keys = {"jobs": {"slack": "5h", "pausable": True, "checkpoint": "1min"}, "policies": [name]}
    (result,) = results([job(0, 2)] * 3, site(grid=grid_of(range(900, 0, -10))), **keys)
    assert 3600 < max(column(result, "wait_s")) <= 5 * 3600


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"use": "threshold", "limit": 150}, "policy threshold: limit: 150 is not a carbon intensity"),
        ({"use": "cap", "every": "7min"}, "policy cap: every: '7min' does not divide an hour"),
        ({"use": "serverless", "carbon_points": -1}, "carbon_points: -1 is not a number of 0 or more"),
    ],
)
def test_a_bad_setting_is_named(policy, message):
    with pytest.raises(InputError, match=message):
        results([job()], policies=[policy])
