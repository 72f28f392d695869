from hypothesis import given, settings

from builders import replayed, scenario
from slackwater.cluster import JobState
from strategies import scenarios


@settings(max_examples=100)
@given(scenarios())
def test_on_any_cluster_every_job_ends_with_a_reason_and_no_critical_one_is_held(case):
    arguments, keys = case
    keys |= {"policies": ["planner"]}
    workload, (jobs, _) = scenario(*arguments, **keys).workload, replayed(*arguments, **keys)
    assert (jobs.state >= JobState.COMPLETED).all()
    assert not jobs.was_held[~workload.flexible].any()
    assert all(reason.endswith(".") and "nan" not in reason for reason in jobs.reasons())
