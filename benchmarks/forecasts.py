"""The tables of docs/forecasts.md: python benchmarks/forecasts.py FOLDER [MODEL]...

FOLDER holds a file for each zone, named like DE_2021-2024.parquet.
"""

import os
import sys
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from slackwater.forecast import FORECASTERS, Outlooks, forecaster_named
from slackwater.forecast.carbon.backtest import backtest
from slackwater.formats import read_grid
from slackwater.model.units import DAY_MS, HOUR_MS, parse_instant_ms

ZONES = ["AU-NSW", "DE", "GB", "IT-NO", "JP", "KR", "US-TEX-ERCO", "US-MIDA-PJM"]
FROM_MS = parse_instant_ms("2023-01-02")
ORIGINS_MS = [FROM_MS + 175 * HOUR_MS * origin for origin in range(50)]
FIGURES = ["mape_pct", "mae", "lme_pct", "coverage_pct", "captured_pct"]


def main(folder, models):
    truths = [read_grid(folder / f"{zone}_2021-2024.parquet").g_per_kwh for zone in ZONES]
    print("| Model | Delay h |", " | ".join(FIGURES), "|")
    for model in models:
        for delay_h in (0, 2):
            scores = [backtest(t, forecaster_named(model), ORIGINS_MS, 24, delay_h * HOUR_MS) for t in truths]
            cells = [f"{np.mean([getattr(each, name) for each in scores]):.2f}" for name in FIGURES]
            print(f"| `{model}` | {delay_h} |", " | ".join(cells), "|", flush=True)
        outlooks, began_s = Outlooks(truths[1], forecaster_named(model)), time.process_time()
        for now_ms in range(FROM_MS, FROM_MS + 30 * DAY_MS, HOUR_MS):
            outlooks.at(now_ms).forecast(now_ms + DAY_MS)
        print(f"{model}: {time.process_time() - began_s:.1f} CPU s for 30 days of a replay", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(FORECASTERS))
