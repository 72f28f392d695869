"""A stand-in for every node's kubelet. It runs nothing, and reports on pods as a kubelet would."""

import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from queue import Empty, SimpleQueue
from typing import NamedTuple

from playground.kubernetes import api_of
from slackwater.live.kubernetes.api import CONFLICT, INVALID, NOT_FOUND, PODS, ApiError, path_of

RUNS = "playground/runs"  # an annotation, in seconds; without it a pod runs for ever
FAILS = "playground/fails"  # with any value, the pod fails when that time is up

_RETRY_S = 0.2
_TERMINATED = 143  # a process's exit code after SIGTERM


class Start(NamedTuple):
    namespace: str
    pod: str
    job: str | None
    node: str
    at_s: float


@contextmanager
def kubelet(plane):
    stand_in = Kubelet(plane.kubeconfig)
    try:
        yield stand_in
    finally:
        stand_in.close()


class Kubelet:
    def __init__(self, kubeconfig):
        self.starts = []
        self._api = api_of(kubeconfig)
        self._seen = SimpleQueue()  # bound pods, whenever they change
        self._started_s = {}  # by uid
        self._due = {}  # by uid: when to look at a pod again, and the pod
        self._closed = threading.Event()
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self):
        self._closed.set()
        self._worker.join()
        self._api.close()

    def _watch(self):
        while not self._closed.is_set():
            try:
                for page in self._api.pages(PODS):
                    for pod in page["items"]:
                        self._seen.put(pod)
                for kind, pod in self._api.watch(PODS, page["metadata"]["resourceVersion"]):
                    if kind in ("ADDED", "MODIFIED"):
                        self._seen.put(pod)
            except ApiError:
                self._closed.wait(_RETRY_S)

    def _work(self):
        while not self._closed.is_set():
            with suppress(Empty):
                self._tend(self._seen.get(timeout=0.02))
            now_s = time.time()
            for pod in [pod for due_s, pod in self._due.values() if due_s <= now_s]:
                self._tend(pod)

    def _tend(self, pod):
        uid = pod["metadata"]["uid"]
        self._due.pop(uid, None)
        try:
            if pod["spec"].get("nodeName"):
                self._advance(pod)
        except ApiError as error:
            if error.status not in (NOT_FOUND, CONFLICT, INVALID):  # those mean that it changed, or went
                self._due[uid] = time.time() + _RETRY_S, pod

    def _advance(self, pod):
        metadata, phase = pod["metadata"], pod["status"]["phase"]
        annotations = metadata.get("annotations", {})
        if "deletionTimestamp" in metadata:
            if phase in ("Pending", "Running"):
                self._report(pod, _TERMINATED)
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
            self._api._send("DELETE", _path(pod), json=options)
        elif phase == "Pending":
            self._note_start(pod)
            self._report(pod, None)
        elif phase == "Running" and RUNS in annotations:
            end_s = self._started_s.setdefault(metadata["uid"], time.time()) + float(annotations[RUNS])
            if time.time() < end_s:
                self._due[metadata["uid"]] = end_s, pod
            else:
                self._report(pod, int(FAILS in annotations))

    def _note_start(self, pod):
        metadata, now_s = pod["metadata"], time.time()
        if metadata["uid"] not in self._started_s:
            self._started_s[metadata["uid"]] = now_s
            owners = {owner["kind"]: owner["name"] for owner in metadata.get("ownerReferences", [])}
            node = pod["spec"]["nodeName"]
            self.starts.append(Start(metadata["namespace"], metadata["name"], owners.get("Job"), node, now_s))

    def _report(self, pod, exit_code):
        status = _status(pod, self._started_s.get(pod["metadata"]["uid"], time.time()), exit_code)
        version = pod["metadata"]["resourceVersion"]
        self._api.patch(f"{_path(pod)}/status", {"metadata": {"resourceVersion": version}, "status": status})


def _path(pod):
    return path_of(PODS, pod["metadata"]["namespace"], pod["metadata"]["name"])


def _status(pod, started_s, exit_code):
    """Of a running pod, if there is no exit code."""
    started, now, running = _stamp(started_s), _stamp(time.time()), exit_code is None
    ending = {"exitCode": exit_code, "reason": "Error" if exit_code else "Completed", "finishedAt": now}
    state = (
        {"running": {"startedAt": started}} if running else {"terminated": {"startedAt": started, **ending}}
    )
    each = {"imageID": "", "ready": running, "started": running, "restartCount": 0, "state": state}
    return {
        "phase": "Running" if running else "Failed" if exit_code else "Succeeded",
        "startTime": started,
        "conditions": [
            {"type": "Initialized", "status": "True", "lastTransitionTime": started},
            {"type": "ContainersReady", "status": str(running), "lastTransitionTime": now},
            {"type": "Ready", "status": str(running), "lastTransitionTime": now},
        ],
        "containerStatuses": [
            {"name": container["name"], "image": container["image"], **each}
            for container in pod["spec"]["containers"]
        ],
    }


def _stamp(at_s):
    return f"{datetime.fromtimestamp(at_s, UTC):%Y-%m-%dT%H:%M:%SZ}"
