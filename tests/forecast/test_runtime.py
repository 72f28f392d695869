from dataclasses import replace

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from builders import column, grid_of, job, results, site
from slackwater.forecast import RunTimeLearner
from slackwater.model.jobs import JobLog, Labels
from slackwater.model.units import UNKNOWN

NOBODY = NO_LIMIT = UNKNOWN


def log_of(jobs):
    user, name, limit_ms, cores, duration_ms = zip(*jobs, strict=True)
    return JobLog(
        pa.array(map(str, range(len(jobs)))),
        np.arange(len(jobs)),
        np.array(duration_ms),
        np.array(cores, float),
        requested_ms=np.array(limit_ms),
        user=Labels(np.array(user), ("a", "b", "c")),
        name=pa.array(name, pa.string()),
    )


def estimates(finished, asked, **fields):
    """Jobs are (user, name, limit, cores), and finished ones have their run time too."""
    learner = RunTimeLearner(replace(log_of(finished + [(*one, 1) for one in asked]), **fields))
    learner.learn(np.arange(len(finished)))
    return learner.estimate_ms(len(finished) + np.arange(len(asked))).tolist()


FINISHED = [
    (0, "train", 900, 1, 10),
    (0, "train", 900, 1, 20),
    (0, "plot", 900, 1, 60),
    (0, "plot", 800, 1, 120),
    (1, "train", 900, 1, 290),
]


def test_estimates_fall_back_from_like_jobs_to_the_limit_the_user_and_the_cluster():
    asked = [(0, "train", 900, 1), (0, "train", 900, 2), (0, "plot", 900, 1), (0, "train", 700, 1)]
    assert estimates(FINISHED, asked) == [15, 30, 30, 30 + (120 - 30) / 3]
    assert estimates(FINISHED, [(1, "train", 900, 1), (NOBODY, None, NO_LIMIT, 1)]) == [100, 100]


def test_the_requested_time_is_the_most_and_stands_in_until_enough_have_finished():
    assert estimates(FINISHED, [(0, "train", 40, 1)]) == [40]
    assert estimates(FINISHED[:4], [(1, "x", 900, 1), (1, "x", NO_LIMIT, 1)]) == [900, UNKNOWN]


def test_names_group_jobs_in_a_log_without_users():
    asked = [(0, "train", 900, 1), (0, "new", 900, 1)]
    assert estimates(FINISHED[:4], asked, user=None, requested_ms=None) == [15, UNKNOWN]


KINDS = st.tuples(
    st.integers(NOBODY, 1), st.sampled_from(["x", None]), st.sampled_from([NO_LIMIT, 50]), st.integers(1, 2)
)


@given(st.lists(st.tuples(KINDS, st.integers(1, 99)), max_size=40), KINDS)
def test_it_agrees_with_a_plain_search(finished, asked):
    user, name, limit_ms, _ = asked
    levels = [(lambda kind: kind == asked, 2, 3)] if user != NOBODY or name else []
    if user != NOBODY:
        levels += [(lambda kind: kind[::2] == asked[::2], 2, 3), (lambda kind: kind[0] == user, 2, 3)]
    expected_ms = limit_ms
    for alike, needs, remembers in [*levels, (lambda kind: True, 5, 1000)]:
        if len(times_ms := [time_ms for kind, time_ms in finished if alike(kind)]) >= needs:
            mean_ms = 0
            for seen, time_ms in enumerate(times_ms, 1):
                mean_ms += (time_ms - mean_ms) / min(seen, remembers)
            expected_ms = round(mean_ms if limit_ms == NO_LIMIT else min(mean_ms, limit_ms))
            break
    assert estimates([(*kind, time_ms) for kind, time_ms in finished], [asked]) == [expected_ms]


def test_only_jobs_that_have_finished_teach_run_times():
    jobs = [job(0, 1, user="u"), job(0, 3, user="u"), job(2, user="u"), job(4, 9, user="u")]
    cluster = site(grid=grid_of([9, 9, 9, 9, 9, 1, 7, 2, 2, 9] + [9] * 30))
    (result,) = results(jobs, cluster, jobs={"runtimes": "learned"}, policies=["lowest-window"])
    assert column(result, "started") == [0, 0, 2, 7]  # the last is expected to take (1 + 3) / 2 hours
