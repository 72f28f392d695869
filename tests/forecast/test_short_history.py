import numpy as np
import pytest

from builders import START_MS, grid_of, ms
from slackwater.forecast import FORECASTERS
from slackwater.forecast.carbon.backtest import score


@pytest.mark.parametrize("hours", [24, 48])
def test_with_a_day_or_two_the_forecast_goes_on_from_the_latest_value(hours):
    history = grid_of(np.linspace(500, 200, hours), begins=-hours).g_per_kwh
    first = FORECASTERS["default"]()(history, START_MS, START_MS + ms(24)).values[0]
    assert first == pytest.approx(200, abs=20)  # the same hour a day before was above 340


def test_a_flat_forecast_moves_no_job_however_it_rounds():
    flat = np.array([[22.679619] * 4 + [22.679618] * 4])
    assert score(np.array([[5.0] * 4 + [1.0] * 4]), flat, flat, flat).captured_pct == 0
