"""The peers' policies, which shift jobs in time, on cases worked by hand."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import column, grid_of, hosts, job, results, site, starts
from policy.watching import Watched
from slackwater.policy.cap import quota


def on(values, *groups):
    return site(*groups, grid=grid_of([*values, *[values[-1]] * 99]))


def use(name, **settings):
    return {"policies": [{"use": name, **settings}]}


def test_the_lowest_slot_is_the_cleanest_step_whatever_follows_it():
    grid, jobs = on([300, 100, 900, 150, 150, 50, 900]), {"slack": "4h"}
    assert starts([job(0, 2)], grid, jobs=jobs, **use("lowest-slot")) == [1]
    assert starts([job(0, 2)], grid, jobs=jobs, **use("lowest-window")) == [4]


def test_the_lowest_slot_needs_no_run_time():
    (result,) = results([job(0.5)], on([300, 100, 200]), jobs={"runtimes": "learned"}, **use("lowest-slot"))
    assert column(result, "reason") == [
        "Held until 2024-01-01T01:00:00Z, for a forecast of 100 g/kWh at its start instead of 300."
    ]


def test_carbon_time_takes_a_smaller_saving_that_comes_sooner():
    # 200 saved in 2 h beats 300 in 4 h; 300 in 4 h beats 100 in 2 h.
    assert starts([job()], on([400, 200, 400, 100, 400]), **use("carbon-time")) == [1]
    assert starts([job()], on([400, 300, 400, 100, 400]), **use("carbon-time")) == [3]


def test_carbon_time_looks_past_a_trivial_saving_just_ahead():
    assert starts([job(0.999, 0.001)], on([400, 399, 400, 200]), **use("carbon-time")) == [3]


@given(st.lists(st.integers(1, 9), min_size=2, max_size=10), st.integers(0, 3), st.integers(1, 12))
def test_carbon_time_has_the_best_rate_of_all_starts(values, ready, run):
    quarters = np.repeat([*values, *[values[-1]] * 9], 4).tolist()

    def rate(start):
        saved = sum(quarters[ready : ready + run]) - sum(quarters[start : start + run])
        return Fraction(saved, start - ready + run)

    found = starts(
        [job(ready / 4, run / 4)], on(values), jobs={"slack": "5h"}, **use("carbon-time", min_gain=0)
    )
    assert found == [max(range(ready, ready + 21), key=rate) / 4]


def test_a_fixed_threshold_holds_until_the_grid_is_under_it_or_the_slack_is_gone():
    grid, keys = on([300, 250, 200, 300]), use("threshold", limit="200 g/kWh")
    assert starts([job(0), job(2.5), job(3)], grid, jobs={"slack": "6h"}, **keys) == [2, 2.5, 9]


def test_a_percentile_is_of_the_coming_day():
    # Each day falls from 240 to 10. Its cleanest 30% are 7.2 hours: from 16:00, at 80 and under.
    assert starts([job()], on([*range(240, 0, -10)] * 3), **use("threshold")) == [16]


def test_a_threshold_pauses_only_jobs_that_may_be_paused():
    grid, keys = on([100, 300, 300, 100]), use("threshold", limit="200 g/kWh")
    watched = Watched([job(0, 2), job(0, 2, critical=True)], grid, jobs={"pausable": True}, **keys)
    assert (watched.runs(0), watched.runs(1)) == ([(0, 1), (3, 4)], [(0, 2)])
    assert Watched([job(0, 2)], grid, **keys).runs() == [(0, 2)]


@pytest.mark.parametrize("name", ["threshold", "serverless"])
def test_a_grid_that_hovers_at_the_limit_leaves_a_cause_for_each_release_and_pauses_nothing(name):
    jobs, grid = [job(0, 3), job(1.5)], on([149, 156, 149])
    watched = Watched(jobs, grid, jobs={"pausable": True}, **use(name, limit="150 g/kWh"))
    assert (watched.runs(0), watched.runs(1)) == ([(0, 3)], [(2, 3)])
    assert "149 g/kWh" in watched.told(0)[0]
    assert watched.told(1)[1.5].startswith("Held")
    assert "149 g/kWh" in list(watched.jobs.reasons())[1]


def test_without_a_margin_each_pause_and_release_has_its_cause():
    keys = use("threshold", limit="150 g/kWh", margin="0%")
    assert Watched([job(0, 3)], on([149, 156, 149]), jobs={"pausable": True}, **keys).told() == {
        0: "Released on arrival: 149 g/kWh is within the limit of 150.",
        1: "Paused: 156 g/kWh is above the limit of 150.",
        2: "Released after waiting: 149 g/kWh is within the limit of 150.",
    }


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"pausable": True}, [(1, 2), (4, 5)]),  # 100 + 120
        ({"pausable": True, "checkpoint": "15min"}, [(1, 2), (4, 5)]),  # and a quarter of 400
        ({"pausable": True, "checkpoint": "2h"}, [(4, 6)]),  # the checkpoint would cost more than 120 + 200
        ({}, [(4, 6)]),
    ],
)
def test_wait_awhile_fills_the_cleanest_steps_if_pausing_pays(keys, expected):
    grid = on([500, 100, 400, 400, 120, 200, 500])
    assert Watched([job(0, 2)], grid, jobs={"slack": "5h", **keys}, **use("wait-awhile")).runs() == expected


def test_wait_awhile_runs_on_through_a_rise_too_small_to_pay_for_a_checkpoint():
    jobs = {"slack": "2h", "pausable": True, "checkpoint": "15min"}
    watched = Watched([job(0, 4)], on([100, 110, 100, 900, 100, 100, 900]), jobs=jobs, **use("wait-awhile"))
    assert watched.runs() == [(0, 3), (4, 5)]


@given(st.lists(st.integers(1, 9), min_size=3, max_size=12), st.integers(1, 5), st.integers(1, 5))
def test_with_free_pauses_wait_awhile_emits_the_sum_of_the_cleanest_hours(values, run, slack):
    values = [100 * value for value in values]
    jobs, grid = {"slack": f"{slack}h", "pausable": True}, on(values)
    (result,) = results([job(0, run, 4)], grid, jobs=jobs, **use("wait-awhile", min_gain=0, every="1min"))
    cleanest = sorted(grid["grid"].g_per_kwh.values[: run + slack])[:run]
    assert (result.work_carbon_kg, result.jobs_late) == (pytest.approx(sum(cleanest) / 10_000, rel=0.01), 0)


def test_the_quota_is_the_limit_of_the_papers_steps():
    k, lowest, highest = 10_000, 100, 400
    alphas = np.linspace(1.001, 5, 400_000)
    alpha = alphas[
        np.abs((1 + 1 / (k * alphas)) ** k - (highest - lowest) / (highest - highest / alphas)).argmin()
    ]
    steps = highest - (highest - highest / alpha) * (1 + 1 / (k * alpha)) ** np.arange(k)
    for now in (100, 130, 180, 220, 400):
        assert quota(now, lowest, highest) == pytest.approx((steps >= now).mean(), abs=1e-3)


def test_a_grid_that_reaches_zero_leaves_only_the_floor_at_other_times():
    assert (quota(1, 0, 400), math.isfinite(quota(399, 398, 400))) == (0, True)


def test_cap_lets_the_floor_run_in_dirty_hours_and_all_in_the_cleanest():
    cluster = on([400, 400, 400, 100, 400], hosts(cores=10))
    assert starts([job(0, 1.25)] * 9, cluster, **use("cap")) == [0, 0, 1.25, 1.25, 2.5, 2.5, 3, 3, 3]


def test_critical_jobs_pass_the_cap_and_count_against_it():
    jobs = [job(0, 1, 5, critical=True), job(0.01), job(0.02, 0.5, 4, critical=True)]
    assert starts(jobs, on([400, 400, 100], hosts(cores=10)), **use("cap")) == [0, 1, 0.02]


def test_a_job_wider_than_the_quota_runs_alone_and_is_not_overtaken():
    jobs, cluster = [job(0), job(0, 1, 8), job(0)], on([400] * 9 + [100], hosts(cores=10))
    assert starts(jobs, cluster, **use("cap")) == [0, 1, 2]
