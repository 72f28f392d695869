"""Input past a limit is refused, and input at it runs, under a cap on memory and processor time."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

WORKED = Path(__file__).parents[2] / "examples/worked/scenario.yaml"
ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
GPUS = "sites.0.hosts=[{count: 190000, cores: 4, power: &p {idle: 1 W, peak: 2 W}, gpus: 8, gpu_power: *p}]"


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (120, 120))  # room for compiling

    command = [sys.executable, "-m", "slackwater", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, preexec_fn=cap, env=os.environ | {"TERM": "dumb"}
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", WORKED, "--set", "sites.0.hosts.0.count=200000"], "200,000 hosts"),
        (["simulate", WORKED, "--set", GPUS], "most GPUs"),
        (["simulate", WORKED, "--set", f"transfer={ALIASES}"], "aliases"),
        (["simulate", WORKED, "--set", "transfer=" + "[" * 50_000], "levels"),
        (["sweep", WORKED, "--vary", "seed=1..9999", "--vary", "jobs.retries=0..999"], "10,000 runs"),
    ],
    ids=["hosts", "gpus", "aliases", "nesting", "sweep"],
)
def test_past_a_limit(arguments, message):
    done = capped(*arguments)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_at_the_limit_of_hosts():
    done = capped("simulate", WORKED, "--set", "sites.0.hosts.0.count=199999")
    assert done.returncode == 0, done.stderr
