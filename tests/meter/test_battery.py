import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import grid_of, job, results, site

BATTERY = {"capacity": "300 Wh", "charge_power": "200 W"}


def metered(values, **battery):
    """The site draws 200 W throughout."""
    return results([job(0, len(values), 4)], site(grid=grid_of(values), battery=BATTERY | battery))[0]


@pytest.mark.parametrize(
    ("rule", "grid_wh"),
    [
        ({"threshold": "300 g/kWh"}, [400, 300, 0, 100, 200]),
        ({"charge_below": "150 g/kWh", "discharge_above": "300 g/kWh"}, [200, 400, 200, 0, 200]),
        ({"running_mean": {"steps": 2, "first": "900 g/kWh"}}, [400, 300, 0, 100, 400]),
        (
            {"running_mean": {"steps": 9, "first": "900 g/kWh", "after_the_dip": True}},
            [200, 200, 400, 0, 200],
        ),
    ],
)
def test_each_rule_charges_and_discharges_when_it_says(rule, grid_wh):
    values = [200, 100, 300, 500, 400]
    result = metered(values, **rule)
    assert 1000 * result.energy_kwh == pytest.approx(sum(grid_wh))
    assert 1e6 * result.carbon_kg == pytest.approx(np.dot(grid_wh, values))
    assert result.peak_kw == pytest.approx(0.4)


def test_embodied_carbon_is_spread_over_the_lifetime_and_stands_apart():
    result = metered([100] * 6, threshold="0 g/kWh", embodied="2 t", lifetime="100d")
    assert (result.sites["a"].embodied_carbon_kg, result.carbon_kg) == pytest.approx((5, 0.12))


@given(st.lists(st.integers(0, 9), min_size=1, max_size=12), st.integers(0, 300))
def test_a_battery_matches_a_plain_count_hour_by_hour(values, initial_wh):
    stored, grams = initial_wh, 0
    for value in values:
        change = -min(stored, 200) if value >= 5 else min(300 - stored, 200)
        stored, grams = stored + change, grams + (200 + change) * value / 1000
    result = metered(values, threshold="5 g/kWh", initial=f"{initial_wh} Wh")
    assert 1000 * result.carbon_kg == pytest.approx(grams, abs=1e-9)
