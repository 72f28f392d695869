"""A real API server judges each certificate: it refuses a ConfigMap unless it can call the webhook."""

import time
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import pytest
from cryptography import x509

from playground.kubernetes import api_of
from playground.processes import eventually
from playground.webhook import webhook
from slackwater.live.keys import KubernetesKeys
from slackwater.live.kubernetes.api import ApiError, path_of
from slackwater.live.kubernetes.certificates import CONFIGURATIONS, SECRETS, Certificates
from slackwater.model.units import DAY_MS, MINUTE_MS

_numbers = count()


class Scene:
    """A namespace with two webhooks. Our clock starts 300 days ago, so the API server's is never behind."""

    def __init__(self, plane, server):
        self.api, self.server, self.name = plane.api, server, f"certificates-{next(_numbers)}"
        self.now_ms = int(time.time()) * 1000 - 300 * DAY_MS
        self.secret = path_of(SECRETS, self.name, f"{self.name}-webhook")
        self.configuration = f"{CONFIGURATIONS}/{self.name}"
        plane.add_namespace(self.name)
        self.api.create(CONFIGURATIONS, self.as_installed())

    def as_installed(self):
        each = {
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"url": self.server.url},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.name}},
            "rules": [
                {
                    "operations": ["CREATE"],
                    "apiGroups": [""],
                    "apiVersions": ["v1"],
                    "resources": ["configmaps"],
                }
            ],
        }
        return {
            "metadata": {"name": self.name},
            "webhooks": [{"name": f"{n}.test.internal", **each} for n in "ab"],
        }

    def replica(self, api=None, **webhook_keys):
        keys = KubernetesKeys(namespace=self.name, name=self.name, webhook=webhook_keys)
        return Certificates(api or self.api, keys, lambda: self.now_ms)

    def accepts(self, context):
        self.server.context, calls = context, len(self.server.paths)
        try:
            self.api.create(f"/api/v1/namespaces/{self.name}/configmaps", {"metadata": {"generateName": "x"}})
        except ApiError:
            return False
        return len(self.server.paths) >= calls + 2

    def trusted(self):
        [bundle] = {each["clientConfig"]["caBundle"] for each in self.api.get(self.configuration)["webhooks"]}
        return x509.load_pem_x509_certificates(b64decode(bundle))

    def stored(self):
        return self.api.get(self.secret)["data"]

    def versions(self):
        return [
            self.api.get(path)["metadata"]["resourceVersion"] for path in (self.secret, self.configuration)
        ]


@pytest.fixture
def scene(kubernetes):
    with webhook() as server:
        scene = Scene(kubernetes, server)
        yield scene
        kubernetes.delete(scene.configuration)


def test_the_first_certificate_is_trusted_and_then_left_alone(scene):
    replica = scene.replica()
    context = replica.renew()
    eventually(lambda: scene.accepts(context))
    versions = scene.versions()
    scene.now_ms += 182 * DAY_MS
    assert replica.renew() is context
    assert scene.accepts(scene.replica().renew())
    assert scene.versions() == versions


def test_a_successor_is_trusted_before_it_is_served_and_the_old_one_until_it_expires(scene):
    fast, slow = scene.replica(), scene.replica()
    old, slow_old = fast.renew(), slow.renew()
    [first] = scene.trusted()
    eventually(lambda: scene.accepts(old))

    scene.now_ms += 200 * DAY_MS
    assert fast.renew() is old
    assert len(scene.trusted()) == 2
    assert scene.accepts(old)

    new = fast.renew()
    assert new is not old
    eventually(lambda: scene.accepts(new))
    assert scene.accepts(slow_old)

    scene.now_ms += 166 * DAY_MS
    assert fast.renew() is new
    assert first not in scene.trusted()
    assert len(scene.stored()) == 1
    eventually(lambda: not scene.accepts(old))
    assert scene.accepts(new)


def test_after_a_long_outage_an_expired_certificate_is_replaced_at_once(scene):
    scene.now_ms -= 100 * DAY_MS
    expired = scene.replica().renew()
    scene.now_ms += 400 * DAY_MS
    assert not scene.accepts(expired)
    context = scene.replica().renew()
    eventually(lambda: scene.accepts(context))
    assert len(scene.trusted()) == 1


def test_replicas_that_start_together_share_one_certificate(scene, kubernetes):
    with ExitStack() as stack, ThreadPoolExecutor(3) as pool:
        apis = [api_of(kubernetes.kubeconfig) for _ in range(3)]
        for api in apis:
            stack.callback(api.close)
        contexts = list(pool.map(lambda api: scene.replica(api).renew(), apis))
    assert len(scene.stored()) == len(scene.trusted()) == 1
    eventually(lambda: all(map(scene.accepts, contexts)))


class Overtaken:
    """An API at which something else happens just before one of the requests."""

    def __init__(self, api, request, interruption):
        self._api, self._countdown, self._interruption = api, count(request, -1), interruption

    def __getattr__(self, method):
        if next(self._countdown) == 0:
            self._interruption()
        return getattr(self._api, method)


@pytest.mark.parametrize("request_number", range(4))
def test_a_replica_overtaken_at_any_step_of_a_renewal_adds_no_certificate(scene, request_number):
    scene.replica().renew()
    scene.now_ms += 200 * DAY_MS
    scene.replica(Overtaken(scene.api, request_number, scene.replica().renew)).renew()
    assert len(scene.stored()) == len(scene.trusted()) == 2


@pytest.mark.parametrize("request_number", range(3))
def test_a_replica_with_outdated_news_does_not_undo_anothers_bundle(scene, request_number):
    scene.replica().renew()
    scene.now_ms += 10 * DAY_MS
    version = {"resourceVersion": scene.versions()[1], "name": scene.name}
    scene.api.replace(scene.configuration, scene.as_installed() | {"metadata": version})  # no bundles
    upgraded = scene.replica(hosts=["127.0.0.1", "localhost"])
    scene.replica(Overtaken(scene.api, request_number, upgraded.renew)).renew()
    assert len(scene.trusted()) == 2


def test_replicas_with_other_hosts_each_keep_their_own(scene):
    elsewhere, here = scene.replica(hosts="slackwater.slackwater.svc"), scene.replica()
    contexts = elsewhere.renew(), here.renew()
    versions = scene.versions()
    assert (elsewhere.renew(), here.renew()) == contexts
    assert scene.versions() == versions
    eventually(lambda: scene.accepts(contexts[1]))
    assert not scene.accepts(contexts[0])


def test_a_shorter_lifetime_applies_to_the_present_certificate(scene):
    scene.replica().renew()
    scene.now_ms += 16 * DAY_MS
    scene.replica(certificate_lifetime="30d").renew()
    ends_ms = sorted(each.not_valid_after_utc.timestamp() * 1000 for each in scene.trusted())
    assert ends_ms == [scene.now_ms + 30 * DAY_MS, scene.now_ms + 349 * DAY_MS]


def test_emptying_the_secret_revokes_its_key_without_a_gap(scene):
    replica = scene.replica()
    old = replica.renew()
    eventually(lambda: scene.accepts(old))
    scene.now_ms += DAY_MS
    scene.api.patch(scene.secret, {"data": None})
    assert replica.renew() is old
    assert len(scene.trusted()) == 2
    scene.now_ms += MINUTE_MS
    new = replica.renew()
    scene.now_ms += 2 * MINUTE_MS
    assert replica.renew() is new
    eventually(lambda: not scene.accepts(old))
    assert scene.accepts(new)


def test_a_damaged_entry_is_replaced_and_others_are_kept(scene):
    scene.replica().renew()
    [(key, pem)] = scene.stored().items()
    cut_short = b64encode(b64decode(pem)[:-60]).decode()
    scene.api.patch(scene.secret, {"data": {key: cut_short, "junk.pem": "AAAA", "note": "AAAA"}})
    context = scene.replica().renew()
    eventually(lambda: scene.accepts(context))
    assert {key, "junk.pem", "note"} & scene.stored().keys() == {"note"}


def test_the_key_is_left_in_no_file_or_log(scene, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    caplog.set_level("DEBUG")
    replica = scene.replica()
    replica.renew()
    [pem] = scene.stored().values()
    told = caplog.text + repr(vars(replica))
    assert [secret for secret in (pem[-60:], "PRIVATE KEY") if secret in told] == []
    assert list(tmp_path.iterdir()) == []


def test_a_missing_configuration_is_named(scene):
    with pytest.raises(ApiError, match='"absent" not found'):
        scene.replica(configuration="absent").renew()
