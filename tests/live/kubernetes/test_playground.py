"""The stand-in for the kubelet satisfies the real Job controller."""

import pytest

from playground.kubelet import FAILS, RUNS
from playground.processes import eventually
from slackwater.live.kubernetes.api import JOBS, NODES, PODS, path_of

NAME = "playground"


@pytest.fixture(scope="module")
def plane(kubernetes):
    kubernetes.add_namespace(NAME)
    kubernetes.add_node(NAME)
    yield kubernetes
    kubernetes.delete(f"{NODES}/{NAME}")


def submit(plane, name, annotations):
    spec = {
        "containers": [{"name": "main", "image": "none"}],
        "restartPolicy": "Never",
        "nodeSelector": {"kubernetes.io/hostname": NAME},
    }
    template = {"metadata": {"annotations": annotations}, "spec": spec}
    job = {"metadata": {"name": name}, "spec": {"backoffLimit": 0, "template": template}}
    plane.api.create(path_of(JOBS, NAME), job)


def status(plane, job):
    return plane.api.get(path_of(JOBS, NAME, job))["status"]


def test_jobs_run_once_and_succeed_or_fail(plane):
    submit(plane, "good", {RUNS: "0.2"})
    submit(plane, "bad", {RUNS: "0.2", FAILS: "true"})
    eventually(lambda: status(plane, "good").get("succeeded") and status(plane, "bad").get("failed"))
    starts = [(start.job, start.node) for start in plane.kubelet.starts if start.job in ("good", "bad")]
    assert sorted(starts) == [("bad", NAME), ("good", NAME)]


def test_the_pods_of_a_suspended_job_go(plane):
    submit(plane, "endless", {})
    eventually(lambda: status(plane, "endless").get("ready"))
    plane.api.patch(path_of(JOBS, NAME, "endless"), {"spec": {"suspend": True}})
    eventually(lambda: not plane.api.get(path_of(PODS, NAME), labelSelector="job-name=endless")["items"])
    assert "failed" not in status(plane, "endless")
