"""Our Helm chart on a playground. The release and its namespace are both named `slackwater`."""

import json

from playground.processes import ROOT

CHART = ROOT / "deploy/helm/slackwater"
RELEASE = "slackwater"

# Live, with no pods of its own: nothing here could run them, and they would take room on the nodes.
_VALUES = {
    "dryRun": False,
    "replicas": 0,
    "watchdog": {"schedule": "0 0 29 2 *"},
    "config": {"sites": [{"name": "a", "grid": "a.csv"}]},
}


def install_chart(plane, values):
    """Install or upgrade it, and return the kubeconfig of the controller's service account."""
    path = plane.folder / "values.json"
    path.write_text(json.dumps(_VALUES | values))
    plane.helm("upgrade", RELEASE, CHART, "--install", "-n", RELEASE, "--create-namespace", "--values", path)
    return plane.kubeconfig_of(RELEASE, RELEASE)


def uninstall_chart(plane):
    """Without the hook, whose pod would never end here."""
    plane.helm("uninstall", RELEASE, "-n", RELEASE, "--no-hooks", "--ignore-not-found")
