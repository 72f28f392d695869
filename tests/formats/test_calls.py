"""Logs of calls, and Azure's durations."""

import csv
import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from slackwater.formats import Hints, describe, read_calls, read_durations, read_functions, read_jobs
from slackwater.formats.calls import rows
from slackwater.model.errors import InputError

OWNER, APP, OTHER_APP, F, G = (digit * 64 for digit in "0abef")
A_F, A_G, B_F = "aaaaaaaa/eeeeeeee", "aaaaaaaa/ffffffff", "bbbbbbbb/eeeeeeee"
MINUTES = f"""HashOwner,HashApp,HashFunction,Trigger,1,2,3,4
{OWNER},{OTHER_APP},{F},queue,0,0,7,0
{OWNER},{APP},{F},http,1,2,0,0
{OWNER},{APP},{G},timer,0,0,0,0
{OWNER},{APP},{F},event,0,3,4,0
"""
DURATIONS = f"""HashOwner,HashApp,HashFunction,Average,Count,Minimum,Maximum
{OWNER},{APP},{F},100,3,1,200
{OWNER},{APP},{F},500,1,500,500
{OWNER},{APP},{F},-9000,5,-9000,1
{OWNER},{APP},{G},0,2,0,0
{OWNER},{OTHER_APP},{G},-1,2,0,0
{OWNER},{OTHER_APP},{F},8,0,0,0
"""
ENDS = f"app,func,end_timestamp,duration\n{APP},{F},2.5,0.5\n{OTHER_APP},{F},3,2.75\n{APP},{F},9.0005,1.5\n"
TABLE = "time,function\n0.5,a\n"
FUNCTIONS = "name,memory,used,cpu\na,1 GiB,1 MiB,1 ms\n"
MEMORY = f"HashOwner,HashApp,SampleCount,AverageAllocatedMb\n{OWNER},{APP},5,120\n"
TOKENS = "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:15:46.68,374,44\n"


def calls(log):
    return [
        (round(t, 9), log.names[f], n)
        for t, f, n in zip(log.at_s.tolist(), log.function, log.count, strict=True)
    ]


@pytest.mark.parametrize(
    "text",
    [
        MINUTES,
        MINUTES.replace("1,2,3,4", "minute_1,minute_2,minute_3,minute_4"),
        MINUTES.replace("1,2,3,4", "1.0,2.0,3.0,4.0"),
        "Day 1\n\n" + MINUTES.replace(",", ";").replace(";0;0\n", ";;0,0\n"),
    ],
)
def test_calls_by_the_minute(write, text):
    log = read_calls(write(text))
    assert calls(log) == [(0, A_F, 1), (60, A_F, 5), (120, A_F, 4), (120, B_F, 7)]
    assert (log.names, log.step_s, log.length_s, log.is_asynchronous) == ((A_F, B_F), 60, 240, None)
    assert log.skipped == {"no calls": 1}


def test_no_call_is_lost_or_moved_in_a_whole_day(write):
    draw, expected = random.Random(1), Counter()
    columns = {"HashOwner": ["o"] * 12, "HashApp": ["app"] * 12, "HashFunction": draw.choices("abcdef", k=12)}
    for minute in range(1440):
        columns[str(minute + 1)] = counts = draw.choices([0, 0, 0, 1, 90], k=12)
        for function, count in zip(columns["HashFunction"], counts, strict=True):
            expected[60 * minute, f"app/{function}"] += count
    text = "".join(",".join(map(str, row)) + "\n" for row in [columns, *zip(*columns.values(), strict=True)])
    for content in (columns, text):
        assert calls(read_calls(write(content))) == sorted((*key, n) for key, n in expected.items() if n)


def test_a_column_that_is_no_minute_is_reported(write):
    log = read_calls(write(MINUTES.replace("1,2,3,4", "1,2,3,4th")))
    assert (log.length_s, log.assumptions[0]) == (180, "input: these columns are not used: '4th'.")


def test_functions_that_would_share_a_name_stay_apart(write):
    twin = F[:-1] + "0"
    text = f"HashOwner,HashApp,HashFunction,1\n{OWNER},{APP},{F},1\n{OWNER},{APP},{twin},2\nx,{APP},{F},3\n"
    names = {count: name for _, name, count in calls(read_calls(write(text)))}
    assert names == {1: f"{OWNER}/{APP}/{F}", 2: f"{OWNER}/{APP}/{twin}", 3: f"x/{APP}/{F}"}


def test_durations_are_weighted_and_named_as_the_calls_are(write):
    assert read_durations(write(DURATIONS)) == {A_F: pytest.approx(0.2), A_G: 0}


def test_a_call_of_2021_starts_its_duration_before_its_end(write):
    log = read_calls(write(ENDS + f"{APP},{G},4,\n"))
    assert calls(log) == [(0.25, B_F, 1), (2, A_F, 1), (7.5005, A_F, 1)]
    assert (log.mean_duration_s, log.step_s, log.length_s) == ({A_F: 1, B_F: 2.75}, 0, 8)
    assert log.skipped == {"no duration": 1}


def test_a_call_that_began_before_zero_starts_the_log(write):
    assert read_calls(write(ENDS + f"{APP},{G},1,3\n")).at_s.tolist() == pytest.approx([0, 2.25, 4, 9.5005])


@pytest.mark.parametrize(
    "content",
    [
        "time,function\n90,b\n0.00025,a\n",
        "Function;Time (ms)\nb;90000\na;0,25\n",
        "time_us,func\n90000000,b\n250,a\n",
        "arrival,function_name\n1min30s,b\n250 us,a\n",
        "time,function\n00:01:30,b\n00:00:00.00025,a\n",
        {"time": [90, 0.00025], "function": ["b", "a"]},
        {"time": [timedelta(seconds=90), timedelta(microseconds=250)], "function": ["b", "a"]},
    ],
)
def test_times_since_the_start(write, content):
    log = read_calls(write(content))
    assert (calls(log), log.start_ms, log.length_s) == ([(0.00025, "a", 1), (90, "b", 1)], None, 91)


@pytest.mark.parametrize(
    "content",
    [
        "time,function\n2024-01-01T23:59:59Z,a\n2024-01-02T01:00:01.5+01:00,b\n",
        "date,time,function\n2024-01-01,23:59:59,a\n2024-01-02,00:00:01.5,b\n",
        "timestamp,function\n1704153599,a\n1704153601.5,b\n",
        "timestamp_ns,function\n1704153599000000000,a\n1704153601500000000,b\n",
        {
            "time": [datetime(2024, 1, 1, 23, 59, 59, 0, UTC), datetime(2024, 1, 2, 0, 0, 1, 500_000, UTC)],
            "function": ["a", "b"],
        },
    ],
)
def test_dates_count_from_the_first_call(write, content):
    log = read_calls(write(content))
    assert (calls(log), log.start_ms) == ([(0, "a", 1), (2.5, "b", 1)], 1_704_153_599_000)


def test_local_times_take_the_zone_given(write):
    assert read_calls(write("time,function\n1970-01-02 01:00,a\n"), Hints("+01:00")).start_ms == 86_400_000


def test_durations_and_marks_follow_their_calls(write):
    text = "time,function,duration_ms,async,x\n3,a,0.5,yes,\n1,a,1.5,,\n2,b,-1,no,\n,c,1,,\n4,,1,,\n"
    log = read_calls(write(text))
    assert (log.names, log.is_asynchronous.tolist()) == (("a", "b"), [False, False, True])
    assert (log.mean_duration_s, log.skipped) == ({"a": 0.001}, {"no time": 1, "no function": 1})
    assert log.assumptions[-1] == "input: these columns are not used: 'x'."


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MINUTES.replace(",7,", ",-7,"), "line 2, column '3': '-7' is not a number of calls"),
        (MINUTES.replace("0,3,4,0", "0,3,4.5,0"), "line 5, column '3': '4.5' is not a number of calls"),
        (MINUTES.replace("1,2,3,4", "1,2,3,5"), "column '5': it follows minute 3"),
        (MINUTES * 60, "several days were joined"),
        ("time,function\n,a\n1,\n", r"no row can be used \(no function: 1; no time: 1\)"),
        ("time,function\n1s,b\nsoon,a\n", "line 3, column 'time': 'soon' is not a duration"),
        ("time,function,count\n0,a,1\n60,a,12\n", "line 3, column 'count': '12' is not one call"),
        ("timestamp,FunctionName,Sum\n0,a,600\n", "is not one call"),
        ("time,function,invocation_count\n0,a,600\n", "is not one call"),
        ("time,function,async\n0,a,maybe\n", "neither yes nor no"),
        ("time,lambda\n0,a\n", "no column 'function'"),
    ],
)
def test_bad_calls_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_calls(write(text))


def test_functions_are_limited(write, monkeypatch):
    monkeypatch.setattr(rows, "MAX_FUNCTIONS", 1)
    with pytest.raises(InputError, match="limit of 1 functions"):
        read_calls(write(ENDS))


@pytest.mark.parametrize("reader", [read_jobs, read_calls, read_durations, read_functions])
@pytest.mark.parametrize(
    ("text", "its_reader", "what"),
    [
        (MINUTES, read_calls, "a log of calls"),
        (ENDS, read_calls, "a log of calls"),
        ("arrival,function,duration\n1,a,2\n", read_calls, "a log of calls"),
        (DURATIONS, read_durations, "Azure's table of how long"),
        (FUNCTIONS, read_functions, "a table of functions"),
        (MEMORY, None, "Azure's table of the memory"),
        (TOKENS, None, "a trace of requests to a language model"),
    ],
    ids=["2019", "2021", "table", "durations", "functions", "memory", "tokens"],
)
def test_a_file_in_the_wrong_place_is_named(write, reader, text, its_reader, what):
    if reader is its_reader:
        assert reader(write(text))
    else:
        with pytest.raises(InputError, match=f"this is {what}"):
            reader(write(text))


def test_calls_given_as_jobs_point_to_their_kind_of_scenario(write):
    with pytest.raises(InputError, match="kind: functions"):
        read_jobs(write(TABLE))
    assert len(read_jobs(write("submitted,function,duration,cores\n1,a,2,4\n"))) == 1


def test_describing_calls(write):
    assert describe(write(MINUTES)) == {
        "kind": "calls",
        "format": "azure-functions-2019",
        "functions": 2,
        "calls": 17,
        "length_s": 240,
        "from": None,
        "skipped": {"no calls": 1},
        "assumptions": ["input: rows that repeat a function are added to its calls: 1."],
    }


@pytest.mark.real_data
def test_azures_own_files(shared):
    folder = shared / "data/workloads"
    day = folder / "azure-functions-2019/500_inv.csv"
    expected = {
        row[0][:12]: sum(map(int, row[3:])) for row in list(csv.reader(day.read_text().splitlines()))[1:]
    }
    log = read_calls(day)
    assert dict(zip(log.names, np.bincount(log.function, log.count), strict=True)) == expected
    durations = read_durations(day.with_name("500_run.csv"))
    assert (durations.keys(), durations["1779fd3337dd"]) == (expected.keys(), 22.124)
    log = read_calls(folder / "azure-functions-2021/Azure2021_200.csv")
    assert (len(log.at_s), log.at_s[0]) == (199, pytest.approx(0.0014909))
