"""OpenDC's timed experiments, beside its recorded cost: python benchmarks/opendc.py CASES [NAME...].

CASES has a folder `bench-*` for each, with `experiment.json`, and `expected.json` for OpenDC's `cost` and
`yardstick_s`. Its CPU time is scaled by the yardstick measured here.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import simulate, yardstick_s


def cost_of(case):
    with TemporaryDirectory() as out:  # a fresh one, or finished runs would be reused
        cost = simulate(case / "experiment.json", "--out", out)
        return cost, sum(table.stat().st_size for table in Path(out).rglob("*.parquet")) / 2**20


def main(cases):
    print("| Case | Y s | CPU s | OpenDC's | Times less | Peak MiB | OpenDC's | Tables MiB |")
    print("|---" * 8 + "|")
    for case in cases:
        record = json.loads((case / "expected.json").read_text())
        cost, tables_mib = min((cost_of(case) for _ in range(3)), key=lambda each: each[0].cpu_s)
        y_s = yardstick_s()
        theirs_s = record["cost"]["cpu_s"] * y_s / record["yardstick_s"]
        print(
            f"| {case.name} | {y_s:.2f} | {cost.cpu_s:.1f} | {theirs_s:.1f} | {theirs_s / cost.cpu_s:.1f} "
            f"| {cost.peak_mib:.0f} | {record['cost']['peak_rss_mib']} | {tables_mib:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    folder, names = Path(sys.argv[1]).absolute(), sys.argv[2:]
    main([folder / name for name in names] or sorted(folder.glob("bench-*")))
