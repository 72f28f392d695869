import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders import grid_of, hosts, job, ms, replayed, results, site
from policy.watching import Watched
from slackwater.cluster import JobState
from strategies import scenarios


@settings(max_examples=100)
@given(scenarios())
def test_on_any_cluster_it_explains_itself_spares_critical_jobs_and_decides_alike_in_batches(case):
    arguments, keys = case
    keys |= {"policies": ["planner"]}
    jobs, one_by_one = replayed(*arguments, **keys)[0], Watched(*arguments, **keys)
    assert (jobs.state >= JobState.COMPLETED).all()
    assert not jobs.was_held[~one_by_one.flexible].any()
    assert one_by_one.flexible[one_by_one.paused].all()
    assert all(reason.endswith(".") and "nan" not in reason for reason in jobs.reasons())
    assert jobs.finished_ms.tolist() == one_by_one.jobs.finished_ms.tolist()


def random_jobs(random, count, from_h, to_h):
    at = np.sort(random.uniform(from_h, to_h, count))
    return list(map(job, at, random.uniform(0.1, 5, count), random.integers(1, 5, count)))


@pytest.mark.parametrize("seed", range(3))
def test_what_it_says_does_not_depend_on_the_future(seed):
    def said_until_hour_48(future):
        past = np.random.default_rng(seed)
        g_per_kwh = np.append(past.integers(50, 500, 240 + 48), future.integers(50, 500, 400))
        log = random_jobs(past, 60, 0, 48) + random_jobs(future, 30, 48, 72)
        cluster = site(hosts(count=4), grid=grid_of(g_per_kwh, begins=-240))
        watched = Watched(log, cluster, forecast="default", policies=["planner"])
        return [each for each in watched.said if each[1] < 48], watched.said

    (before, whole), (other_before, other_whole) = (
        said_until_hour_48(np.random.default_rng(future)) for future in (100, 200)
    )
    assert before == other_before
    assert whole != other_whole


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_with_room_to_spare_and_exact_knowledge_no_job_is_late_or_emits_more_than_at_once(seed):
    random = np.random.default_rng(seed)
    sites = [site(hosts(count=200), name=name, grid=grid_of(random.integers(0, 600, 400))) for name in "ab"]
    log = random_jobs(random, 20, 0, 30)
    now, planned = results(log, *sites, jobs={"slack": "6h"}, policies=["run-now", "planner"])
    assert (planned.jobs["work_carbon_kg"].to_numpy() <= now.jobs["work_carbon_kg"].to_numpy() + 1e-9).all()
    assert planned.jobs["wait_s"].to_numpy().max() * 1000 <= ms(6)
