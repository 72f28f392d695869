from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import START_MS, column, grid_of, hosts, job, ms, replayed, results, site, starts
from slackwater import InputError
from slackwater.model.signal import Signal
from slackwater.policy.lowest_window import lowest_starts
from strategies import scenarios

LOWEST = {"policies": ["lowest-window"]}


@given(
    st.lists(st.tuples(st.integers(1, 9), st.integers(0, 4)), min_size=1, max_size=12),
    st.integers(0, 20),
    st.integers(0, 40),
    st.integers(1, 25),
)
def test_the_lowest_window_is_the_earliest_exact_minimum_of_all_starts(steps, ready, slack, run):
    lengths, values = np.array([*steps, (90, 2)]).T
    each_ms = np.repeat(values, lengths)
    expected = min(range(ready, ready + slack + 1), key=lambda start: each_ms[start : start + run].sum())
    start = np.array([ready])
    lowest_starts(np.append(0, lengths.cumsum()), values / 10, start + slack, np.array([run]), start)
    assert start[0] == expected


def test_the_window_may_begin_between_steps_and_is_as_long_as_the_run_on_these_hosts():
    cluster = site(hosts(speed=2), grid=grid_of([500, 200, 100, 900, 900]))
    assert starts([job(0, 3)], cluster, jobs={"slack": "3h"}, **LOWEST) == [1.5]


@pytest.mark.parametrize(
    ("case", "keys", "why"),
    [
        (job(critical=True), {}, "it is critical"),
        (job(), {"forecast": "default"}, "there is no forecast"),
        (job(), {"jobs": {"runtimes": "requested"}}, "too few jobs have finished"),
        (job(requested=9), {"jobs": {"runtimes": "requested"}}, "it would outlast the forecast"),
        (job(2), {}, "no later start"),
    ],
)
def test_a_job_that_is_not_held_is_told_why(case, keys, why):
    (result,) = results([case], site(grid=grid_of([300, 200, 100, 100])), **keys, **LOWEST)
    assert column(result, "wait_s") == [0]
    assert why in column(result, "reason")[0]


def test_a_held_job_is_told_until_when_and_for_what():
    (result,) = results([job()], site(grid=grid_of([300, 200, 100])), **LOWEST)
    assert column(result, "reason") == [
        "Held until 2024-01-01T02:00:00Z, for a forecast of 100 g/kWh over its run instead of 300."
    ]


def test_no_window_reaches_into_a_gap():
    assert starts([job()], site(grid=grid_of([300, 200, np.nan, 1])), **LOWEST) == [1]


def test_a_grid_that_keeps_getting_cleaner_does_not_hold_a_job_for_ever():
    assert starts([job()], site(grid=grid_of(range(900, 0, -1))), jobs={"slack": "5h"}, **LOWEST) == [5]


def test_a_herd_for_one_clean_hour_respects_capacity_and_shows_its_peak():
    cluster = site(hosts(10), grid=grid_of([500] * 25 + [10] + [500] * 60))
    jobs = [job(at / 4, 1, 1) for at in range(100)]
    now, herd = results(jobs, cluster, jobs={"slack": "30h"}, policies=["run-now", "lowest-window"])
    assert np.unique(column(herd, "started"), return_counts=True)[1].tolist() == [40, 40, 20]
    assert (now.peak_kw, herd.peak_kw) == pytest.approx((1.1, 2.0))


@given(scenarios(), st.integers(0, 48))
def test_changing_the_grid_after_an_instant_changes_nothing_before_it(case, quarter_hours):
    (log, *sites), keys = case
    keys |= {"forecast": "default", "policies": ["lowest-window"]}
    instant_ms = START_MS + ms(quarter_hours / 4)

    def altered(grid):
        edges_ms, values = grid.g_per_kwh.edges_ms, grid.g_per_kwh.values
        return replace(
            grid, g_per_kwh=Signal(edges_ms, np.where(edges_ms[1:] > instant_ms, 600 - values, values))
        )

    one, _ = replayed(log, *sites, **keys)
    other, _ = replayed(log, *(each | {"grid": altered(each["grid"])} for each in sites), **keys)
    early = log.submitted_ms <= instant_ms
    first_words = [
        np.array([reason.split(".")[0] for reason in run.reasons()])[early] for run in (one, other)
    ]
    assert first_words[0].tolist() == first_words[1].tolist()
    began = [np.where(run.started_ms <= instant_ms, run.started_ms, -1).tolist() for run in (one, other)]
    assert began[0] == began[1]


def test_only_site_sends_there_what_may_go_and_would_fit():
    sites = site(), site(hosts(cores=2), name="b")
    (result,) = results([job(), job(cores=4)], *sites, policies=[{"use": "only-site", "site": "b"}])
    assert column(result, "site") == ["b", "a"]
    with pytest.raises(InputError, match=r"unknown site 'bb'. Did you mean 'b'"):
        results([job()], *sites, policies=[{"use": "only-site", "site": "bb"}])


def test_spread_deals_cores_in_proportion_to_the_size_of_sites():
    (result,) = results([job(at) for at in range(8)], site(), site(hosts(3), name="b"), policies=["spread"])
    assert "".join(column(result, "site")) == "babbbabb"
