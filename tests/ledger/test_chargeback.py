"""Worked by hand. A host of 4 cores draws 100 W idle, and each core adds 25 W."""

import pytest

from builders import grid_of, hosts, job, site
from ledger.keeping import charged, recorded
from slackwater import InputError

LOG = [job(0, 2, 1, user="ann", account="lab"), job(1, 1, 2, user="bo", account="lab"), job(1, 1, 1)]


def figures(found, *names):
    return {line.name: pytest.approx(tuple(getattr(line, name) for name in names)) for line in found.lines}


@pytest.fixture
def path(tmp_path):
    """Idle power takes 200 Wh and 40 g. Ann and Bo each hold half a host-hour, and the third a quarter."""
    made = hosts(embodied="876 kg", lifetime="5y")  # 20 g an hour
    recorded(tmp_path / "l", LOG, site(made, grid=grid_of([100, 300]), price="2 /kWh"))
    return tmp_path / "l"


def test_each_pays_for_its_work_and_shares_the_rest_by_host_hours(path):
    assert figures(charged(path), "energy_kwh", "work_carbon_kg", "carbon_kg", "cost", "embodied_kg") == {
        "bo": (0.05 + 0.08, 0.015, 0.015 + 0.016, 0.26, 0.016),
        "ann": (0.05 + 0.08, 0.010, 0.010 + 0.016, 0.26, 0.016),
        "(no user)": (0.025 + 0.04, 0.0075, 0.0075 + 0.008, 0.13, 0.008),
    }
    assert figures(charged(path, "account"), "jobs", "host_h") == {"lab": (2, 1), "(no account)": (1, 0.25)}


def test_sci_adds_the_embodied_carbon_of_only_what_a_job_held(path):
    assert figures(charged(path, "job"), "sci_g_per_job") == {"0": (36,), "1": (41,), "2": (20.5,)}
    assert figures(charged(path, "account"), "sci_g_per_job")["lab"] == (38.5,)


def test_a_period_may_begin_and_end_anywhere(path):
    """From 0:30 to 1:30, idle power emits 20 g, and the jobs hold 2, 2 and 1 eighths of a host-hour."""
    assert figures(charged(path, "user", 0.5, 1.5), "carbon_kg") == {
        "bo": (0.0075 + 0.008,),
        "ann": (0.005 + 0.008,),
        "(no user)": (0.00375 + 0.004,),
    }
    with pytest.raises(
        InputError, match="outside the ledger's: 2024-01-01T00:00:00Z to 2024-01-01T02:00:00Z"
    ):
        charged(path, "user", 2, 9)


def test_a_site_that_ran_no_job_has_a_line_of_its_own_and_what_is_not_declared_is_not_made_up(tmp_path):
    recorded(tmp_path / "l", LOG[:1], site(price="1 /kWh"), site(name="b", pue=2))
    found = charged(tmp_path / "l")
    assert figures(found, "jobs", "energy_kwh", "cost", "embodied_kg", "sci_g_per_job") == {
        "(sites without jobs)": (0, 0.4, None, None, None),
        "ann": (1, 0.25, 0.25, None, 25),
    }
    assert found.total.cost is None


def test_at_a_rented_site_a_job_pays_its_rent_and_holds_a_host_by_its_gpus(tmp_path):
    made = hosts(gpus=2, gpu_power={"idle": "0 W", "peak": "0 W"}, embodied="876 kg", lifetime="5y")
    rent = {"price": "1 /core-hour", "gpu_price": "10 /gpu-hour"}
    recorded(tmp_path / "l", [job(gpus=1, user="ann"), job(user="bo")], site(made, rent=rent))
    assert figures(charged(tmp_path / "l"), "host_h", "cost", "embodied_kg", "energy_kwh") == {
        "ann": (0.5, 11, 0.01, 0.025 + 0.05 * 2 / 3),
        "bo": (0.25, 1, 0.005, 0.025 + 0.05 / 3),
    }


def test_a_battery_is_followed_from_the_start_for_a_later_period(tmp_path):
    """It fills in the first hour, and carries the site through the second."""
    battery = {"capacity": "1 kWh", "charge_power": "1 kW", "threshold": "200 g/kWh"}
    recorded(tmp_path / "l", LOG, site(grid=grid_of([100, 300]), battery=battery))
    assert [
        charged(tmp_path / "l", "site", *hours).total.carbon_kg for hours in ((0, 1), (1, 2))
    ] == pytest.approx([0.1125, 0])
