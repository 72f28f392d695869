"""Queues that watch the grid."""

import pytest

from builders import column, grid_of, job, results, site, starts


def deferring(values, **rule):
    return site(grid=grid_of([*values] + [900] * 30), queue={"order": "fifo", "defer": rule})


def test_short_and_long_jobs_wait_for_their_own_quantile_and_critical_ones_pass_them():
    # At hour 1 the next four values, sorted, are 100, 400, 400, 500.
    cluster = deferring(
        [600, 300, 400, 100, 400, 500], forecast_steps=5, short_quantile=0, long_quantile="50%"
    )
    assert starts([job(0, 1), job(0, 2), job(0.5, critical=True)], cluster) == [3, 1, 0.5]


def test_a_deferred_job_keeps_its_place_and_is_deferred_again_if_it_has_not_started():
    cluster = deferring([600, 100, 600, 200, 600, 600, 50], forecast_steps=2)  # clean in hours 1, 3 and 6
    jobs = [job(0, 1, 4), job(0, 1, 4), job(0.5, 1, 4, critical=True), job(0.75, 2, 4, critical=True)]
    # At 1.5 the first job is ahead of the last. At 2.5 the second is deferred again, and misses hour 3.
    assert starts(jobs, cluster) == [1.5, 6, 0.5, 2.5]


@pytest.mark.parametrize(("punctual", "expected"), [(True, 2.5), (False, 3)])
def test_a_job_whose_slack_is_gone_starts_then_or_at_the_next_step(punctual, expected):
    cluster = deferring([800, 700, 600, 500, 400], forecast_steps=2, punctual=punctual)
    assert starts([job()], cluster, jobs={"slack": "2.5h"}) == [expected]


def test_against_a_trailing_mean_a_short_job_also_waits_for_the_dip_to_pass():
    assert starts([job(0, 2), job(0, 1)], deferring([500, 300, 100, 200], trailing_steps=4)) == [1, 3]


@pytest.mark.parametrize(("all_jobs", "critical_ends"), [(False, 2), (True, 2.25)])
def test_running_jobs_are_stopped_in_a_dirty_hour_and_keep_their_progress(all_jobs, critical_ends):
    queue = {"defer": {"forecast_steps": 2}, "preempt": {"forecast_steps": 2, "all_jobs": all_jobs}}
    cluster = site(grid=grid_of([100, 900, 100, 200, 300, 400]), queue=queue)
    (result,) = results([job(0, 2), job(0, 2, critical=True)], cluster, jobs={"checkpoint": "15min"})
    assert column(result, "finished") == [3, critical_ends]
