import numpy as np
import pytest

from builders import START_MS, column, grid_of, job, ms, results, site
from slackwater.forecast import Outlook, RunTimeLearner
from slackwater.forecast.mean_day import mean_day
from slackwater.model.units import UNKNOWN

DAY = 300 + 10 * np.arange(24.0)


def forecast(past, hours=48, step=1):
    history = grid_of(past, begins=-len(past) * step, step=step).g_per_kwh
    return mean_day(history, START_MS, START_MS + ms(hours))


def test_a_day_that_repeats_is_forecast_exactly_at_its_own_step():
    assert forecast(np.tile(DAY, 9)).values == pytest.approx(np.tile(DAY, 2))
    assert forecast(np.tile(DAY, 18), 12, step=0.5).values == pytest.approx(DAY)


def test_the_present_departure_from_the_mean_day_fades():
    past = np.tile(DAY, 7)
    past[-24:] += 70  # lifts the mean day by 10, and leaves a departure of 60
    assert forecast(past).values[[0, 17]] == pytest.approx(DAY[[0, 17]] + 10 + 60 * np.exp([-1 / 18, -1]))


def test_gaps_are_left_out_of_the_mean_and_less_than_a_day_is_too_little():
    past = np.tile(DAY, 7)
    past[30:90] = past[-5:] = np.nan
    assert forecast(past, 24).values == pytest.approx(DAY)
    assert forecast(DAY[1:]) is None


def test_history_stops_at_the_last_step_that_has_ended():
    outlook = Outlook(grid_of([1, 2, 3], step=2).g_per_kwh, mean_day, START_MS + ms(3))
    assert outlook.history.values.tolist() == [1]


def test_run_times_come_from_the_user_and_else_from_the_cluster():
    learner, users = RunTimeLearner(2), np.array([0, 1, UNKNOWN])
    learner.learn(np.array([0, 0, 1]), np.array([10, 20, 90]))
    assert learner.estimate_ms(users).tolist() == [15, UNKNOWN, UNKNOWN]
    learner.learn(np.array([0, 0, UNKNOWN]), np.array([30, 50, 100]))
    assert learner.estimate_ms(users).tolist() == [20 + (50 - 20) / 3, 50, 50]


def test_only_jobs_that_have_finished_teach_run_times():
    jobs = [job(0, 1, user="u"), job(0, 3, user="u"), job(2, user="u"), job(4, 9, user="u")]
    cluster = site(grid=grid_of([9, 9, 9, 9, 9, 1, 7, 2, 2, 9] + [9] * 30))
    (result,) = results(jobs, cluster, jobs={"runtimes": "learned"}, policies=["lowest-window"])
    assert column(result, "started") == [0, 0, 2, 7]  # the last is expected to take (1 + 3) / 2 hours
