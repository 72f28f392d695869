"""The contract between the driver and a policy, tried with awkward policies."""

import numpy as np
import pytest
from hypothesis import given

from builders import START_MS, column, grid_of, hosts, hours, job, ms, outage, replayed, results, site, starts
from slackwater import CallAgain, Hold, InputError, Pause, Release
from slackwater.policy.lowest_window import LowestWindow
from slackwater.policy.run_now import RunNow
from slackwater.policy.spread import Spread
from strategies import scenarios


def policy(decide):
    return type("Test", (), {"decide": staticmethod(decide)})


NEVER = policy(lambda view: [Hold(view.held.index, "Waiting for a miracle.", until_ms=np.inf)])


@pytest.mark.parametrize("stubborn", [NEVER, policy(lambda view: None)])
def test_a_job_is_released_when_its_slack_runs_out_and_a_critical_one_at_once(stubborn):
    (result,) = results([job(), job(critical=True)], jobs={"slack": "3h"}, policies=[stubborn])
    assert column(result, "started") == [3, 0]
    assert (result.jobs_late, result.jobs_held) == (0, 1)
    assert column(result, "reason")[0].endswith("Released when it had no slack left.")


def test_a_deadline_leaves_time_to_run_and_slack_replaces_it():
    jobs = [job(0, 2, deadline=7), job(0, 2), job(0, 2, deadline=1)]
    (result,) = results(jobs, policies=[NEVER])
    assert (column(result, "started"), result.jobs_late) == ([5, 24, 0], 1)
    assert starts(jobs, jobs={"slack": "1h"}, policies=[NEVER]) == [1, 1, 1]


def test_a_job_leaves_in_time_to_arrive_within_its_slack():
    away = policy(lambda view: [Hold(view.held.index, "", until_ms=np.inf, site=1)])
    transfer = {"delay": "30min", "bandwidth": "1 MiB/s"}
    keys = {"jobs": {"slack": "3h"}, "transfer": transfer, "policies": [away]}
    assert starts([job(data=1800)], site(), site(name="b"), **keys) == [3]


def test_a_released_job_queues_by_the_time_of_its_release():
    first_waits = policy(
        lambda view: [Hold(j.index, "", until_ms=START_MS + ms(2 * (j.index == 1))) for j in view.held]
    )
    assert starts([job(0, 3, 4), job(0, 1, 4), job(1, 1, 4)], policies=[first_waits]) == [0, 4, 3]


def test_a_policy_is_called_on_arrivals_on_ticks_while_it_holds_and_when_it_asks():
    calls = []

    def decide(view):
        calls.append(view.now_ms)
        yield Hold(view.arrived.index, "", until_ms=view.now_ms + ms(1.1))
        yield CallAgain(START_MS + ms(4.2))

    replayed([job(0.25, 9), job(0.25, 9), job(6, 9)], tick="1h", policies=[policy(decide)])
    assert hours(calls) == [0.25, 1, 4.2, 6, 7]


def test_a_pause_costs_a_checkpoint_and_frees_the_host_until_the_slack_runs_out():
    def decide(view):
        yield Release(view.arrived.index, "")
        if view.now_ms == START_MS + ms(1):
            yield Pause(view.running.index, "Paused.")

    jobs = [job(0, 3, 2), job(0, 2, 2, critical=True), job(1, 1, 2)]
    terms = {"pausable": True, "checkpoint": "30min", "slack": "4h"}
    (result,) = results(jobs, jobs=terms, policies=[policy(decide)])
    assert column(result, "finished") == [1.5 + 4 + 2, 2, 2.5]
    assert column(result, "wait_s") == [4 * 3600, 0, 1800]
    assert column(result, "work_energy_kwh")[0] == pytest.approx(0.05 * 3.5)


def test_the_view_shows_estimates_and_the_present_state_and_no_future():
    seen = {}

    def decide(view):
        yield Release(view.arrived.index[view.arrived.cores > 1], "")
        if view.now_ms == START_MS + ms(2.5):
            (here,) = view.sites
            seen.update(
                held=view.held.index.tolist(),
                queued=view.queued.index.tolist(),
                outages=here.reliability.outages,
            )
            seen.update(left=view.running.estimate_ms.tolist(), history=here.history.values.tolist())
            seen.update(groups=[(group.free_cores, group.asleep) for group in here.groups])

    jobs = [job(0, 9, 3, requested=4), job(1, 1, 4, requested=1), job(2.5, requested=1)]
    sleepy = hosts(1, 2, sleep={"power": "1 W", "after": "1h"})
    cluster = site(hosts(), sleepy, grid=grid_of(range(99)), failures=outage(2, 1, "0%"))
    replayed(jobs, cluster, jobs={"runtimes": "requested"}, policies=[policy(decide)])
    assert seen == {
        "held": [2],
        "queued": [1],
        "outages": 1,
        "left": [ms(1.5)],
        "history": [0, 1],
        "groups": [(1, 0), (2, 1)],
    }


@pytest.mark.parametrize(
    ("decide", "message"),
    [
        (lambda view: [Release(7, "")], "by their `index`"),
        (lambda view: [Release(view.held.index, "", site=5)], "site that does not exist"),
        (lambda view: [Release(view.held.index, "", site=1)], "job 0 is not `allowed`"),
        (lambda view: [Release(view.held.index, "", group=1)], "group that does not exist"),
        (lambda view: [Release([0, 1], "")], "job 1 is not held"),
        (lambda view: [Pause(0, "")], "jobs.pausable"),
        (lambda view: [Release(0, "{typo}", figures={"type": 1})], "KeyError"),
        (lambda view: [Release(0, "", site="a")], "by its position"),
        (lambda view: [Hold(0, "", until_ms=3_600_000)], "held until long ago"),
        (lambda view: ["go"], "not a Release"),
        (lambda view: 1 / 0, r"test_driver.py, line \d+: ZeroDivisionError"),
    ],
)
def test_a_faulty_policy_is_named_with_its_fault(decide, message):
    with pytest.raises(InputError, match=f"policy Test: .*{message}"):
        results([job(), job(1)], site(), site(name="b"), jobs={"movable": "0%"}, policies=[policy(decide)])


@pytest.mark.parametrize("built_in", [RunNow, Spread, LowestWindow])
@given(scenarios())
def test_an_hour_of_arrivals_in_one_call_is_decided_as_it_would_be_one_by_one(built_in, case):
    arguments, keys = case
    one_by_one = type("OneByOne", (built_in,), {"on_arrival_only": False})
    batched, single = (
        replayed(*arguments, **keys | {"forecast": "default", "policies": [each]})[0]
        for each in (built_in, one_by_one)
    )
    assert batched.finished_ms.tolist() == single.finished_ms.tolist()
    assert list(batched.reasons()) == list(single.reasons())


def test_a_deadline_allows_for_checkpoints_and_not_for_hosts_elsewhere():
    terms = {"checkpoint": "15min", "checkpoint_every": "1h"}
    slow = site(hosts(speed=0.1), name="b")
    (result,) = results([job(0, 4, deadline=12)], site(), slow, jobs=terms, policies=[NEVER])
    assert (column(result, "started"), column(result, "finished")) == ([7.25], [12])


def test_a_job_is_not_paused_if_saving_would_make_it_miss_its_deadline():
    restless = policy(lambda view: [Release(view.held.index, ""), Pause(view.running.index, "")])
    terms = {"pausable": True, "checkpoint": "10min"}
    assert column(results([job(0, 2, deadline=2.1)], jobs=terms, policies=[restless])[0], "finished") == [2]


def test_a_job_that_can_never_run_is_not_held_first():
    assert column(results([job(cores=99)], policies=[NEVER])[0], "finished") == [0]


def test_a_policy_given_an_hour_at_once_cannot_look_at_the_cluster_and_its_subclasses_are_not_given_one():
    class Looks(RunNow):
        def decide(self, view):
            assert view.held.submitted_ms.max(initial=0) <= view.now_ms
            return Release(view.held.index, "")

    assert starts([job(0), job(0.5)], policies=[Looks]) == [0, 0.5]
    Looks.on_arrival_only = True
    with pytest.raises(InputError, match="may look only at"):
        starts([job(0), job(0.5)], policies=[Looks])
