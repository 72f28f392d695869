"""The manual's metrics and alerts, against what is served and a real Prometheus that scrapes it."""

import re
from dataclasses import replace

import httpx
import pytest

from live.statuses import NOON_MS, STANDBY, held, leader
from playground.processes import ROOT, eventually
from playground.prometheus import installed, prometheus
from slackwater.live.keys import Address
from slackwater.live.monitoring.metrics import registry_of
from slackwater.live.monitoring.server import monitoring
from slackwater.live.status import Trouble

MANUAL = (ROOT / "docs/monitoring.md").read_text()


def test_the_manual_lists_every_metric():
    section = MANUAL.split("## Metrics")[1].split("##")[0]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\|(.*?)\|", section)))
    served = {sample.name for family in registry_of(leader).collect() for sample in family.samples}
    assert {f"slackwater_{name}" for name in listed} == {name for name in served if "process_" not in name}


@pytest.mark.live
def test_each_alert_follows_its_cause(tmp_path):
    if not installed():
        pytest.skip("Prometheus is not in the playground: run `make test-live`")
    (tmp_path / "alerts.yaml").write_text(re.search(r"(?s)# alerts.yaml(.*?)```", MANUAL)[0].strip("`"))
    statuses = [STANDBY]
    with monitoring(Address("127.0.0.1", 0), lambda: statuses[-1], bool, bool, page=False) as address:
        config = {
            "global": {"scrape_interval": "200ms", "evaluation_interval": "200ms"},
            "rule_files": ["alerts.yaml"],
            "scrape_configs": [
                {"job_name": "ours", "static_configs": [{"targets": [f"127.0.0.1:{address.port}"]}]}
            ],
        }
        with prometheus(tmp_path, **config) as url:

            def alerts():
                raised = httpx.get(f"{url}/api/v1/alerts").json()["data"]["alerts"]
                return {alert["labels"]["alertname"].removeprefix("Slackwater") for alert in raised}

            late = replace(held("late", 0), latest_ms=NOON_MS - 90_000)
            for status, expected in [
                (leader(troubles={Trouble.GRID: "Stale."}), {"IsInTrouble"}),
                (leader(), set()),
                (leader(held=[late]), {"HoldsAJobPastItsSlack"}),
                (STANDBY, {"HasNoLeader"}),
            ]:
                statuses.append(status)
                assert eventually(lambda expected=expected: alerts() == expected)
