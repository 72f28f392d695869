import numpy as np

from slackwater.model.signal import Signal

STEPS = Signal(np.array([0, 10, 15, 35, 40]), np.array([2, 8, np.nan, 4]))


def test_steps_are_half_open():
    np.testing.assert_equal(STEPS.at([-1, 0, 9, 10, 39, 40]), [np.nan, 2, 2, 8, 4, np.nan])
    assert [STEPS.covers(*period) for period in [(0, 15), (0, 16), (35, 40), (35, 41)]] == [True, False] * 2


def test_integrals_and_means_weigh_by_time_and_leave_out_what_is_not_known():
    assert STEPS.integral([5, 0], [12, 40]).tolist() == [26, 80]
    assert STEPS.mean() == 4
    np.testing.assert_equal(STEPS.resampled(np.array([0, 20, 30, 50])).values, [4, np.nan, 4])


def test_boxes_and_signals_add_up():
    boxes = Signal.stack(np.array([0, 2]), np.array([4, 6]), np.array([1.0, 10.0]))
    total = Signal.sum([boxes, Signal.constant(100, 5, 99)], 1, 8)
    assert (total.edges_ms.tolist(), total.values.tolist()) == ([1, 2, 4, 5, 6, 8], [1, 11, 10, 110, 100])
