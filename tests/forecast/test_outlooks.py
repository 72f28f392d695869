import numpy as np
import pytest

from builders import START_MS, grid_of, ms
from slackwater.forecast import Outlooks, forecaster_named, intensity
from slackwater.forecast.carbon.baselines import Baseline, persistence

RAMP = grid_of(np.arange(500)).g_per_kwh


class Heavy(Baseline):
    every_ms, batch = int(ms(3)), 8


def counting():
    calls = []
    return calls, Heavy(lambda past, ahead: calls.append(past.end_ms) or persistence(past, ahead))


def first_values(outlooks, hours):
    return [outlooks.at(START_MS + ms(hour)).forecast(0).values[0] for hour in hours]


def test_history_stops_at_the_last_step_that_has_ended():
    outlooks = Outlooks(grid_of([1, 2, 3], step=2).g_per_kwh, forecaster_named("default"))
    assert outlooks.at(START_MS + ms(3)).history.values.tolist() == [1]


def test_each_forecast_of_a_batch_sees_only_its_own_past_and_is_made_once():
    calls, model = counting()
    outlooks = Outlooks(RAMP, model)
    for _run in range(2):
        assert first_values(outlooks, [48, 50, 51, 71, 72]) == [47, 47, 50, 68, 71]
    assert calls == (START_MS + ms(range(48, 96, 3))).tolist()


def test_a_full_cache_keeps_its_first_forecasts_and_changes_no_value(monkeypatch):
    monkeypatch.setattr(intensity, "_MOST_STEPS_KEPT", 8 * 72)
    calls, model = counting()
    assert first_values(Outlooks(RAMP, model), [48, 72, 96] * 2) == [47, 71, 95] * 2
    assert len(calls) == 8 * 5


def test_what_one_run_asks_for_or_changes_does_not_reach_the_next():
    outlooks, now_ms = Outlooks(RAMP, forecaster_named("persistence")), START_MS + ms(100)
    longer = outlooks.at(now_ms).forecast(now_ms + ms(1000))
    assert longer.to_ms == now_ms + ms(1000)
    longer.values[:] = 0
    assert outlooks.at(now_ms).forecast(now_ms).values == pytest.approx([99] * 48)


def test_any_function_can_be_the_forecaster():
    outlooks = Outlooks(RAMP, lambda history, from_ms, to_ms: history)
    assert outlooks.at(START_MS + ms(2.5)).forecast(0).values.tolist() == [0, 1]
