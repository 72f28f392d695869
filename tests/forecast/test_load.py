from dataclasses import replace

import numpy as np
import pytest

from builders import START_MS, job, log_of, ms
from slackwater.forecast.load import forecast_load, hourly_load
from slackwater.forecast.load.hours import load_known_at
from slackwater.model.errors import InputError

JOBS_BY_HOUR = np.round(6 + 4 * np.sin(np.arange(24) * np.pi / 12))
BASE_MODELS = ["default", "yesterday", "mean-day"]
EXTRA_MODELS = [
    pytest.param(name, marks=pytest.mark.models) for name in ("autoregression", "prophet", "xgboost")
]


def steady(days):
    """Every day alike: jobs of half an hour on 2 cores."""
    return log_of(
        [job(at, 0.5, 2) for at in np.arange(24 * days).repeat(np.tile(JOBS_BY_HOUR, days).astype(int))]
    )


def test_utilisation_is_the_hours_work_and_the_static_cores_over_the_cluster():
    log = log_of([job(0, 1, 1), job(0.5, 3, 3), job(2, 0.5, 4), job(3, 9, 9)])
    load = hourly_load(log, START_MS, START_MS + ms(3))
    assert load.jobs.tolist() == [2, 0, 1]
    assert (load.duration_ms[0], load.cores[0]) == (ms(2.5), 2)
    assert load.utilisation(20, static_cores=1) == pytest.approx([11 / 20, 1 / 20, 3 / 20])


def test_an_unfinished_job_is_taken_to_last_as_those_that_outran_it():
    log = log_of([job(0, 99), job(1, 1), job(2, 3), job(3, 5), job(8, 77)])
    assert load_known_at(log, START_MS + ms(10)).duration_ms[[0, 1, 8]].tolist() == ms([10, 1, 4]).tolist()


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # Prophet's own use of pandas
@pytest.mark.parametrize("model", [*BASE_MODELS, *EXTRA_MODELS])
def test_a_day_that_repeats_is_forecast(model):
    load = forecast_load(steady(7), START_MS + ms(6 * 24 + 0.5), model=model)
    assert load.edges_ms.tolist() == (START_MS + ms(6 * 24 + np.arange(25))).tolist()
    assert load.jobs == pytest.approx(JOBS_BY_HOUR, abs=0.6)
    assert load.utilisation(10) == pytest.approx(JOBS_BY_HOUR / 10, abs=0.06)


@pytest.mark.parametrize("model", BASE_MODELS)
def test_nothing_after_the_origin_changes_a_forecast(model):
    random, at_ms = np.random.default_rng(0), START_MS + int(ms(100))
    log = log_of([job(at, random.uniform(0.1, 9)) for at in np.sort(random.uniform(0, 150, 300))])
    past = log.only(log.submitted_ms < at_ms)
    unfinished = past.submitted_ms + past.duration_ms > at_ms
    other = replace(past, duration_ms=past.duration_ms + unfinished * ms(50))
    one, another = (forecast_load(each, at_ms, model=model).utilisation(8).tolist() for each in (log, other))
    assert unfinished.any()
    assert one == another


@pytest.mark.parametrize(
    ("at", "options", "message"),
    [
        (-5, {}, "needs 48 hours"),
        (47, {}, "needs 48 hours"),
        (300, {}, "a job in the last week"),
        (60, {"hours": 0}, "1 to 8,784 hours"),
        (60, {"model": "profet"}, "Did you mean 'prophet'"),
    ],
)
def test_what_cannot_be_forecast_is_refused(at, options, message):
    with pytest.raises(InputError, match=message):
        forecast_load(steady(3), START_MS + int(ms(at)), **options)
