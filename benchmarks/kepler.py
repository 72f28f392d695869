"""An hour's energy of 5,000 pods from a real Prometheus. Needs `make test-live` first."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from playground.prometheus import prometheus, write
from slackwater.live.cluster import PodInterval
from slackwater.live.keys import KeplerKeys
from slackwater.live.kubernetes.kepler import TIME_LIMIT_S, Kepler
from slackwater.model.units import HOUR_MS, MINUTE_MS

PODS, SCRAPE_MS, START_MS = 5000, 15_000, 1_714_564_800_000
WATTS = {"package": 100, "core": 80, "dram": 20}


def fill(url):
    for from_ms in range(-5 * MINUTE_MS, HOUR_MS, 5 * MINUTE_MS):
        for zone, watts in WATTS.items():
            times_ms = range(from_ms, from_ms + 5 * MINUTE_MS, SCRAPE_MS)
            samples = [(START_MS + ms, watts * (HOUR_MS + ms) / 1000 + 0.123456) for ms in times_ms]
            labels = {"__name__": "kepler_pod_cpu_joules_total", "pod_namespace": "ml", "zone": zone}
            write(url, [(labels | {"pod_name": f"job-{n}", "pod_id": str(n)}, samples) for n in range(PODS)])


if __name__ == "__main__":
    with TemporaryDirectory() as folder, prometheus(Path(folder)) as url:
        fill(url)
        pods = [PodInterval("ml", f"job-{n}", START_MS, START_MS + HOUR_MS - MINUTE_MS) for n in range(PODS)]
        for _ in range(3):
            began_s, cpu_s = time.perf_counter(), time.process_time()
            found = [kwh for kwh in Kepler(KeplerKeys(prometheus=url)).measured_kwh(pods) if kwh]
            print(
                f"{len(found)} pods, {sum(found):.1f} kWh of {PODS * 0.120 * 59 / 60:.1f}, "
                f"in {time.perf_counter() - began_s:.1f} s of {TIME_LIMIT_S:g} "
                f"({time.process_time() - cpu_s:.1f} s of our CPU)"
            )
