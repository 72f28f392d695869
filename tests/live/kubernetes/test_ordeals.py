"""Whatever fails, each job runs once, within its slack and the watchdog's period, and the ledger verifies."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from ledger.keeping import verified
from live.kubernetes.harbour import job, pod
from playground.processes import eventually, free_port
from slackwater.ledger.reader import open_ledger
from slackwater.ledger.tables import OUTCOMES, RELEASES, REQUESTS
from slackwater.live.kubernetes import marks
from slackwater.live.kubernetes.api import ApiError
from slackwater.live.kubernetes.objects import address, is_marked
from slackwater.model.units import format_instant

SLACK_S = 20
TO_START_S = 3  # from a release, on a busy machine

pytestmark = pytest.mark.usefixtures("no_servers_left")


def release_all(server, *options):
    command = sys.executable, "-m", "slackwater", "release-all", server.config, *options
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def submit(port, tag="", slack_s=SLACK_S):
    """Return when each must have been released, by name."""
    made = [
        port.create(kind(f"{kind.__name__}{n}{tag}", f"{slack_s}s")) for kind in (pod, job) for n in (1, 2)
    ]
    return {item["metadata"]["name"]: time.time() + slack_s for item in made}


def await_plans(port, server, due_s):
    ids = {f"{port.namespace}/{name}" for name in due_s}
    eventually(lambda: ids <= {each["id"] for each in server.status["held"] if each["reason"]})


def ran_once(port, due_s, grace_s=0):
    for name, latest_s in due_s.items():
        assert port.await_start(name, 90).at_s < latest_s + grace_s + TO_START_S
    time.sleep(1)
    assert sorted(start.job or start.pod for start in port.starts()) == sorted(due_s)


def released_and_ran_once(port, due_s, grace_s=0):
    """After the API server was away, the scheduler and the Job controller back off for up to a minute."""
    for name, latest_s in sorted(due_s.items(), key=lambda each: each[1]):
        item = (job if name.startswith("job") else pod)(name)
        item["metadata"]["namespace"] = port.namespace
        eventually(lambda item=item: not is_marked(port.fresh(item)), 90)
        assert time.time() < latest_s + grace_s + TO_START_S
    ran_once(port, due_s, grace_s + 60)


def recorded_once(port, server, due_s):
    """Return the causes of their releases."""
    time.sleep(2)
    server.await_idle()
    server.stop()
    (run,) = verified(server.ledger).runs
    with open_ledger(server.ledger) as ledger:
        requests, outcomes = ledger.rows(REQUESTS).to_pydict(), ledger.rows(OUTCOMES, "live").to_pydict()
        ids = dict(zip(requests["job"], requests["id"], strict=True))
        ended = sorted(zip(map(ids.get, outcomes["job"]), outcomes["state"], strict=True))
        assert ended == sorted((f"{port.namespace}/{name}", "completed") for name in due_s)
        assert run.carbon_kg > 0
        return set(ledger.rows(RELEASES, "live")["cause"].to_pylist())


@pytest.fixture
def server(port, tmp_path):
    started = port.serve(tmp_path)
    port.await_holding()
    return started


def test_the_controller_is_killed_and_comes_back(port, server, tmp_path):
    await_plans(port, server, due_s := submit(port, slack_s=30))
    server.kill()
    due_s |= submit(port, "-meanwhile", slack_s=30)
    again = port.serve(tmp_path).await_leading()
    assert port.starts("pod1") == []
    ran_once(port, due_s)
    assert recorded_once(port, again, due_s) == {"policy"}


def test_the_controller_is_killed_for_good(port, server, tmp_path):
    patient = port.create(job("patient"))
    await_plans(port, server, due_s := submit(port, slack_s=8))
    server.kill()
    assert port.stays_held("pod1", 9)  # a gate has no expiry
    assert release_all(server, "--overdue") == "Released 4 jobs.\n"
    ran_once(port, due_s, grace_s=time.time() - min(due_s.values()))
    assert "watchdog" in port.plane.kubectl("describe", "pod/pod1", "-n", port.namespace)
    assert port.fresh(patient)["spec"]["suspend"]
    verified(server.ledger)

    assert release_all(server) == "Released 1 job.\n"
    port.await_start("patient")
    recorded_once(port, port.serve(tmp_path).await_leading(), [*due_s, "patient"])


def test_two_controllers_at_once_and_the_leader_freezes(port, server, tmp_path):
    other = port.serve(tmp_path, kubernetes={"webhook": {"listen": free_port()}}).await_ready()
    time.sleep(8)  # longer than the Lease, which the API server would let it take
    await_plans(port, server, due_s := submit(port, slack_s=25))
    assert not other.status["leading"]
    while (
        True
    ):  # a leader that is stopped in the middle of a write would lock the ledger, which is another test
        server.process.send_signal(signal.SIGSTOP)
        if is_unlocked(server.ledger):
            break
        server.process.send_signal(signal.SIGCONT)
    other.await_leading()
    server.process.send_signal(signal.SIGCONT)
    eventually(lambda: not server.status["leading"])
    ran_once(port, due_s)
    assert not server.status["leading"]
    server.stop()
    assert recorded_once(port, other, due_s) == {"policy"}


def is_unlocked(ledger):
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(ledger, 0.2)) as db:
        return bool(db.execute("BEGIN IMMEDIATE"))


def test_the_api_server_is_restarted(port, server):
    await_plans(port, server, due_s := submit(port, slack_s=10) | submit(port, "-later", slack_s=45))
    port.plane.restart_api_server(down_s=8)
    back_s = time.time() + 20
    released_and_ran_once(port, {name: max(latest_s, back_s) for name, latest_s in due_s.items()})
    recorded_once(port, server, due_s)


def test_the_watch_expires(port, tmp_path):
    server = port.serve(tmp_path, kubernetes={"lease": "120s"})
    port.await_holding()
    doomed = port.create(pod("doomed"))
    await_plans(port, server, ["doomed"])
    server.process.send_signal(signal.SIGSTOP)
    port.plane.restart_api_server()
    port.plane.delete(address(doomed))
    due_s = submit(port, slack_s=25)  # its webhook is a process of its own
    port.plane.restart_api_server()  # and now no longer has what happened since the controller last looked
    server.process.send_signal(signal.SIGCONT)
    eventually(lambda: any("expired" in line["message"] and "pods" in line["of"] for line in server.logged()))
    released_and_ran_once(port, due_s, grace_s=20)
    eventually(lambda: not server.status["held"])
    server.stop()
    verified(server.ledger)


def webhook_process(server):
    children = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text().split()
    (pid,) = (pid for pid in children if "spawn_main" in Path(f"/proc/{pid}/cmdline").read_text())
    return int(pid)


def test_the_webhook_hangs_and_dies(port, server):
    await_plans(port, server, due_s := submit(port))
    os.kill(pid := webhook_process(server), signal.SIGSTOP)
    began_s = time.time()
    assert not is_marked(port.create(pod("unheld")))
    assert time.time() - began_s < 4
    with pytest.raises(ApiError, match=r"pin\.slackwater"):
        port.create(pod("pinned", notes={marks.LOCATIONS: "a"}))
    os.kill(pid, signal.SIGKILL)
    port.await_holding()
    ran_once(port, due_s := due_s | {"unheld": began_s + 2})
    recorded_once(port, server, due_s)


class Provider(BaseHTTPRequestHandler):
    """A Carbon Aware SDK whose values last five seconds."""

    def do_GET(self):
        now_s, fault = int(time.time()) // 5 * 5, self.server.fault
        row = {"location": "z", "duration": "00:00:05", "rating": -7e9 if fault == "nonsense" else 300}
        rows = [row | {"time": format_instant(1000 * (now_s - ago_s))} for ago_s in range(0, 300, 5)]
        if fault != "down":
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps([] if "forecasts" in self.path else rows).encode())

    def log_message(self, *_):
        pass


@contextmanager
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as made:
        made.fault = None
        threading.Thread(target=made.serve_forever, args=[0.01], daemon=True).start()
        yield made
        made.shutdown()


@pytest.mark.parametrize("fault", ["down", "nonsense"])
def test_the_provider_fails(port, tmp_path, fault):
    (tmp_path / "silent.py").write_text("class Silent:\n    def decide(self, view): pass")
    sites = [{"name": "a", "grid": "carbon-aware-sdk:z"}]
    with provider() as api:
        env = os.environ | {
            "SLACKWATER_CARBON_AWARE_SDK_URL": f"http://127.0.0.1:{api.server_port}",
            "SLACKWATER_CARBON_AWARE_SDK_SIGNAL": "average",
            "SLACKWATER_STORE": str(tmp_path / "grid.sqlite"),
            "no_proxy": "127.0.0.1",
        }
        server = port.serve(
            tmp_path, env=env, sites=sites, policy="silent.py:Silent", refresh="1s", stale_after="5s"
        )
        port.await_holding()
        names = submit(port, slack_s=3600)
        assert port.stays_held("pod1")
        api.fault = fault
        ran_once(port, dict.fromkeys(names, time.time() + 12))
        assert "The data of a ends at" in server.status["troubles"]["grid"]
        eventually(
            lambda: "no saving claimed" in port.plane.kubectl("describe", "job/job1", "-n", port.namespace)
        )
        api.fault = None
        port.await_holding()
        assert recorded_once(port, server, names) == {"fail-open"}


def test_release_all_undoes_ours_and_nothing_else(port, server):
    gates = [{"name": "example.org/theirs"}]
    made = [
        port.create(each) for each in (pod("gated", schedulingGates=gates), pod("relabelled"), job("job"))
    ]
    theirs = port.create(job("theirs", spec={"suspend": True}))
    await_plans(port, server, ["gated", "relabelled", "job"])
    server.stop()
    port.api.patch(address(made[1]), {"metadata": {"labels": None}})
    version = port.fresh(theirs)["metadata"]["resourceVersion"]

    assert release_all(server) == "Released 3 jobs.\n"
    ran_once(port, dict.fromkeys(["relabelled", "job"], time.time()))
    assert port.fresh(made[0])["spec"]["schedulingGates"] == gates
    assert port.fresh(theirs)["metadata"]["resourceVersion"] == version
    for item in map(port.fresh, made):
        assert not {*item["metadata"].get("labels", {}), *item["metadata"].get("annotations", {})} & {
            marks.HELD,
            *marks.OF_A_HOLD,
        }
