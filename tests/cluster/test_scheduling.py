"""Queues and placement, worked by hand."""

import numpy as np
import pytest

from builders import column, grid_of, hosts, job, outage, replayed, results, site, starts
from slackwater import Release
from slackwater.model.spans import Activity

GPU = {"gpu_power": {"idle": "10 W", "peak": "110 W"}}
BLOCKED_HEAD = [job(0, 4, 3), job(1, 1, 4), job(2, 3, 1), job(2, 2, 1)]


def hosts_used(*arguments, **keys):
    spans = replayed(*arguments, **keys)[1]
    ran = spans[spans["activity"] == Activity.RUNNING]
    return [ran["host"][ran["job"] == j].tolist() for j in np.unique(ran["job"])]


@pytest.mark.parametrize(
    ("queue", "expected"),
    [("fifo", [0, 4, 5, 5]), ("backfill", [0, 4, 5, 2]), ({"depth": 2}, [0, 4, 5, 5])],
)
def test_only_a_job_that_ends_in_time_passes_the_head_and_only_within_the_depth(queue, expected):
    assert starts(BLOCKED_HEAD, site(queue=queue)) == expected


def test_backfill_goes_by_the_requested_time_not_the_true_one():
    jobs = [job(0, 4, 3, requested=4), job(1, 1, 4, requested=1), job(2, 1, 1, requested=3)]
    assert starts(jobs, jobs={"runtimes": "requested"}) == [0, 4, 5]


@pytest.mark.parametrize("runtimes", ["exact", "learned"])
@pytest.mark.parametrize("queue", ["fifo", "backfill", "ranked"])
def test_a_whole_cluster_job_amid_endless_small_ones_starts_in_bounded_time(queue, runtimes):
    small = [job(at / 4, 2, 1) for at in range(400)]
    jobs = [*small[:8], job(2, 1, 16), *small[8:]]
    assert starts(jobs, site(hosts(4, 4), queue=queue), jobs={"runtimes": runtimes})[8] <= 2 + 5


def test_a_whole_gpu_job_is_not_starved_by_shares_of_gpus():
    small = [job(at / 2, 2, 1, gpus=0.2) for at in range(100)]
    assert starts([*small[:4], job(2, 1, 1, gpus=1), *small[4:]], site(hosts(1, 64, gpus=1, **GPU)))[4] == 3.5


def test_a_job_that_needs_the_whole_quota_is_not_starved():
    small = [job(at / 2, 2, 1) for at in range(100)]
    rented = site(hosts(10, 8), rent={"quota": {"cores": 6}})
    assert starts([*small[:4], job(2, 1, 6), *small[4:]], rented)[4] == 3.5


def test_a_ranked_queue_takes_the_smallest_until_a_larger_one_has_aged():
    # Job 1 is four times the size of the others, so it ranks with those that come two hours after it.
    jobs = [job(0, 5, 4), job(1, 4, 4), job(2, 1, 4), job(3.5, 1, 4)]
    assert starts(jobs, site(queue="ranked")) == [0, 6, 5, 10]


def test_packing_fills_one_host_and_spreading_uses_all():
    jobs = [job(), job(), job()]
    assert hosts_used(jobs, site(hosts(3))) == [[0], [0], [0]]
    assert hosts_used(jobs, site(hosts(3), placement="spread")) == [[0], [1], [2]]
    assert hosts_used(jobs, site(hosts(3), placement={"max_jobs": 2})) == [[0], [0], [1]]


@pytest.mark.parametrize(
    ("weighers", "host"),
    [
        ({"speed": 1}, 1),
        ({"free-memory": 1}, 2),
        ({"free-cores": -1}, 0),
        ({"free-gpus": 1}, 2),
        ({"watts-per-core": -1}, 1),
        ({"speed": 1, "free-memory": 1.1}, 2),
    ],
)
def test_weighers_are_scaled_to_the_same_range_and_summed(weighers, host):
    groups = (
        hosts(1, 2, memory="1 GiB"),
        hosts(1, 4, memory="1 GiB", speed=4),
        hosts(memory="9 GiB", gpus=1, **GPU),
    )
    assert hosts_used([job()], site(*groups, placement={"weighers": weighers})) == [[host]]


def test_a_wide_job_spans_few_hosts_at_the_pace_of_the_slowest():
    cluster = site(hosts(2, 2), hosts(2, 4, speed=0.5))
    assert hosts_used([job(0, 1, 9)], cluster) == [[2, 3, 0]]
    assert column(results([job(0, 1, 9)], cluster)[0], "finished") == [2]


def test_shares_of_a_gpu_do_not_add_up_across_gpus():
    jobs = [job(gpus=0.6), job(gpus=0.6), job(gpus=0.4), job(gpus=0.6)]
    assert starts(jobs, site(hosts(gpus=2, **GPU))) == [0, 0, 0, 1]


def test_a_job_spans_hosts_for_its_gpus():
    assert hosts_used([job(cores=2, gpus=4)], site(hosts(3, gpus=2, **GPU))) == [[0, 1]]


def test_background_load_takes_its_share_of_the_cores():
    assert starts([job(cores=2), job(cores=2)], site(hosts(background="25%"))) == [0, 1]


@pytest.mark.parametrize("too_big", [{"cores": 5}, {"memory": 2048}, {"gpus": 1}])
def test_a_job_that_could_never_fit_is_rejected_and_blocks_nobody(too_big):
    (result,) = results([job(**too_big), job()], site(hosts(memory="1 GiB"), queue="fifo"))
    assert column(result, "state") == ["rejected", "completed"]
    assert (result.jobs_failed, result.mean_wait_s) == (1, 0)


def test_a_shared_queue_overflows_to_another_site_at_the_cost_of_the_move():
    jobs, sites = [job(cores=4), job(cores=4), job(cores=4)], (site(), site(name="b"))
    keys = {"shared_queue": "fifo", "transfer": {"delay": "15min"}}
    (result,) = results(jobs, *sites, **keys)
    assert (column(result, "site"), column(result, "started")) == (["a", "b", "a"], [0, 0.25, 1])
    assert starts(jobs, *sites, jobs={"movable": "0%"}, **keys) == [0, 1, 2]


def test_a_policy_may_prefer_a_host_group():
    class SecondGroup:
        def decide(self, view):
            yield Release(view.held.index, "", group=1)

    assert hosts_used([job(cores=4)] * 2, site(hosts(), hosts()), policies=[SecondGroup]) == [[1], [0]]


def test_a_sleeping_host_is_woken_only_if_no_awake_one_will_do():
    sleepy = hosts(2, sleep={"power": "0 W", "after": "1h", "wake": "30min"})
    jobs = [job(0, 9, 2), job(2, 1, 2), job(2, 1, 2), job(2.25, 1, 2)]
    assert starts(jobs, site(sleepy, placement="spread")) == [0, 2, 2.5, 2.5]


def test_a_shared_queue_ranks_hosts_across_sites_unless_the_policy_names_one():
    sites = site(), site(hosts(speed=2), name="b")
    policies = ["run-now", {"use": "only-site", "site": "a"}]
    keys = {"shared_queue": "fifo", "placement": {"weighers": {"speed": 1}}, "policies": policies}
    free, named = results([job(cores=4)] * 2, *sites, **keys)
    assert (column(free, "site"), column(named, "site")) == (["b", "a"], ["a", "a"])


@pytest.mark.parametrize("needs", [{"gpus": 1}, {"cores": 8}])
def test_in_a_shared_queue_a_job_goes_to_the_site_where_it_fits_one_host(needs):
    sites = site(hosts(2)), site(hosts(1, 16, gpus=1, **GPU), name="b")
    assert column(results([job(**needs)], *sites, shared_queue="backfill")[0], "site") == ["b"]


def test_a_slow_host_that_a_job_cannot_use_does_not_keep_it_from_backfilling():
    jobs = [job(0, 4, 2), job(0, 1, 4), job(0, 1, 2)]
    assert starts(jobs, site(hosts(), hosts(1, 1, speed=0.1))) == [0, 4, 0]


def test_others_pass_a_head_that_needs_hosts_that_are_down():
    jobs = [job(0, 0.25), job(1.5, 0.5, 4), job(2, 5, 1)]
    assert starts(jobs, site(hosts(2, 2), failures=outage(1, 10, "50%"))) == [0, 11, 2]


def test_a_job_with_too_few_cores_to_span_hosts_for_its_gpus_is_rejected():
    assert column(results([job(cores=0.001, gpus=4)], site(hosts(2, gpus=2, **GPU)))[0], "state") == [
        "rejected"
    ]


def test_a_patient_queue_passes_over_a_job_only_so_often():
    # The wide job is passed over on arrival, and twice for the first small one: before and after it starts.
    jobs = [job(0, 9, 2), job(1, 1, 4), job(2, 9), job(3, 9)]
    assert starts(jobs, site(queue={"order": "patient", "skips": 3})) == [0, 11, 2, 12]
    assert starts(jobs, site(queue="patient")) == [0, 12, 2, 3]


def test_a_queue_may_be_served_only_at_intervals_from_the_first_submission():
    assert starts([job(0.25), job(0.5), job(1.25)], site(queue={"every": "1h"})) == [0.25, 1.25, 1.25]


def test_hosts_may_be_promised_twice_over_but_never_to_one_job():
    cluster = site(hosts(memory="4 MiB"), placement={"overcommit": {"cores": 2, "memory": 1.5}})
    assert starts([job(cores=4)] * 3, cluster) == [0, 0, 1]
    assert starts([job(memory=3)] * 3, cluster) == [0, 0, 1]
    assert column(results([job(cores=5), job(memory=5)], cluster)[0], "state") == ["rejected"] * 2


def test_jobs_may_be_kept_off_slower_cores_and_from_spanning_hosts():
    groups = hosts(clock="1 GHz"), hosts(clock="2 GHz")
    assert hosts_used([job(cores=2, mhz=4000)], site(*groups, placement={"full_clock_only": True})) == [[1]]
    assert column(results([job(cores=5)], site(*groups), jobs={"spans_hosts": False})[0], "state") == [
        "rejected"
    ]


def test_a_host_is_drawn_evenly_from_the_best_few():
    groups = [hosts(speed=speed) for speed in (1, 4, 2, 3)]
    jobs = [job(at) for at in range(600)]
    best_two = hosts_used(jobs, site(*groups, placement={"weighers": {"speed": 1}, "choose_among": 2}))
    assert np.bincount(np.ravel(best_two)) == pytest.approx([0, 300, 0, 300], abs=40)
    assert np.bincount(np.ravel(hosts_used(jobs, site(hosts(3), placement="random")))) == pytest.approx(
        [200] * 3, abs=40
    )


@pytest.mark.parametrize(("weigher", "expected"), [("intensity", "aab"), ("intensity-over-run", "abb")])
def test_a_shared_queue_may_place_jobs_by_their_sites_grids(weigher, expected):
    sites = site(grid=grid_of([100, 900, 900, 900])), site(name="b", grid=grid_of([200] * 4))
    keys = {"shared_queue": "fifo", "placement": {"weighers": {weigher: -1}}}
    assert "".join(column(results([job(0, 1.9), job(0, 2), job(1.5)], *sites, **keys)[0], "site")) == expected


def test_a_transfer_on_the_host_is_extra_running_whose_length_may_follow_the_jobs():
    transfer = {"on_host": True, "delay": {"0s": "15min", "3h": "30min"}}
    keys = {"transfer": transfer, "policies": [{"use": "only-site", "site": "b"}]}
    (result,) = results([job(0, 1), job(0, 3)], site(), site(name="b"), **keys)
    assert (column(result, "finished"), result.mean_wait_s) == ([1.25, 3.5], 0)
    assert result.work_energy_kwh == pytest.approx(0.025 * 4.75)
