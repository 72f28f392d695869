"""What must hold whatever the jobs, the cluster and the policy."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings

from builders import replayed, scenario
from slackwater.cluster import JobState
from slackwater.model.spans import Activity
from strategies import scenarios

ON_HOST = [Activity.STARTING, Activity.RUNNING, Activity.SAVING]


@settings(max_examples=200)
@given(scenarios())
def test_no_host_or_quota_is_ever_over_capacity(case):
    arguments, keys = case
    built, (_, spans) = scenario(*arguments, **keys), replayed(*arguments, **keys)
    log, held = built.workload.log, spans[np.isin(spans["activity"], ON_HOST)]
    groups = [(site, group) for site in built.sites for group in site.hosts for _ in range(group.count)]
    for instant_ms in np.unique(held["from_ms"]):
        present = spans[(spans["from_ms"] <= instant_ms) & (instant_ms < spans["to_ms"])]
        absent = present["host"][np.isin(present["activity"], [Activity.ASLEEP, Activity.DOWN])]
        present = present[np.isin(present["activity"], ON_HOST)]
        for host in np.unique(present["host"]):
            (site, group), here = groups[host], present[present["host"] == host]
            assert host not in absent
            if partition := built.workload.partition:
                assert all(group.serves(partition.names[code]) for code in partition.codes[here["job"]])
            assert len(here) <= (site.scheduler.max_jobs_per_host or np.inf)
            assert here["share"] @ log.cores[here["job"]] <= group.cores_for_jobs + 0.01
            assert here["share"] @ log.memory_mib[here["job"]] <= group.memory_mib + 11
            assert (here["gpus"] < 2**group.gpus).all()
            for gpu in range(group.gpus):
                assert (here["gpus"] >> gpu & 1) @ log.gpus[here["job"]].clip(max=1) <= 1
        for index, site in enumerate(built.sites):
            jobs = np.unique(present["job"][present["site"] == index])
            assert not site.rent or log.cores[jobs].sum() <= site.rent.quota_cores
            assert not site.rent or log.gpus[jobs].sum() <= site.rent.quota_gpus


@settings(max_examples=200)
@given(scenarios())
def test_every_job_ends_in_a_named_state_and_a_completed_one_did_all_its_work(case):
    arguments, keys = case
    workload, (jobs, spans) = scenario(*arguments, **keys).workload, replayed(*arguments, **keys)
    assert np.isin(
        jobs.state, [JobState.COMPLETED, JobState.FAILED, JobState.REJECTED, JobState.CANCELLED]
    ).all()
    assert ((jobs.failures == 3) == (jobs.state == JobState.FAILED)).all()
    assert (jobs.wait_ms >= 0).all()
    assert not jobs.was_held[~workload.flexible].any()
    assert (jobs.site == workload.home)[~workload.movable].all()

    ran = spans[spans["activity"] == Activity.RUNNING]
    done_ms = np.bincount(
        ran["job"], (ran["to_ms"] - ran["from_ms"]) * ran["speed"] * ran["share"], len(jobs.state)
    )
    untroubled = jobs.completed & (jobs.failures == 0)
    assert done_ms[untroubled] == pytest.approx(workload.log.duration_ms[untroubled], abs=20)
    assert (done_ms[jobs.completed] >= workload.log.duration_ms[jobs.completed] - 20).all()
    assert (ran["from_ms"] >= workload.log.submitted_ms[ran["job"]]).all()
    if parents := workload.log.parents:
        for child, parent in zip(parents.child, parents.parent, strict=True):
            assert jobs.completed[parent] or jobs.state[child] == JobState.CANCELLED
            assert (ran["from_ms"][ran["job"] == child] >= jobs.finished_ms[parent]).all()


@given(scenarios())
def test_the_same_seed_gives_the_same_run(case):
    arguments, keys = case
    assert replayed(*arguments, **keys)[1].tolist() == replayed(*arguments, **keys)[1].tolist()


@given(scenarios())
def test_growing_the_span_table_changes_nothing(case):
    arguments, keys = case
    runs = []
    for spans_per_job in (0, 1000):
        with patch("slackwater.cluster.layout._SPANS_PER_JOB", spans_per_job):
            runs.append(replayed(*arguments, **keys)[1].tolist())
    assert runs[0] == runs[1]
