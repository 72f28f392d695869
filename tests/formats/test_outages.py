import pytest

from slackwater.formats import read_outages
from slackwater.model.errors import InputError

HEADER = "failure_interval,failure_duration,failure_intensity\n"


def test_numbers_are_milliseconds_unless_they_carry_a_unit(write):
    outages = read_outages(write(HEADER + "0,1200000,0.5\n2h,60000,1\n"))
    assert outages.interval_ms.tolist() == [0, 7_200_000]
    assert outages.duration_ms.tolist() == [1_200_000, 60_000]
    assert outages.share.tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("row", "message"),
    [("1,1,50", "line 2.*from 0 to 1"), ("1,,1", "line 2.*not a duration"), ("0,1,1", "never be up")],
)
def test_impossible_outages_are_refused(write, row, message):
    with pytest.raises(InputError, match=message):
        read_outages(write(HEADER + row))


def test_a_trace_of_the_cloud_uptime_archive(shared):
    outages = read_outages(shared / "data/failures/YouTube_user_reported.parquet")
    assert (len(outages.share), outages.share.mean()) == (4219, pytest.approx(0.6215, abs=5e-5))
    assert outages.duration_ms.mean() == pytest.approx((51 * 60 + 6) * 1000, abs=1000)
