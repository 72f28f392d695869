"""What the hindsight bound adds to a run: python benchmarks/bound.py [SCENARIO]..."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import measure, simulate


def main(scratch):
    measure(Path(__file__).with_name("workloads.py"), scratch, 1_000_000, 0.7)
    print(
        "| Case | CPU s without | With | Peak MiB without | With | run-now, kg | Floor, kg |\n"
        + "|---" * 7
        + "|"
    )
    for scenario in [*map(Path, sys.argv[1:]), scratch / "scenario.json"]:
        plain, bounded = (
            simulate(scenario, "--set", "policies=[run-now]", "--set", f"bound={bound}", repeats=2)
            for bound in (False, True)
        )
        floor_kg = json.loads(bounded.output)["bound"]["work_carbon_kg"]
        print(
            f"| {scenario.name} | {plain.cpu_s:.1f} | {bounded.cpu_s:.1f} | {plain.peak_mib:.0f} "
            f"| {bounded.peak_mib:.0f} | {plain.results[0]['work_carbon_kg']:,.1f} | {floor_kg:,.1f} |"
        )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
