"""Jobs that slow down when they get less than they would use."""

import numpy as np
import pytest

from builders import column, grid_of, hosts, job, log_of, ms, outage, results, site
from slackwater import InputError
from slackwater.model.jobs import Usage

SLOWS = {"slows_down": True}
CROWDED = {"overcommit": {"cores": 1000}}


def test_a_small_job_gets_all_it_wants_and_the_others_split_the_rest():
    # The two large jobs get 1.5 of 4 cores each for an hour, and then 2.
    (result,) = results([job(0, 1, 1), job(0, 1, 4), job(0, 1, 4)], site(placement=CROWDED), jobs=SLOWS)
    assert column(result, "finished") == [1, 2.25, 2.25]
    assert result.work_energy_kwh == pytest.approx(0.225)


def test_a_slow_clock_stretches_only_the_samples_that_need_more_and_carbon_follows():
    usage = Usage(np.array([0, 3]), ms([1, 2, 3]), np.array([1, 0, 0.25]))
    cluster = site(hosts(clock="1 GHz"), grid=grid_of([1, 10, 100, 1000]))
    (result,) = results(log_of([job(0, 3, 4, mhz=8000)], usage=usage), cluster, jobs=SLOWS)
    assert column(result, "finished") == [4]
    assert 1000 * result.work_carbon_kg == pytest.approx(0.1 * 11 + 0.05 * 1000)


def test_a_checkpoint_saves_the_work_done_not_the_time_taken():
    terms = SLOWS | {"checkpoint_every": "2h"}
    cluster = site(hosts(clock="1 GHz"), failures=outage(3, 1))
    assert column(results([job(0, 2, 4, mhz=8000)], cluster, jobs=terms)[0], "finished") == [6]


def test_a_job_that_spans_hosts_cannot_be_paced():
    with pytest.raises(InputError, match="spans_hosts"):
        results([job(cores=8)], site(hosts(2)), jobs=SLOWS)


def plain_finishes(jobs, samples, cores):
    """One host, from change to change."""
    now, finished, left = 0, {}, [[list(sample) for sample in job] for job in samples]
    while len(finished) < len(jobs):
        running = [j for j, job in enumerate(jobs) if job["at"] <= now and j not in finished]
        wants = {j: left[j][0][1] * jobs[j]["cores"] for j in running}
        spare, pace = cores, {}
        for place, j in enumerate(sorted(running, key=wants.get)):
            gets = min(wants[j], spare / (len(running) - place))
            spare, pace[j] = spare - gets, gets / wants[j] if wants[j] else 1
        step = min(
            [left[j][0][0] / pace[j] for j in running] + [job["at"] - now for job in jobs if job["at"] > now]
        )
        now += step
        for j in running:
            left[j][0][0] -= step * pace[j]
            if left[j][0][0] < 1e-9:
                left[j].pop(0)
            if not left[j]:
                finished[j] = now
    return [finished[j] for j in range(len(jobs))]


@pytest.mark.parametrize("seed", range(20))
def test_finishes_match_a_plain_fair_share_and_no_work_is_lost(seed):
    random = np.random.default_rng(seed)
    lengths, levels = random.integers(1, 5, (8, 3)) / 2, random.choice([0, 0.2, 0.7, 1], (8, 3))
    cores = random.integers(1, 5, 8)
    jobs = [job(*row) for row in zip(np.sort(random.integers(0, 9, 8)), lengths.sum(1), cores, strict=True)]
    usage = Usage(3 * np.arange(9), ms(lengths.cumsum(1)).ravel(), levels.ravel())
    (result,) = results(log_of(jobs, usage=usage), site(placement=CROWDED), jobs=SLOWS)
    assert column(result, "finished") == pytest.approx(
        plain_finishes(jobs, np.dstack([lengths, levels]), 4), abs=1e-4
    )
    assert result.work_energy_kwh == pytest.approx(0.025 * (lengths * levels).sum(1) @ cores, rel=1e-5)
