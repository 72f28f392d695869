"""`slackwater sbatch`, before a stand-in that reports what it was given, and before the real one."""

import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from slackwater.live.slurm.sbatch.arguments import settings, take
from slackwater.live.slurm.sbatch.timing import Preferences, choose
from slackwater.live.slurm.times import instant_s, limit_ms
from slackwater.model.units import format_instant

HOUR_S = 3600
SCRIPT = "#!/bin/sh\n#SBATCH -t 60 # minutes\n\n#SBATCH --output=/dev/null\ntrue\n#SBATCH --hold\n"
STAND_IN = f"""#!{sys.executable}
import json, os, sys
variables = open("/proc/self/environ").read().split("\\0")
print(json.dumps({{"words": sys.argv[1:], "stdin": sys.stdin.buffer.read().hex(), "variables": variables}}))
sys.exit(7)
"""


@pytest.fixture
def hour_s():
    """The start of this hour."""
    return int(time.time()) // HOUR_S * HOUR_S


@pytest.fixture
def grid(tmp_path, hour_s):
    """Each day is the same: dirty, but for hour 5 from now, and less so hour 2."""
    rows = [
        f"{format_instant((hour_s + hour * HOUR_S) * 1000)},{ {5: 100, 2: 300}.get(hour % 24, 500) }\n"
        for hour in range(-72, 1)
    ]
    (tmp_path / "grid.csv").write_text("time,carbon_intensity\n" + "".join(rows))
    return tmp_path / "grid.csv"


@pytest.fixture
def sbatch(grid, tmp_path):
    def sbatch(*words, stdin=b"", **variables):
        command = [sys.executable, "-m", "slackwater", "sbatch", "--model", "yesterday", *words]
        environment = os.environ | {"SLACKWATER_GRID": str(grid)} | variables
        return subprocess.run(command, input=stdin, env=environment, cwd=tmp_path, capture_output=True)

    (tmp_path / "job.sh").write_text(SCRIPT)
    return sbatch


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    (tmp_path / "sbatch").write_text(STAND_IN)
    (tmp_path / "sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))


def test_all_else_reaches_sbatch_untouched_and_its_answer_comes_back(sbatch, stand_in, hour_s, monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    before, after = ["-J", "--slack", "-vN2", "--comment=a b"], ["--", "job.sh", "--slack", "x", "--help"]
    done = sbatch(*before, "--slack=12h", *after, stdin=b"\xff")
    got = json.loads(done.stdout)
    assert got["words"] == [*before, f"--begin=uts{hour_s + 5 * HOUR_S}", *after]
    assert (done.returncode, got["stdin"]) == (7, "ff")
    assert not [variable for variable in got["variables"] if variable.startswith("OPENBLAS_NUM_THREADS")]
    assert b"80% less carbon" in done.stderr


@pytest.mark.parametrize("grid_name", ["missing.csv", "job.sh", ""])
def test_with_no_usable_grid_the_job_is_submitted_at_once(sbatch, stand_in, grid_name):
    script = SCRIPT.encode() + b"\xff"
    done = sbatch("--parsable", stdin=script, SLACKWATER_GRID=grid_name)
    got = json.loads(done.stdout)
    assert (got["words"], got["stdin"]) == (["--parsable"], script.hex())
    assert b"Not delayed." in done.stderr


def test_a_dry_run_and_a_mistyped_slack_submit_nothing(sbatch, stand_in):
    dry, mistyped = sbatch("--dry-run", "job.sh"), sbatch("--slack", "6", "job.sh")
    assert (dry.returncode, dry.stdout, mistyped.returncode, mistyped.stdout) == (0, b"", 2, b"")
    assert b"Would run: sbatch --begin=" in dry.stderr


def test_the_real_sbatch_takes_the_begin_time_in_any_zone(slurm, sbatch, hour_s):
    done = sbatch("--parsable", "--begin=now+60", stdin=SCRIPT.encode(), TZ="Asia/Kathmandu")
    assert slurm.field(int(done.stdout), "EligibleTime") == str(hour_s + 5 * HOUR_S)
    refused = sbatch("--partition=none", "job.sh")
    assert (refused.returncode, refused.stdout) == (1, b"")


@pytest.mark.parametrize(
    ("given", "slack_h", "begin_h"),
    [
        ({}, 12, 5),
        ({}, 3, 2),
        ({"begin": "now+3hours"}, 3, 5),
        ({"begin": "now+7hours"}, 12, None),
        ({"deadline": "now+4hours"}, 12, 2),
        ({"deadline": "now+65minutes"}, 12, None),
        ({"deadline": "now+2days", "time": "unlimited"}, 12, None),
        ({"hold": ""}, 12, None),
        ({"reservation": "r"}, 12, None),
        ({":": ""}, 12, None),
    ],
)
def test_the_begin_time_keeps_to_the_jobs_own_limits(grid, hour_s, given, slack_h, begin_h):
    wanted = Preferences(grid, slack_h * HOUR_S * 1000, None, "yesterday")
    assert choose({"time": "60"} | given, wanted, print).begin_s == (begin_h and hour_s + begin_h * HOUR_S)


@pytest.mark.parametrize(("age_h", "pulls"), [(0, 1), (3, 2)])
def test_a_providers_series_is_pulled_when_it_is_stale(grid, hour_s, tmp_path, monkeypatch, age_h, pulls):
    rows = [line.split(",") for line in grid.read_text().splitlines()[1 : 74 - age_h]]
    history = [{"location": "x", "time": at, "rating": int(g), "duration": "01:00:00"} for at, g in rows]
    paths = []

    class Provider(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(history if "bylocation" in self.path else []).encode())

    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("SLACKWATER_CARBON_AWARE_SDK_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("SLACKWATER_CARBON_AWARE_SDK_SIGNAL", "average")
        monkeypatch.setenv("SLACKWATER_STORE", str(tmp_path / "store.sqlite"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        wanted = Preferences(Path("carbon-aware-sdk:x"), 12 * HOUR_S * 1000, None, "yesterday")
        try:
            begins_s = [choose({"time": "60"}, wanted, print).begin_s for _ in range(2)]
        finally:
            server.shutdown()
    assert begins_s == [hour_s + 5 * HOUR_S] * 2
    assert sum("forecasts" in path for path in paths) == pulls


@pytest.mark.parametrize(
    ("words", "variables", "script", "expected"),
    [
        ([], {}, SCRIPT, {"time": "60", "output": "/dev/null"}),
        ([], {"SBATCH_TIMELIMIT": "5"}, "#SBATCH -t9", {"time": "5"}),
        (["-Ht7", "job.sh", "-t8"], {"SBATCH_TIMELIMIT": "5"}, "", {"hold": "", "time": "7"}),
        (
            ["--dead", "noon", "--time-min=1", "--nice"],
            {},
            "",
            {"deadline": "noon", "time-min": "1", "nice": ""},
        ),
        (["--wrap", "-H"], {}, "", {"wrap": "-H"}),
        ([], {}, "#SBATCH -J '-H x'\n#SBATCH hetjob\n##SBATCH -H", {"J": "-H x", ":": ""}),
    ],
)
def test_settings(words, variables, script, expected):
    assert settings(words, variables, script) == expected


def test_our_options_end_at_the_script():
    words = ["--dry-run", "--gres", "gpu", "--grid", "x", "job.sh", "--grid=y"]
    ours, theirs = take(words, {"--grid", "--dry-run"})
    assert (ours, theirs) == (["--dry-run", "--grid", "x"], ["--gres", "gpu", "job.sh", "--grid=y"])


LIMITS = {"90": 90, "1:30": 2, "1:30:00": 90, "2-3": 3060, "2-3:4": 3064, "2-03:04:05": 3065}
INSTANTS = [
    *("now+90", "now+2hours", "now+1week", "tomorrow", "noon", "midnight", "teatime", "23:59", "4:30pm"),
    *("2040-07-01", "2040-01-02T03:04:05", "07/01/40", "070140", "07/01/40-16:00", "tomorrowT12:30AM"),
]


@pytest.mark.parametrize(("written", "minutes"), LIMITS.items())
def test_time_limits(written, minutes):
    assert limit_ms(written) == minutes * 60_000


@pytest.mark.parametrize("written", ["", "07/01", "now+1fortnight", "25:00", "2040-13-01"])
def test_a_time_that_we_might_misread_is_refused(written):
    with pytest.raises(ValueError):  # noqa: PT011
        instant_s(written, int(datetime(2030, 1, 1, tzinfo=UTC).timestamp()))


@pytest.fixture
def in_kathmandu():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Asia/Kathmandu")
        time.tzset()
        yield "TZ=Asia/Kathmandu"
    time.tzset()


def test_times_are_read_as_the_real_sbatch_reads_them(slurm, in_kathmandu):
    for written in INSTANTS:
        job = slurm.run(
            "env", in_kathmandu, "sbatch", "--parsable", "-H", f"-b{written}", "--wrap=true"
        ).strip()
        submitted_s, begin_s = (int(slurm.field(job, name)) for name in ("SubmitTime", "EligibleTime"))
        assert instant_s(written, submitted_s) == pytest.approx(begin_s, abs=2), written
    for written in LIMITS:
        assert limit_ms(slurm.field(slurm.submit("-H", f"-t{written}"), "TimeLimit")) == limit_ms(written)
