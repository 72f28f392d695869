import numpy as np
import pytest

from builders import START_MS, column, grid_of, hosts, job, ms, results, site, starts
from slackwater import InputError
from slackwater.forecast.load import LoadSeen

DAY = [500, 400, 100, 200, 300, *[900] * 40]


def window(use="optimal-window", slack="4h", **settings):
    return {"policies": [{"use": use, **settings}], "jobs": {"slack": slack}}


def test_hours_fill_from_the_cleanest_up_to_the_limit():
    cluster = site(grid=grid_of(DAY))
    assert starts([job()] * 7, cluster, **window(headroom="25%")) == [2, 2, 2, 3, 3, 3, 4]
    assert starts([job()] * 7, cluster, **window(headroom="0%")) == [2, 2, 2, 2, 3, 3, 3]


def test_short_jobs_follow_each_other_within_the_hour():
    assert starts([job(0, 0.5, 4)] * 3, site(grid=grid_of(DAY)), **window()) == [2, 2.5, 3]


def test_a_running_job_takes_its_part_of_the_limit():
    jobs = [job(2, 1, 3, critical=True), job(2), job(2)]
    assert starts(jobs, site(grid=grid_of(DAY)), **window(headroom="0%")) == [2, 2, 3]


def test_a_due_job_stays_while_critical_jobs_would_lack_headroom():
    jobs = [job(0, 0.5, 2), job(1.75, 0.5, 2, critical=True), job(2.1, 0.5, 1, critical=True)]
    (result,) = results(jobs, site(grid=grid_of(DAY)), **window(headroom="25%"))
    assert column(result, "started") == [2.25, 1.75, 2.1]
    assert column(result, "reason")[:2] == [
        "Released in its cleanest window with room, for a forecast of 100 g/kWh over its run.",
        "Released on arrival: it is critical.",
    ]


def test_a_critical_job_that_the_plan_did_not_foresee_closes_the_gate():
    jobs = [job(0, 0.5, 3), job(0, 0.5, 3), job(2.25, 0.5, 1, critical=True)]
    assert starts(jobs, site(grid=grid_of(DAY)), **window(headroom="25%")) == [2, 2.75, 2.25]


def test_the_hour_that_critical_jobs_fill_each_day_is_left_to_them():
    cluster = site(grid=grid_of(DAY[:24] * 5))
    daily = [job(24 * day + 2, 1, 4, critical=True) for day in range(4)]
    jobs = [job(critical=True), *daily[:3], job(72, 1, 4), daily[3]]
    assert starts(jobs, cluster, **window(headroom="0%"))[-2:] == [75, 74]
    assert starts([job(72, 1, 4)], cluster, **window(headroom="0%")) == [74]


def test_the_load_seen_is_the_mean_so_far_and_from_two_days_the_mean_day():
    seen = LoadSeen(START_MS)
    assert seen.busy_cores(START_MS, 2).values.tolist() == [0, 0]
    seen.add(START_MS + ms([1, 1]), np.array([2.0, 4.0]), ms([0.5, 0.5]))
    assert seen.busy_cores(START_MS + ms(4.5), 2).values.tolist() == [0.75, 0.75]
    seen.add(START_MS + ms([25, 25, 49, 49]), np.array([2.0, 4.0] * 2), ms([0.5] * 4))
    assert seen.busy_cores(START_MS + ms(72), 3).values == pytest.approx([0, 3, 0])
    assert not seen.busy_cores(START_MS + ms(240), 24).values.any()


def test_work_that_no_window_holds_starts_as_soon_as_there_is_room():
    (result,) = results([job(0, 2, 4)] * 2, site(grid=grid_of(DAY)), **window(slack="1h"))
    assert column(result, "started") == [2, 0]
    assert "as soon as there was room" in column(result, "reason")[1]


@pytest.mark.parametrize(
    ("case", "keys", "why"),
    [
        (job(), {"forecast": "default"}, "no forecast showed a window"),
        (job(), {"jobs": {"runtimes": "requested"}}, "too few jobs have finished"),
        (job(), {"jobs": {"slack": "1min"}}, "it has little slack"),
        (job(requested=9), {"jobs": {"runtimes": "requested"}}, "cleanest window"),
    ],
)
def test_a_job_is_not_held_on_what_is_not_known(case, keys, why):
    (result,) = results([case], site(grid=grid_of([300, 200, 100, 100])), **window() | keys)
    assert column(result, "wait_s") == [0]
    assert why in column(result, "reason")[0]


def test_together_the_hours_of_all_sites_compete_and_critical_jobs_take_the_greenest_now():
    sites = site(grid=grid_of(DAY)), site(name="b", grid=grid_of([450, 150, *[900] * 40]))
    jobs = [job(cores=3)] * 3 + [job(0, 0.5, critical=True)]
    (result,) = results(jobs, *sites, **window("window-and-node"))
    assert list(zip(column(result, "site"), column(result, "started"), strict=True)) == [
        ("a", 2),
        ("b", 1),
        ("a", 3),
        ("b", 0),
    ]
    assert column(results(jobs, *sites, **window())[0], "site") == ["a"] * 4


def test_a_job_leaves_early_by_the_time_of_its_transfer():
    sites = site(), site(hosts(), name="b", grid=grid_of([500, 500, 10, *[900] * 9]))
    assert starts([job()], *sites, transfer={"delay": "30min"}, **window("window-and-node")) == [2]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"headroom": "100%"}, "headroom"),
        ({"every": "7min"}, "divide an hour"),
        ({"every": "1s"}, "too short"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        results([job()], **window(**settings))
