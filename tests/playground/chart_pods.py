"""The chart's own pods, whose commands run here as processes since there is no container engine."""

import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import yaml

from playground.chart import RELEASE
from playground.kubelet import RUNS
from playground.processes import eventually, free_port, start
from slackwater.live.kubernetes.api import PODS, path_of


def own_pod(plane, component):
    """The controller's, the watchdog's or the hook's, once the API server has admitted it."""
    selector, live = f"app.kubernetes.io/component={component}", "status.phase!=Succeeded"
    return eventually(
        lambda: plane.api.get(path_of(PODS, RELEASE), labelSelector=selector, fieldSelector=live)["items"]
    )[0]


def _finish(plane, own):
    path = path_of(PODS, RELEASE, own["metadata"]["name"])
    plane.api.patch(path, {"metadata": {"annotations": {RUNS: "0"}}})


@contextmanager
def hook_of(plane, *command):
    """Run helm, which waits while its hook's pod is looked at."""
    with ThreadPoolExecutor(1) as pool:
        helm = pool.submit(plane.helm, *command, "-n", RELEASE, "--timeout=60s")
        hook = own_pod(plane, "release")
        try:
            yield hook
        finally:
            _finish(plane, hook)
            helm.result()


@contextmanager
def running(plane, own, folder):
    """A pod's command, with its account, environment and ConfigMap, but under `folder` and on loopback."""
    [container] = own["spec"]["containers"]
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}

    def moved(text):
        return re.sub(f"({'|'.join(mounts.values())})/", rf"{folder}\1/", text).replace(
            "0.0.0.0", "127.0.0.1"
        )

    for path in mounts.values():
        Path(f"{folder}{path}").mkdir(parents=True)
    [source] = [volume["configMap"]["name"] for volume in own["spec"]["volumes"] if "configMap" in volume]
    files = plane.api.get(f"/api/v1/namespaces/{RELEASE}/configmaps/{source}")["data"]
    config = yaml.safe_load(moved(files["config.yaml"]))
    config["kubernetes"]["kubeconfig"] = str(plane.kubeconfig_of(RELEASE, own["spec"]["serviceAccountName"]))
    config |= {"listen": free_port(), "probes": free_port()}
    config["kubernetes"].setdefault("webhook", {})["listen"] = free_port()
    for name, text in (files | {"config.yaml": json.dumps(config)}).items():
        Path(f"{folder}{mounts['config']}", name).write_text(text)

    environment = {each["name"]: moved(each["value"]) for each in container["env"]}
    del environment["NUMBA_CACHE_DIR"]  # or it would compile everything again
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with start(map(moved, container["command"]), folder / "log", env=os.environ | environment) as process:
        try:
            yield process, config
        finally:
            process.kill()
            print((folder / "log").read_text())
