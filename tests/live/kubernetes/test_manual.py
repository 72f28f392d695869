"""The manual's exports from Kubernetes, on a real control plane."""

import json

import manual
from playground.kubelet import RUNS
from playground.processes import BIN, eventually
from slackwater.live.kubernetes.api import NODES, PODS, path_of

NAME = "manual"


def test_the_exports_are_read(kubernetes, tmp_path, request):
    kubernetes.add_namespace(NAME)
    kubernetes.add_node(NAME)
    request.addfinalizer(lambda: kubernetes.delete(f"{NODES}/{NAME}"))
    container = {"name": "main", "image": "none", "resources": {"requests": {"cpu": "1"}}}
    spec = {"containers": [container], "restartPolicy": "Never", "nodeName": NAME}
    pod = {"metadata": {"name": NAME, "annotations": {RUNS: "2"}}, "spec": spec}
    kubernetes.api.create(path_of(PODS, NAME), pod)
    eventually(lambda: kubernetes.api.get(path_of(PODS, NAME, NAME))["status"]["phase"] == "Succeeded")

    exports = f"export KUBECONFIG={kubernetes.kubeconfig} KUBECACHEDIR=cache PATH={BIN}:$PATH"
    manual.run(tmp_path, "\n".join([exports, *manual.commands("docs/kubernetes-logs.md", "kubectl")]))
    for kind, file in (("jobs", "jobs.json"), ("hosts", "nodes.json")):
        assert json.loads(manual.run(tmp_path, f"slackwater inspect {file} --json"))[kind] >= 1
