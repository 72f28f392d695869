"""The VU thesis' policies, on cases worked by hand."""

import pytest

from builders import column, grid_of, hosts, job, outage, results, site, starts
from policy.watching import Watched


def zone(name, values, *groups, **more):
    return site(*groups, name=name, grid=grid_of([*values, *[values[-1]] * 99]), **more)


def run(name, log, *sites, settings=None, **keys):
    return results(log, *sites, policies=[{"use": name, **(settings or {})}], **keys)[0]


def where(*arguments, **keys):
    return "".join(column(run(*arguments, **keys), "site"))


def test_a_site_that_is_cleaner_now_may_be_dirtier_over_the_run():
    jobs, sites = [job(0, 1), job(0, 3)], (zone("a", [200]), zone("b", [100, 400]))
    assert where("greenest-now", jobs, *sites) == "bb"
    assert column(run("greenest-forecast", jobs, *sites), "reason") == [
        "Sent to b, the cleanest it may use: 100 g/kWh over its run.",
        "Sent to a, the cleanest it may use: 200 g/kWh over its run.",
    ]


@pytest.mark.parametrize("name", ["greenest-now", "greenest-forecast", "serverless"])
class TestEachOfThem:
    def test_leaves_a_job_at_home_on_a_tie(self, name):
        assert where(name, [job(0.3, 1.7)], zone("a", [0.1]), zone("b", [0.1]), jobs={"home": "b"}) == "b"

    def test_sends_a_job_only_where_it_may_go_and_would_fit(self, name):
        sites = zone("a", [200]), zone("b", [100], hosts(cores=2))
        assert where(name, [job(cores=4), job()], *sites) == "ab"
        assert where(name, [job()], *sites, jobs={"movable": "0%"}) == "a"

    def test_falls_back_while_the_cleanest_is_full_and_returns_once_it_is_not(self, name):
        jobs = [job(at / 100, 0.05, 4, critical=True) for at in (0, 1, 6)]
        keys = {"settings": {"start_points": 100}} if name == "serverless" else {}
        assert where(name, jobs, zone("a", [200]), zone("b", [100]), **keys) == "bab"

    def test_avoids_a_site_that_is_down(self, name):
        sites = zone("a", [200]), zone("b", [100], failures=outage(1, 5))
        assert where(name, [job(0, 0.5, critical=True), job(2, critical=True)], *sites) == "ba"

    def test_keeps_within_a_quota(self, name):
        sites = zone("a", [200]), zone("b", [100], hosts(9), rent={"quota": {"cores": 2}})
        assert where(name, [job(0, 9, critical=True)] * 3, *sites) == "bba"

    def test_shares_out_the_queue_when_all_are_full(self, name):
        sites = zone("a", [110]), zone("b", [100])
        assert where(name, [job(0, 5, 4, critical=True)] * 6, *sites) == "bababa"


def test_with_no_run_time_the_present_decides_and_with_a_short_forecast_what_it_covers():
    sites = zone("a", [200, 200, 900]), site(name="b", grid=grid_of([100, 400]))
    assert where("greenest-forecast", [job()], *sites, jobs={"runtimes": "requested"}) == "b"
    assert where("greenest-forecast", [job(requested=50)], *sites, jobs={"runtimes": "requested"}) == "a"


def test_serverless_starts_the_smallest_first():
    jobs = [job(0, 3, 4), job(0.1, 1, 4), job(0.2, 2, 4)]
    keys = {"policies": [{"use": "serverless", "limit": "200 g/kWh"}]}
    assert starts(jobs, zone("a", [300, 100]), **keys) == [4, 1, 2]


@pytest.mark.parametrize(("start_points", "expected"), [(1, (0.25, 1.25)), (8, (0.1, 2.1))])
def test_serverless_weighs_a_fast_host_that_is_free_soon_against_a_slow_one_now(start_points, expected):
    # The fast host: 0.15 h of waiting and 1 h of running. The slow one: 2 h of running.
    cluster = zone("a", [100], hosts(name="slow"), hosts(name="fast", speed=2))
    keys = {"policies": [{"use": "serverless", "start_points": start_points}]}
    assert Watched([job(0, 0.5, 4), job(0.1, 2, 4)], cluster, **keys).runs(1) == [expected]


def test_serverless_keeps_a_plan_when_a_smaller_job_comes():
    jobs = [job(0, 0.25, 4), job(0.01, 2, 4), job(0.1, 1, 4)]
    result = run("serverless", jobs, zone("a", [100]))
    assert column(result, "started") == [0, 0.25, 2.25]
    assert column(result, "reason")[1] == (
        "Planned for 2024-01-01T00:15:00Z at a: the best match under the carbon limit, at 100 g/kWh."
    )


@pytest.mark.parametrize(
    ("carbon_points", "limit", "expected"), [(1, 900, "b"), (0.4, 900, "a"), (0, 200, "b")]
)
def test_serverless_weighs_carbon_against_duration_under_its_limit(carbon_points, limit, expected):
    # At b it runs 1 h longer, at 200 g/kWh less.
    sites = zone("a", [300], hosts(speed=2)), zone("b", [100])
    settings = {"carbon_points": carbon_points, "limit": f"{limit} g/kWh"}
    assert where("serverless", [job(0, 2)], *sites, settings=settings) == expected


def test_serverless_interrupts_a_job_and_resumes_it_where_the_grid_is_under_the_limit():
    sites = zone("a", [100, 500]), zone("b", [500, 500, 500, 100])
    keys = {"jobs": {"pausable": True}, "policies": [{"use": "serverless", "limit": "200 g/kWh"}]}
    watched = Watched([job(0, 3)], *sites, **keys)
    assert (watched.runs(), watched.jobs.site.tolist()) == ([(0, 1), (3, 5)], [1])
    assert watched.told()[1] == "Interrupted: 500 g/kWh is above the limit of 200."


def test_serverless_sends_a_job_that_is_out_of_time_to_the_best_site_in_time():
    sites, settings = (zone("a", [900]), zone("b", [300])), {"limit": "200 g/kWh"}
    result = run("serverless", [job()], *sites, settings=settings, transfer={"delay": "20min"})
    assert (column(result, "site"), result.jobs_late) == (["b"], 0)
    assert "its slack was running out" in column(result, "reason")[0]
    assert where("serverless", [job()], *sites, jobs={"slack": "10min"}, transfer={"delay": "20min"}) == "a"
