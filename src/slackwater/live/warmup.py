"""Compiles the kernels that a controller needs. In the loop, that would keep jobs waiting."""

from pathlib import Path
from tempfile import TemporaryDirectory

from slackwater.live.config import Config
from slackwater.policy import POLICIES
from slackwater.study.compare import compare
from slackwater.study.scenario import load

_SCENARIO = """
jobs: {file: jobs.csv}
sites: [{name: a, grid: grid.csv, hosts: {cores: 1, power: {idle: 1 W, peak: 2 W}}}]
"""
_JOBS = """submitted,duration,cores,requested
2024-01-03T00:00Z,1h,1,1h
2024-01-04T12:00Z,1h,1,
"""


def warm_up(config: Config) -> None:
    """By replaying two made-up jobs. A user's own policy is left out: it may not expect them."""
    hours = [
        f"2024-01-{1 + hour // 24:02}T{hour % 24:02}:00Z,{300 - 10 * (hour % 24)}" for hour in range(168)
    ]
    files = {
        "scenario.yaml": _SCENARIO,
        "grid.csv": "\n".join(["time,carbon_intensity_g_per_kwh", *hours]),
        "jobs.csv": _JOBS,
    }
    use = str(config.policy.use).lower()
    policies = [use if use in POLICIES and use != "only-site" else "run-now"]
    with TemporaryDirectory() as name:
        for file, text in files.items():
            Path(name, file).write_text(text)
        overrides = {"policies": policies, "jobs.pausable": config.jobs.pausable}
        compare(load(Path(name, "scenario.yaml"), overrides), ledger=Path(name, "ledger.sqlite"))
