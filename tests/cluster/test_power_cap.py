"""A host has 4 cores and draws 100 W idle, 200 W busy."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import column, hosts, job, results, site, starts
from slackwater import InputError
from strategies import host_groups, logs


@pytest.mark.parametrize("queue", ["fifo", "backfill", "ranked", "patient"])
def test_jobs_start_only_while_the_cap_leaves_room(queue):
    """Two hosts idle at 300 W with PUE, and each core adds 37.5 W."""
    cluster = site(hosts(count=2), pue=1.5, power_cap="415 W", queue=queue)
    (result,) = results([job()] * 5, cluster)
    assert (column(result, "started"), result.peak_kw) == ([0, 0, 0, 1, 1], pytest.approx(0.4125))


def test_backfill_keeps_the_watts_that_the_head_of_the_queue_waits_for():
    log = [job(0, 2, 2), job(0, 1, 4), job(0, 5, 1), job(0, 1, 1)]
    assert starts(log, site(hosts(count=2), power_cap="300 W")) == [0, 2, 3, 0]


def test_a_job_counts_for_each_host_that_it_needs_beside_the_background_load():
    """Each host has 2 cores for jobs, which take it from 125 W to 200 W."""
    groups = hosts(count=3, background="50%", power={"curve": "square", "idle": "100 W", "peak": "200 W"})
    log = [job(cores=4), job(cores=2)]
    assert starts(log, site(groups, power_cap="599 W")) == [0, 1]
    assert starts(log, site(groups, power_cap="600 W")) == [0, 0]


def test_a_job_that_alone_would_break_the_cap_is_rejected():
    (result,) = results([job(cores=4), job(cores=2)], site(power_cap="150 W"))
    assert column(result, "state") == ["rejected", "completed"]


def test_a_cap_below_the_idle_draw_is_refused():
    with pytest.raises(InputError, match="draws 100 W when idle"):
        results([job()], site(power_cap="90 W"))


@given(logs(), st.lists(host_groups(), min_size=1, max_size=2), st.integers(1, 400))
def test_whatever_the_curves_and_the_usage_the_peak_is_within_the_cap(log, groups, room_w):
    if log.usage:
        log = replace(
            log, usage=replace(log.usage, cpu=log.usage.cpu.clip(max=1), gpu=log.usage.gpu.clip(max=1))
        )
    awake = [{key: value for key, value in group.items() if key != "sleep"} for group in groups]
    (idle,) = results([job(cores=999), job(at=1, cores=999)], site(*awake))
    cap_w = round(idle.peak_kw * 1000) + 1 + room_w
    (result,) = results(log, site(*groups, power_cap=f"{cap_w} W"))
    assert result.peak_kw * 1000 <= cap_w + 1e-6
