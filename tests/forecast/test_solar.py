import numpy as np
import pytest

from builders import START_MS, grid_of, ms
from slackwater.forecast.solar import forecast_solar
from slackwater.formats import read_solar
from slackwater.model.units import DAY_MS, HOUR_MS

DAY = np.array([0] * 8 + [100] * 8 + [0] * 8, float)


def forecast(past):
    return forecast_solar(grid_of(past, begins=-len(past)).g_per_kwh, START_MS, START_MS + ms(24))


def test_a_day_that_repeats_is_forecast_exactly_and_less_than_a_day_is_too_little():
    assert forecast(np.tile(DAY, 3)).values == pytest.approx(DAY)
    assert forecast(DAY[1:]) is None


def test_a_dull_morning_dims_the_next_hours_and_never_the_night():
    past = np.concatenate([np.tile(DAY, 14), DAY[:12] / 2])
    values = forecast(past).values
    assert values[[0, 20]] == pytest.approx(100 - 50 * np.exp([-1 / 12, -21 / 12]))
    assert not values[4:20].any()


def test_on_real_panels_it_beats_repeating_yesterday(shared):
    truth = read_solar(next((shared / "data/solar").glob("*.csv"))).power_w
    ours = yesterday = 0
    for origin_ms in range(truth.from_ms + 15 * DAY_MS, truth.to_ms - DAY_MS, 31 * HOUR_MS):
        predicted = forecast_solar(truth, origin_ms, origin_ms + DAY_MS)
        real, before = (truth.resampled(predicted.edges_ms - back_ms).values for back_ms in (0, DAY_MS))
        ours, yesterday = ours + abs(predicted.values - real).sum(), yesterday + abs(before - real).sum()
    assert ours < yesterday
