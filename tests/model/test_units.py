import pytest

from slackwater import InputError
from slackwater.model import units


@pytest.mark.parametrize(
    ("parse", "written", "expected"),
    [
        (units.parse_duration_ms, "1h30min", 5_400_000),
        (units.parse_duration_ms, "1.5 Hours", 5_400_000),
        (units.parse_duration_ms, "1d 2h", 93_600_000),
        (units.parse_duration_ms, "1 minute 5 s", 65_000),
        (units.parse_duration_ms, 0, 0),
        (units.POWER.parse, "1.2kW", 1200),
        (units.ENERGY.parse, "500 Wh", 0.5),
        (units.SIZE.parse, "2 GiB", 2048),
        (units.SIZE.parse, "2G", 2048),
        (units.SIZE.parse, "1 GB", 953.67431640625),
        (units.ENERGY_PER_GB.parse, "2 kWh/TB", 0.002),
        (units.parse_share, "30%", 0.3),
        (units.parse_share, 0.3, 0.3),
        (units.parse_bandwidth_mib_per_s, "8 Mib/s", 1),
        (units.parse_bandwidth_mib_per_s, "1 Gbps", 125e6 / 2**20),
        (units.parse_bandwidth_mib_per_s, "125 MB/s", 125e6 / 2**20),
        (units.parse_instant_ms, "1970-01-02", 86_400_000),
        (units.parse_instant_ms, "1970-01-01T05:30:01+05:30", 1000),
    ],
)
def test_quantities_are_converted(parse, written, expected):
    assert parse(written) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("parse", "written"),
    [
        (units.parse_duration_ms, 24),
        (units.parse_duration_ms, "1h30"),
        (units.parse_duration_ms, "-1h"),
        (units.parse_duration_ms, "1e99 d"),
        (units.parse_duration_ms, ""),
        (units.POWER.parse, "180 kWh"),
        (units.POWER.parse, "1,200 W"),
        (units.parse_share, 30),
        (units.parse_bandwidth_mib_per_s, "0 Gb/s"),
        (units.parse_instant_ms, "01/02/2024"),
    ],
)
def test_a_quantity_without_its_unit_or_out_of_range_is_refused(parse, written):
    with pytest.raises(InputError, match=repr(written)):
        parse(written)
