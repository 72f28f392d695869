"""The user's own table of functions."""

from datetime import timedelta

import pytest

from slackwater.formats import read_functions
from slackwater.model.errors import InputError
from slackwater.model.functions import Function

ROW = {"name": "a", "memory": "256 MiB", "used": "200 MiB", "cpu": "1 ms"}


@pytest.mark.parametrize(
    "content",
    [
        "name,memory,used,cpu\na,1 GiB,64 MiB,0.25 ms\n",
        "name,memory_mib,used_mib,cpu_s\na,1024,64,0.00025\n",
        "Our functions\n\nName;Memory (GiB);Used;CPU [ms];Notes\na;1;64M;0,25;new\n",
        "name,memory,used,cpu_s\na,1Gi,64Mi,250 us\n",
        {"name": ["a"], "memory_gib": [1], "used": ["64 MiB"], "cpu": [timedelta(microseconds=250)]},
    ],
)
def test_units_stand_in_the_cell_or_the_header(write, content):
    assert read_functions(write(content)) == (Function("a", 1024, 64, 0.00025),)


def test_every_column_reaches_its_field_and_empty_cells_leave_the_default(write):
    text = (
        "name,memory,used,cpu,wait,cpu_spread,wait_spread,request_memory,pressure,sensitivity,dependency,"
        "cold_start,concurrency,max_sandboxes,ratio,limit\n"
        "a,256M,70M,2ms,30ms,0.1,0.2,5M,0.3,0.4,redis,1.5s,4,9,1.4,\n"
        "b,128M,128M,1s,0,,,,,,none,,,,,2s\n"
    )
    first, second = read_functions(write(text))
    assert first == Function("a", 256, 70, 0.002, 0.03, 0.1, 0.2, 5, 0.3, 0.4, "redis", 1.5, 4, 9, 1.4)
    assert second == Function("b", 128, 128, 1, rule_limit_s=2)
    assert type(first.concurrency) is int


def test_a_row_without_a_bare_number_is_not_taken_for_the_header(write):
    text = "name,memory,used,cpu,wait\na,1G,1M,1ms,5ms\nb,1G,1M,1ms,0\n"
    assert [function.wait_s for function in read_functions(write(text))] == [0.005, 0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"cpu": "12"}, "line 2, column 'cpu': '12' has no unit.*'cpu_ms'"),
        ({"memory": "256"}, "has no unit.*'memory_mib'"),
        ({"cpu": "500m"}, "could be millicores"),
        ({"cpu": None, "cpus": "2"}, "unknown column 'cpus'"),
        ({"sensitivty": "1"}, "unknown column 'sensitivty'. Did you mean 'sensitivity'"),
        ({"cpu_ms": "1"}, "mean the same"),
        ({"used": None}, "no column 'used'"),
        ({"used": ""}, "each function needs 'used'"),
        ({"name": ""}, "each function needs 'name'"),
        ({"used": "257 MiB"}, "more than the function's memory"),
        ({"request_memory": "57 MiB"}, "together more than"),
        ({"memory": "0"}, "is no memory"),
        ({"cpu": "0"}, "no time at all"),
        ({"wait": "-1 ms"}, "below 0"),
        ({"pressure": "inf"}, "not a number"),
        ({"pressure": "NaN"}, "not a number"),
        ({"pressure": "1e999"}, "too large"),
        ({"ratio": "0.9"}, "below 1"),
        ({"concurrency": "0"}, "below 1"),
        ({"max_sandboxes": "1.5"}, "not a whole number"),
        ({"limit": "0"}, "never be met"),
        ({"ratio": "1.2", "limit": "1s"}, "one of the two"),
    ],
)
def test_a_bad_row_is_refused(write, cells, message):
    row = {name: cell for name, cell in (ROW | cells).items() if cell is not None}
    with pytest.raises(InputError, match=message):
        read_functions(write(f"{','.join(row)}\n{','.join(row.values())}\n"))


def test_a_name_may_stand_once(write):
    with pytest.raises(InputError, match="line 4, column 'name': 'a' names an earlier row"):
        read_functions(write("name,memory,used,cpu\n" + "".join(f"{name},1G,1M,1s\n" for name in "aba")))


def test_parquet_numbers_need_a_unit_too(write):
    with pytest.raises(InputError, match=r"row 1, column 'cpu': '0\.5' has no unit"):
        read_functions(write({name: [cell] for name, cell in ROW.items()} | {"cpu": [0.5]}))
