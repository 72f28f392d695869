"""One round of the planner with many jobs waiting: python benchmarks/planner.py."""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import slackwater
import workloads
from measure import yardstick_s
from slackwater.policy.planner import Planner


def round_s(scenario, jobs):
    """The first call, and the longest of those after it, once all jobs have arrived and none has begun."""
    policy, taken_s = Planner(), []

    class Timed:
        round_ms = policy.round_ms  # or the replay calls it for each arrival, which takes minutes

        def decide(self, view):
            if view.now_ms % self.round_ms == 0 and len(view.held) == jobs:
                began_s = time.process_time()
                decided = sum(np.size(getattr(each, "jobs", ())) for each in policy.decide(view))
                assert taken_s or decided == jobs, f"it decided {decided} jobs"
                taken_s.append(time.process_time() - began_s)
            return ()

    slackwater.compare(slackwater.load(scenario, {"policies": [Timed], "jobs.slack": "24h"}))
    return taken_s[0], max(taken_s[1:])


def write(folder, jobs, sites):
    """The hosts and the daily cycle of workloads.py, cut into sites in different time zones."""
    workloads.write(folder, jobs, load=50)
    scenario = json.loads((folder / "scenario.json").read_text())
    (one,) = scenario["sites"]
    header, *rows = (folder / "grid.csv").read_text().splitlines()
    times, values = zip(*(row.split(",") for row in rows), strict=True)
    scenario["sites"] = []
    for site in range(sites):
        shifted = map(",".join, zip(times, np.roll(values, 24 * site // sites), strict=True))
        (folder / f"{site}.csv").write_text("\n".join([header, *shifted]))
        hosts = one["hosts"][0] | {"count": workloads.HOSTS // sites}
        scenario["sites"].append({"name": f"site-{site}", "grid": f"{site}.csv", "hosts": [hosts]})
    (folder / "scenario.json").write_text(json.dumps(scenario))


def main(scratch):
    print(f"Y = {yardstick_s():.2f} s\n\n| Waiting jobs | Sites | First round, CPU s | Longest later one |")
    print("|---" * 4 + "|")
    for jobs, sites in ((10_000, 1), (10_000, 10), (50_000, 10)):
        write(scratch, jobs, sites)
        first_s, later_s = min(round_s(scratch / "scenario.json", jobs) for _ in range(2))
        print(f"| {jobs:,} | {sites} | {first_s:.2f} | {later_s:.2f} |")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
