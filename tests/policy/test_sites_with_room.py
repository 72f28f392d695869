"""The policies that start every job at once, where there is room."""

import pytest

from builders import column, grid_of, hosts, job, results, site
from slackwater.model.signal import Solar

GPU = {"gpus": 2, "gpu_power": {"idle": "0 W", "peak": "100 W"}}


def flat(g_per_kwh):
    return grid_of([g_per_kwh] * 48)


def sent(policy, jobs, *sites, **keys):
    (result,) = results(jobs, *sites, policies=[policy], **keys)
    return "".join(column(result, "site"))


THREE = site(grid=flat(300)), site(name="b", grid=flat(100)), site(name="c", grid=flat(200))


@pytest.mark.parametrize("policy", ["greenest-node", "cleanest-with-room"])
def test_sites_fill_from_the_cleanest_and_then_the_least_used_takes_the_queue(policy):
    jobs = [job(cores=cores) for cores in (3, 2, 1, 3, 3)]
    (result,) = results(jobs, *THREE, policies=[policy])
    assert "".join(column(result, "site")) == "bcbac"
    assert column(result, "reason")[1] == "Sent to c, at 200 g/kWh on arrival: cleaner ones were full."
    assert "the least crowded" in column(result, "reason")[4]


def test_the_greenest_node_follows_the_hour_and_sees_room_return():
    sites = site(grid=grid_of([100, 100, 300, 300])), site(name="b", grid=flat(200))
    jobs = [job(0, 1, 4), job(0.5, 0.25, 4), job(1, 0.5, 4, critical=True), job(2, 1, 4)]
    assert sent("greenest-node", jobs, *sites) == "abab"


def test_jobs_within_one_round_see_each_other():
    assert sent("greenest-node", [job(second / 3600, cores=4) for second in range(3)], *THREE) == "bca"


@pytest.mark.parametrize("policy", ["greenest-node", "window-and-node", "hybrid-lp"])
@pytest.mark.parametrize(
    ("away", "needs"),
    [
        (site(hosts(**GPU), name="b", grid=flat(100)), {"gpus": 2}),
        (site(hosts(memory="1000 MiB"), name="b", grid=flat(100)), {"memory": 600}),
        (site(name="b", grid=flat(100), rent={"quota": {"cores": 1}}), {}),
        (site(name="b", grid=flat(100), power_cap="130 W"), {}),
    ],
)
def test_room_counts_gpus_memory_quotas_and_power_caps(policy, away, needs):
    assert sent(policy, [job(critical=True, **needs)] * 2, site(hosts(**GPU), grid=flat(300)), away) == "ba"


@pytest.mark.parametrize("policy", ["greenest-node", "window-and-node", "hybrid-lp"])
def test_a_site_that_is_down_has_no_room(policy):
    down = site(name="b", grid=flat(100), failures={"interval": "1h", "duration": "5h", "hosts": "100%"})
    assert sent(policy, [job(0, 0.5), job(2, 0.5, critical=True)], site(grid=flat(300)), down) == "ba"


def test_only_the_posters_baseline_counts_solar_panels(monkeypatch):
    # The panels give three quarters of the 200 W of full load: 300 g/kWh become 75.
    monkeypatch.setattr("slackwater.formats.read_solar", lambda path: Solar(flat(150).g_per_kwh))
    sites = site(grid=flat(300), solar="panels"), site(name="b", grid=flat(100))
    assert [sent(policy, [job()], *sites) for policy in ("cleanest-with-room", "greenest-node")] == ["a", "b"]


def test_local_first_fills_home_and_then_the_least_used_whatever_its_grid():
    sites = (
        site(grid=flat(100)),
        site(name="b", grid=flat(100)),
        site(hosts(cores=8), name="c", grid=flat(900)),
    )
    jobs = [job(cores=2)] * 7 + [job(3)]
    (result,) = results(jobs, *sites, policies=["local-first"])
    assert "".join(column(result, "site")) == "aacbccba"
    assert column(result, "wait_s") == [0] * 8
    assert result.local_work_pct == pytest.approx(100 * 5 / 15)
