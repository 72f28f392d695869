"""One round of the planner with many jobs waiting: python benchmarks/planner.py [JOBS [SITES]]."""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import slackwater
import workloads
from measure import yardstick_s
from slackwater.policy import built_in


def round_s(scenario, name, jobs):
    """The first call, and the longest of those after it, once all jobs have arrived and none has begun."""
    policy, taken_s = built_in(name)(), []

    class Timed:
        def decide(self, view):
            if len(view.held) == jobs and view.now_ms % 3_600_000 == 0:
                began_s = time.process_time()
                decided = sum(np.size(getattr(each, "jobs", ())) for each in policy.decide(view))
                assert taken_s or decided == jobs, f"{name} decided {decided} jobs"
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


def main(scratch, jobs=10_000, sites=10):
    write(scratch, jobs, sites)
    print(f"Y = {yardstick_s():.2f} s\n\n| Policy | First round, CPU s | Longest later one |\n|---|---|---|")
    for name in ("planner", "window-and-node"):
        round_s(scratch / "scenario.json", name, jobs)  # loads the kernels
        print("| {} | {:.3f} | {:.3f} |".format(name, *round_s(scratch / "scenario.json", name, jobs)))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder), *map(int, sys.argv[1:]))
