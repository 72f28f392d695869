"""What every model of carbon intensity promises, and the figures of those that need no extra."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import START_MS, grid_of, ms
from slackwater.forecast import forecaster_named
from slackwater.forecast.carbon.backtest import backtest, score
from slackwater.formats import read_grid
from slackwater.model.errors import InputError
from slackwater.model.signal import Signal
from slackwater.model.units import parse_instant_ms

DAY = 300 + 10 * np.arange(24.0)
PLAIN = ["default", "persistence", "yesterday", "mean-day"]
EXTRAS = [
    pytest.param(name, marks=pytest.mark.models)
    for name in ("chronos-2", "chronos-bolt", "ensemble", "autoregression", "prophet", "xgboost")
]


def forecast(model, past, hours=48, step=1, late=0):
    history = grid_of(past, begins=-len(past) * step - late, step=step).g_per_kwh
    return forecaster_named(model)(history, START_MS, START_MS + ms(hours))


def noisy(days, seed=0):
    return np.tile(DAY, days) + np.random.default_rng(seed).normal(0, 10, 24 * days)


@pytest.mark.parametrize("model", ["default", "yesterday", "mean-day"])
@pytest.mark.parametrize("days", [2, 9, 70])  # one day cannot show that it repeats
def test_a_day_that_repeats_is_forecast_exactly_at_its_own_step_and_far_ahead(model, days):
    assert forecast(model, np.tile(DAY, days), 240).values == pytest.approx(np.tile(DAY, 10), rel=1e-4)
    assert forecast(model, np.tile(DAY, 2 * days), 12, step=0.5).values == pytest.approx(DAY, rel=1e-4)
    assert forecast(model, np.tile(DAY, days), 24, late=5).values == pytest.approx(np.roll(DAY, -5), rel=1e-4)


def test_the_present_departure_from_the_mean_day_fades():
    past = np.tile(DAY, 7)
    past[-24:] += 70  # lifts the mean day by 10, and leaves a departure of 60
    expected = DAY[[0, 17]] + 10 + 60 * np.exp([-1 / 18, -1])
    assert forecast("mean-day", past).values[[0, 17]] == pytest.approx(expected)
    assert forecast("persistence", past).values.tolist() == [600] * 48


@pytest.mark.parametrize("model", ["default", "yesterday", "mean-day"])
def test_gaps_are_passed_over_but_less_than_a_day_or_week_old_data_is_too_little(model):
    past = np.tile(DAY, 70)
    past[:50] = past[700:1000] = past[-90:-20] = past[-5:] = np.nan
    assert forecast(model, past, 24).values == pytest.approx(DAY, rel=1e-4)
    assert forecast(model, DAY[1:]) is None
    assert forecast(model, past, late=168) is None


def test_the_default_learns_weekends():
    week = np.concatenate([np.tile(DAY, 5), np.tile(DAY - 150, 2)])
    past = np.tile(week, 60)[: -3 * 24]  # ends on the eve of the last working day
    days = forecast("default", past, 96).values.reshape(4, 24)
    assert days.mean(axis=1) == pytest.approx([415, 265, 265, 415], abs=10)


@given(st.sampled_from(PLAIN), st.integers(0, 2**32), st.sampled_from([0, 1, 900]), st.integers(1, 200))
def test_any_history_gives_an_ordered_band_over_the_whole_period(model, seed, scale, hours):
    random = np.random.default_rng(seed)
    steps_ms = random.choice(ms([0.25, 1, 1, 3]), random.integers(100, 900))
    values = scale * random.exponential(size=len(steps_ms)) * random.choice([1, 1, 0, np.nan], len(steps_ms))
    edges_ms = np.append(0, steps_ms.cumsum()) + START_MS - steps_ms.sum() - random.integers(ms(30))
    coming = forecaster_named(model)(Signal(edges_ms, values), START_MS, START_MS + ms(hours))
    assert (coming.from_ms, coming.to_ms) == (START_MS, START_MS + ms(hours))
    assert np.all((coming.low >= 0) & (coming.low <= coming.values) & (coming.values <= coming.high))


@pytest.mark.parametrize("model", PLAIN + EXTRAS)
def test_a_forecast_depends_on_neither_the_future_nor_earlier_calls_nor_its_length(model):
    truth, other = (grid_of(noisy(100, seed)).g_per_kwh for seed in (0, 1))
    origin_ms, used = START_MS + ms(24 * 90 + 5), forecaster_named(model)
    used(truth, origin_ms + ms(200), origin_ms + ms(224))
    used(other, origin_ms, origin_ms + ms(24))
    longer = used(truth, origin_ms, origin_ms + ms(300))
    fresh = forecaster_named(model)(truth.between(START_MS, origin_ms), origin_ms, origin_ms + ms(24))
    for part in ("low", "values", "high"):
        assert getattr(longer, part)[:24].tolist() == getattr(fresh, part).tolist()


@pytest.mark.parametrize("model", ["default", *EXTRAS])
def test_models_find_the_day_under_noise_and_gaps(model):
    past = noisy(100)
    past[-300:-280] = np.nan
    coming = forecast(model, past, 24, late=2)
    assert np.abs(coming.values - np.roll(DAY, -2)).mean() < 15  # a flat forecast would miss by 60
    assert 10 < (coming.high - coming.low).mean() < 60  # the noise's own band is 25.6 wide
    assert forecast(model, past[-30:], 24).covers(START_MS, START_MS + ms(24))


@pytest.mark.models
def test_chronos_loads_from_a_folder_and_names_one_that_holds_no_model(tmp_path):
    from huggingface_hub import snapshot_download

    folder = snapshot_download("amazon/chronos-bolt-small", allow_patterns=["*.json", "*.safetensors"])
    by_name = forecast("chronos-bolt", noisy(9))
    assert forecast(f"chronos:{folder}", noisy(9)).values.tolist() == by_name.values.tolist()
    with pytest.raises(InputError, match="cannot load the Chronos model"):
        forecast(f"chronos:{tmp_path}", noisy(9))


@pytest.mark.parametrize(
    ("model", "module", "extra"),
    [
        ("ensemble", "chronos", "chronos"),
        ("autoregression", "sklearn", "forest"),
        ("prophet", "prophet", "prophet"),
        ("xgboost", "xgboost", "xgboost"),
    ],
)
def test_a_missing_extra_gives_the_line_that_installs_it(model, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install 'slackwater\[{extra}\]'"):
        forecaster_named(model)


def test_scores_worked_by_hand():
    truth = np.array([[200.0, 200, 100, 100, 100, 50]])  # 4-hour means: 150, 125, 87.5
    median = np.array([[300.0, 100, 90, 100, 100, 200]])  # 147.5, 97.5, 122.5
    scores = score(truth, median - 10, median, median + 10)
    assert scores.mape_pct == pytest.approx((50 + 50 + 10 + 300) / 6)
    assert (scores.mae, scores.lme_pct, scores.coverage_pct) == (60, 50, 50)
    assert scores.captured_pct == pytest.approx(100 * 25 / 62.5)
    nothing = score(*np.zeros((4, 1, 6)))
    assert (nothing.mape_pct, nothing.captured_pct) == (None, None)


def test_late_data_costs_persistence_that_many_steps_of_a_ramp():
    truth, origins_ms = grid_of(100 + np.arange(99)).g_per_kwh, START_MS + ms([3, 50, 60, 98])
    on_time, late = (backtest(truth, forecaster_named("persistence"), origins_ms, 3, ms(h)) for h in (0, 2))
    assert (on_time.origins, on_time.mae, late.mae) == (2, 2, 4)


def on_eight_zones(shared, model):
    origins_ms = parse_instant_ms("2023-01-02") + ms(175 * np.arange(50))
    zones = ["AU-NSW", "DE", "GB", "IT-NO", "JP", "KR", "US-TEX-ERCO", "US-MIDA-PJM"]
    truths = [read_grid(shared / f"data/carbon/{zone}_2021-2024.parquet").g_per_kwh for zone in zones]
    scores = [backtest(truth, forecaster_named(model), origins_ms, 24) for truth in truths]
    return np.mean([(s.mape_pct, s.captured_pct, s.coverage_pct) for s in scores], axis=0)


@pytest.mark.parametrize(("model", "recorded"), [("persistence", [16.7, 0]), ("yesterday", [13.0, 73.7])])
def test_baselines_score_as_in_an_independent_backtest(shared, model, recorded):
    assert on_eight_zones(shared, model)[:2] == pytest.approx(recorded, abs=0.06)


def test_the_default_is_as_good_as_the_manual_says(shared):
    mape_pct, captured_pct, coverage_pct = on_eight_zones(shared, "default")
    assert mape_pct <= 8.3
    assert captured_pct >= 85
    assert 75 <= coverage_pct <= 85
