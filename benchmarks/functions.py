"""The serverless platform beside SimFaaS, and a day of Azure's calls.

pip install simfaas==0.2.2; python benchmarks/functions.py [FOLDER with 500_inv.csv and 500_run.csv]
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import measure, simulate, yardstick_s
from slackwater.grid import public

CALLS, PEERS_CALLS = 20_000_000, 1_000_000
# Calls a second, warm and cold seconds, keep-alive, and the most instances.
CASES = {
    "steady": (0.9, 1.991, 2.244, 600, 1000),
    "sparse": (2, 0.005, 0.02, 0.6, 1000),
    "capped": (20, 0.5, 1, 10, 14),
}
PEER = """
import sys, time
from simfaas.ServerlessSimulator import ServerlessSimulator
rate, warm_s, cold_s, keep_alive_s, most, for_s = map(float, sys.argv[1:])
peer = ServerlessSimulator(arrival_rate=rate, warm_service_rate=1 / warm_s, cold_service_rate=1 / cold_s,
                           expiration_threshold=keep_alive_s, maximum_concurrency=most, max_time=for_s)
began_s = time.process_time()
peer.generate_trace()
print(peer.total_req_count / (time.process_time() - began_s), peer.get_cold_start_prob())
"""


def ours(keys, folder, **options):
    (folder / "case.json").write_text(json.dumps({"kind": "functions", **keys}))
    return simulate(folder / "case.json", **options)


def its_model(rate, warm_s, cold_s, keep_alive_s, most, calls):
    return {
        "functions": [{"name": "f", "memory": "128 MiB", "used": "1 MiB", "cpu": "0s", "wait": f"{warm_s}s"}],
        "calls": {"rate": f"{rate}/s", "for": f"{calls / rate}s"},
        "vm": {"start_up": "0s"},
        "cold_start": f"{cold_s - warm_s}s",
        "keep_alive": f"{keep_alive_s}s",
        "max_sandboxes": most,
        "routing": "newest",
        "times": "exponential",
        "policies": ["first-fit"],
    }


def main(folder, data=None):
    print(f"Y = {yardstick_s():.2f} s")
    ours(its_model(*CASES["steady"], 100), folder)  # to compile
    print(
        "\n| Case | Cold starts: SimFaaS, ours | Its requests a CPU s | Ours | Times as fast |\n"
        + "|---" * 5
        + "|"
    )
    for name, case in CASES.items():
        theirs_per_s, cold = map(float, measure("-c", PEER, *case, PEERS_CALLS / case[0]).output.split())
        cost = ours(its_model(*case, CALLS), folder, repeats=2)
        (result,) = cost.results
        per_s, colds = result["requests"] / cost.cpu_s, f"{100 * cold:.3g}%, {result['cold_start_pct']:.3g}%"
        print(f"| {name} | {colds} | {theirs_per_s:,.0f} | {per_s:,.0f} | {per_s / theirs_per_s:.0f} |")

    downloads = {"file": public.named("azure-calls"), "durations": public.named("azure-durations")}
    calls = {
        key: str(Path(data, Path(each.place).name).absolute() if data else each.fetch())
        for key, each in downloads.items()
    }
    cost = ours({"calls": calls, "policies": ["owl"]}, folder)
    print(f"\nOwl, {cost.results[0]['requests']:,} calls: {cost.cpu_s:.1f} s, {cost.peak_mib:.0f} MiB")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
