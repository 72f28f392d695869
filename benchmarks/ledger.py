"""What a ledger costs: python benchmarks/ledger.py [JOBS]."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import measure, simulate, yardstick_s

SIGNALS_AND_SAMPLES = "('signal', 'forecasts', 'usage')"


def main(scratch, jobs=1_000_000):
    print(f"Y = {yardstick_s():.2f} s")
    measure(Path(__file__).with_name("workloads.py"), scratch, jobs, 0.7)
    print("\n| Policies | Writing, CPU s | Bytes a job | `verify`, CPU s | Peak MiB | `explain`, CPU s |")
    print("|---" * 6 + "|")
    for policies in ("run-now", "run-now, lowest-window", "run-now, planner"):
        run = (scratch / "scenario.json", "--set", f"policies=[{policies}]", "--out", scratch / "out")
        written, plain = simulate(*run), simulate(*run, "--no-ledger")
        ledger = scratch / "out/ledger.sqlite"
        with closing(sqlite3.connect(ledger)) as db:
            query = f"SELECT total(length(block)) FROM records WHERE kind IN {SIGNALS_AND_SAMPLES}"
            size = ledger.stat().st_size - db.execute(query).fetchone()[0]
        verified = measure("-m", "slackwater", "ledger", "verify", ledger)
        explained = measure("-m", "slackwater", "ledger", "explain", ledger, jobs // 2, repeats=3)
        print(
            f"| {policies} | {written.cpu_s - plain.cpu_s:.1f} | {size / jobs:.0f} | {verified.cpu_s:.1f} "
            f"| {verified.peak_mib:.0f} | {explained.cpu_s:.2f} |"
        )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder), *map(int, sys.argv[1:]))
