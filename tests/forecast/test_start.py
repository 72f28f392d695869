import numpy as np
import pytest

from builders import START_MS, grid_of, hours, ms
from slackwater.forecast.carbon.start import best_start


@pytest.mark.parametrize(
    ("values", "runs", "slack", "starts", "saving_pct", "reason"),
    [
        ([300, 300, 100, 200, 400], 2, 3, 2, 50, "150 g/kWh over the run, instead of 300"),
        ([300, 200, 100, 400, 400], 1.5, 3, 1.5, 50, "Waiting 1.5 h"),  # ends as the clean hour does
        ([300, 100, 100], 1, 0.5, 0.5, 100 / 3, "Waiting 30 min"),
        ([300, 100, 300], 4 / 60, 24, 1, 200 / 3, "Waiting 1 h"),
        ([300] * 6 + [100] * 90, 72, 24, 6, 100 / 7, "Waiting 6 h"),
        ([300, 200, 100, 50, 50, 50], 72, 24, 0, 0, "reaches only 6 h"),
        ([300, 200, np.nan, 0, 0], 1, 4, 1, 100 / 3, "Waiting 1 h"),
        ([], 1, 24, 0, 0, "no forecast"),
        ([200] * 45 + [199.9] * 5, 1, 48, 0, 0, "0.05%, which is not worth the wait"),
        ([200, 100] + [200] * 43 + [99.9] * 5, 1, 48, 1, 50, "Waiting 1 h"),
        ([0, 0, 0], 1, 2, 0, 0, "No start in the next 2 h"),
        ([300, 100], 1, 0, 0, 0, "no slack"),
    ],
)
def test_every_job_gets_a_start_and_a_reason(values, runs, slack, starts, saving_pct, reason):
    start = best_start(grid_of(values).g_per_kwh, START_MS, ms(runs), ms(slack))
    assert (hours(start.start_ms), start.expected_saving_pct) == pytest.approx((starts, saving_pct))
    assert reason in start.reason
