"""One controller, under the chart's service account. Its policy waits as long as it may, and prefers `b`."""

import base64
import json
import ssl
import time

import httpx
import pytest

from live.kubernetes.harbour import job, pod
from playground.kubelet import FAILS
from playground.kubernetes import CommandError
from playground.processes import eventually
from slackwater.live.kubernetes import affinity, marks
from slackwater.live.kubernetes.api import CRON_JOBS, JOBS, PODS, ApiError, path_of
from slackwater.live.kubernetes.objects import address, is_marked, latest_start_ms
from slackwater.model.units import parse_instant_ms

ENABLED = {marks.ENABLED: "true"}


@pytest.fixture(scope="module", autouse=True)
def server(whole_harbour, tmp_path_factory):
    started = whole_harbour.serve(tmp_path_factory.mktemp("server"))
    whole_harbour.await_holding()
    return started


def slack_s(item):
    return (latest_start_ms(item) - parse_instant_ms(item["metadata"]["creationTimestamp"])) / 1000


def preference(zone):
    term = {"weight": 1, "preference": {"matchExpressions": [{"key": zone, "operator": "Exists"}]}}
    return {"nodeAffinity": {affinity.PREFERRED: [term]}}


def test_on_an_idle_cluster_work_is_held_and_then_runs_at_the_chosen_site(port):
    began_s = time.time()
    made = [port.create(pod("pod", "8s")), port.create(job("job", "8s"))]
    for name in ("pod", "job"):
        start = port.await_start(name)
        assert 4 < start.at_s - began_s < 10
        assert start.node.startswith("b")
    assert not any(is_marked(port.fresh(item)) for item in made)


def test_describe_says_why_and_until_when(port, server):
    held = port.create(job("job", "30min"))
    eventually(lambda: "Held" in port.plane.kubectl("describe", "job/job", "-n", port.namespace).split())
    described, notes = port.plane.kubectl("describe", "job/job", "-n", port.namespace), port.fresh(held)
    notes = notes["metadata"]["annotations"]
    assert f"The tide turns at b. It is released by {notes[marks.LATEST_START]}" in described
    assert 0 <= parse_instant_ms(notes[marks.LATEST_START]) - parse_instant_ms(notes[marks.UNTIL]) <= 4000
    assert notes[marks.SITE] == "b"
    eventually(lambda: f"{port.namespace}/job" in server.get("/").text)


@pytest.mark.parametrize(
    "item",
    [
        pod("x", labels={"realtime": "critical"}),
        job("x", labels={"realtime": "critical"}),
        pod("x", restartPolicy="Always"),
        pod("x", labels={marks.ENABLED: "false"}),
        pod("x", nodeName="a-1"),  # with a gate it would be refused
        pod("x", slack="0s"),
        pod("x")
        | {"spec": {"restartPolicy": "Never", "containers": [{"name": "sh", "image": "i", "stdin": True}]}},
        job("x", labels={"kueue.x-k8s.io/queue-name": "q"}),
    ],
)
def test_what_may_not_wait_is_not_held(port, item):
    assert not is_marked(port.create(item))
    port.await_start("x")


def test_only_what_opts_in_is_held(port):
    port.new_namespace(enabled=False)
    assert not is_marked(port.create(pod("plain")))
    assert is_marked(port.create(pod("labelled", labels=ENABLED)))
    assert is_marked(port.create(job("by-its-template", labels=ENABLED)))
    system = port.api.create(f"{path_of(PODS, 'kube-system')}?dryRun=All", pod("system", labels=ENABLED))
    assert not is_marked(system)


@pytest.mark.parametrize("kind", ["deployments", "statefulsets", "daemonsets"])
def test_services_are_never_held_but_may_be_steered(port, kind):
    template = pod("", runs=None, labels=ENABLED | {"app": "x"}, restartPolicy="Always")
    service = {
        "metadata": {"name": "x"},
        "spec": {"selector": {"matchLabels": {"app": "x"}}, "template": template},
    }
    made = port.api.create(path_of(f"/apis/apps/v1/{kind}", port.namespace), service)
    sites = eventually(lambda: len(port.starts()) >= (4 if kind == "daemonsets" else 1) and port.starts())
    assert {start.node[0] for start in sites} == ({"a", "b"} if kind == "daemonsets" else {"b"})
    port.plane.delete(path_of(f"/apis/apps/v1/{kind}", port.namespace, made["metadata"]["name"]))


def test_a_job_is_held_once_and_its_deadline_does_not_run_meanwhile(port):
    port.create(job("retried", "4s", notes={FAILS: "yes"}, spec={"backoffLimit": 1}))
    limited = port.create(job("limited", "10s", runs=0.1, spec={"activeDeadlineSeconds": 5}))
    eventually(lambda: port.fresh(limited)["status"].get("succeeded"))
    eventually(lambda: len(port.starts("retried")) == 2)
    assert not any(map(is_marked, port.api.get(path_of(PODS, port.namespace))["items"]))


def test_others_gates_and_preferences_are_kept(port):
    gates = [{"name": "example.org/theirs"}]
    made = port.create(pod("x", "3s", schedulingGates=gates, affinity=preference("zone")))
    assert len(made["spec"]["schedulingGates"]) == 2
    spec = eventually(lambda: not is_marked(now := port.fresh(made)) and now)["spec"]
    assert spec["schedulingGates"] == gates
    assert spec["affinity"] == preference("zone")


def test_a_jobs_manifest_can_be_applied_again(port):
    manifests = [
        job("plain", "2s", notes={marks.LOCATIONS: "a,b"}),
        job("own", "2s", affinity=preference("zone")),
    ]
    text = "\n".join(json.dumps(each | {"apiVersion": "batch/v1", "kind": "Job"}) for each in manifests)
    port.plane.kubectl("apply", "-n", port.namespace, "-f-", input=text)
    eventually(lambda: len(port.starts()) == 2)
    assert len(port.plane.kubectl("apply", "-n", port.namespace, "-f-", input=text).splitlines()) == 2


def test_where_affinity_is_forbidden_work_is_released_without_it(port):
    path, meta = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic", {"name": port.namespace}
    rule = {"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["jobs"]}
    where = {"matchLabels": {"kubernetes.io/metadata.name": port.namespace}}
    spec = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": where},
        "validations": [{"expression": "!has(object.spec.template.spec.affinity)"}],
    }
    port.api.create(f"{path}ies", {"metadata": meta, "spec": spec})
    binding = {"policyName": port.namespace, "validationActions": ["Deny"]}
    port.api.create(f"{path}ybindings", {"metadata": meta, "spec": binding})
    made = port.create(job("x", "8s"))
    port.await_start("x", timeout_s=15)
    assert "affinity" not in port.fresh(made)["spec"]["template"]["spec"]


def test_a_pod_that_asks_for_more_than_can_be_counted_is_still_released(port):
    item = pod("x", "3s")
    item["spec"]["containers"][0]["resources"]["requests"]["memory"] = "8Ei"
    made = port.create(item)
    eventually(lambda: not is_marked(port.fresh(made)), timeout_s=10)


def test_a_job_that_its_owner_suspends_is_left_alone(port):
    theirs, ours = (
        port.create(job("theirs", "2s", spec={"suspend": True})),
        port.create(job("ours", runs=None)),
    )
    port.api.patch(address(ours), {"spec": {"suspend": False}})
    eventually(lambda: not is_marked(port.fresh(ours)))
    port.api.patch(address(ours), {"spec": {"suspend": True}})
    assert port.stays_held("theirs", 4)
    assert [port.fresh(each)["spec"]["suspend"] for each in (theirs, ours)] == [True, True]


def test_an_owner_can_bring_the_latest_start_forward(port):
    port.create(pod("x"))
    port.plane.kubectl("annotate", "pod/x", "-n", port.namespace, "--overwrite", f"{marks.LATEST_START}=now")
    port.await_start("x", timeout_s=10)


def test_locations_bind_even_when_the_greener_site_is_elsewhere(port):
    own = {
        "nodeSelectorTerms": [
            {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "NotIn", "values": ["a-1"]}]}
        ]
    }
    port.create(
        pod("pod", "4s", notes={marks.LOCATIONS: "A"}, affinity={"nodeAffinity": {affinity.REQUIRED: own}})
    )
    port.create(job("job", "4s", notes={marks.LOCATIONS: " a "}))
    port.create(pod("selector", "4s", nodeSelector={"location": "a"}))
    port.create(pod("region", "0s", notes={marks.LOCATIONS: "b"}))
    assert port.await_start("pod").node == "a-2"
    assert [port.await_start(name).node[0] for name in ("job", "selector", "region")] == ["a", "a", "b"]
    with pytest.raises(ApiError, match="'c'"):
        port.create(pod("nowhere", notes={marks.LOCATIONS: "a, c"}))


def test_a_full_site_spills_over(port):
    for number in range(3):
        port.create(job(f"wide-{number}", "4s", runs=None, cores=7))
    starts = eventually(lambda: len(port.starts()) == 3 and port.starts())
    assert sorted(start.node[0] for start in starts) == ["a", "b", "b"]


@pytest.mark.parametrize("policy", ["Forbid", "Replace"])
def test_a_cron_jobs_run_is_over_before_the_next(port, policy):
    template = job("", "24h")
    spec = {"schedule": "@every 10s", "concurrencyPolicy": policy, "jobTemplate": {"spec": template["spec"]}}
    port.api.create(path_of(CRON_JOBS, port.namespace), {"metadata": {"name": "cron"}, "spec": spec})
    (first,) = eventually(lambda: port.api.get(path_of(JOBS, port.namespace))["items"])
    assert slack_s(first) == pytest.approx(0.9 * 10 - 1, abs=1)
    start = port.await_start(first["metadata"]["name"])
    assert 3 < start.at_s - parse_instant_ms(first["metadata"]["creationTimestamp"]) / 1000 < 10


def test_outlandish_work_does_not_stop_the_holding_of_other_work(port, server):
    port.create(job("endless", notes={marks.DURATION: "0s"}, spec={"activeDeadlineSeconds": 2**63 - 1}))
    port.create(job("wide", cores=9e15, spec={"parallelism": 2**31 - 1}))
    forged = {marks.LATEST_START: "9999-12-31T00:00:00Z"}
    port.create(pod("forged", notes=forged, schedulingGates=[{"name": marks.GATE}]))
    port.create(pod("plain"))
    held = eventually(lambda: (now := server.status["held"]) and now[-1]["id"].endswith("forged") and now)
    assert held[-1]["latest_ms"] - held[-1]["submitted_ms"] == 7 * 24 * 3_600_000
    assert port.stays_held("plain", 6)
    assert not server.status["troubles"]


def test_a_deadline_leaves_time_to_run(port):
    made = port.create(pod("x", None, notes={marks.DEADLINE: "30h", marks.DURATION: "2h"}))
    assert slack_s(made) == pytest.approx(28 * 3600, abs=1)


def test_a_faulty_annotation_is_told_at_once_and_holds_nothing(port):
    manifest = pod("x", "tomorrow") | {"apiVersion": "v1", "kind": "Pod"}
    with pytest.raises(CommandError, match="slackwater/slack: 'tomorrow' is not a duration"):
        port.plane.kubectl(
            "create", "-n", port.namespace, "-f-", "--warnings-as-errors", input=json.dumps(manifest)
        )
    port.await_start("x")


def test_a_held_pod_uses_quota_and_a_held_job_does_not(port):
    quota = {"metadata": {"name": "q"}, "spec": {"hard": {"pods": "1"}}}
    path = path_of("/api/v1/resourcequotas", port.namespace)
    port.api.create(path, quota)
    eventually(lambda: port.api.get(f"{path}/q")["status"].get("used"))
    port.create(job("job"))
    port.create(pod("pod"))
    with pytest.raises(ApiError, match="exceeded quota"):
        port.create(pod("another"))


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"x" * 5 * 2**20, 413), (b"{}", 400), (b"\xff", 400), (b"[" * 100_000, 400)],
    ids=range(4),
)
def test_a_request_that_is_too_big_or_no_review_is_refused(port, body, status):
    (ours, *_) = port.api.get(
        "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/slackwater"
    )["webhooks"]
    trust = ssl.create_default_context(cadata=base64.b64decode(ours["clientConfig"]["caBundle"]).decode())
    assert (
        httpx.post(ours["clientConfig"]["url"], content=body, verify=trust, trust_env=False).status_code
        == status
    )
    assert is_marked(port.create(pod("x")))
