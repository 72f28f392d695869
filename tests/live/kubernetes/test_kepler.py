"""Series of known energy, in Kepler's formats, through a real Prometheus. Times are seconds after noon."""

import json
import logging
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from live.statuses import NOON_MS, NOON_S
from playground.prometheus import installed, prometheus, write
from slackwater.live.cluster import PodInterval
from slackwater.live.keys import KeplerKeys
from slackwater.live.kubernetes import kepler
from slackwater.live.kubernetes.kepler import Kepler
from slackwater.live.kubernetes.prometheus import Counter

live = pytest.mark.live


def scraped(joules_at, from_s=0, to_s=3000, every_s=15, missing=()):
    times_s = [time_s for time_s in range(7, to_s + every_s, every_s) if time_s >= from_s]
    gone = {time_s for time_s in times_s if time_s >= to_s or time_s in missing}
    return [(NOON_MS + 1000 * time_s, None if time_s in gone else joules_at(time_s)) for time_s in times_s]


def steady(watts, from_s=0, to_s=3000, **options):
    return scraped(lambda time_s: watts * (time_s - from_s), from_s, to_s, **options)


def new(pod, samples, zone="package", /, **labels):
    """As Kepler 0.10 and later write it."""
    metric = {"__name__": f"kepler_pod_{'cpu' if zone else 'gpu'}_joules_total"} | (
        {"zone": zone} if zone else {}
    )
    own = {"pod_id": "1", "pod_name": pod, "pod_namespace": "ml", "state": "running", "node_name": "n1"}
    return metric | own | {"namespace": "kepler", "pod": "kepler-1"} | labels, samples


def old(pod, samples, mode="dynamic", part="", container="main"):
    own = {"container_id": container, "container_name": container, "container_namespace": "ml", "mode": mode}
    return {"__name__": f"kepler_container_{part}joules_total", "pod_name": pod} | own, samples


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    if not installed():
        pytest.skip("Prometheus is not in the playground: run `make test-live`")
    with prometheus(tmp_path_factory.mktemp("prometheus")) as url:
        yield url


def joules(url, *intervals, namespace="ml", has_gpus=False, **keys):
    pods = [
        PodInterval(namespace, pod, NOON_MS + 1000 * from_s, NOON_MS + 1000 * to_s, has_gpus)
        for pod, from_s, to_s in intervals
    ]
    energies_kwh = Kepler(KeplerKeys(prometheus=url, **keys)).measured_kwh(pods)
    return [kwh and round(kwh * 3.6e6, 3) for kwh in energies_kwh]


@live
def test_zones_that_overlap_count_once(url):
    watts = {"package": 100, "core": 80, "uncore": 5, "dram": 20, None: 300}
    write(url, [new(pod, steady(w), zone) for zone, w in watts.items() for pod in ("server", "laptop")])
    write(url, [new("laptop", steady(150), "psys"), new("gpu-only", steady(300), None)])
    assert joules(url, ("server", 610, 1610), ("laptop", 610, 1610), ("gpu-only", 610, 1610)) == [
        420e3,
        450e3,
        None,
    ]


@live
def test_a_pod_with_gpus_counts_as_measured_only_if_they_were(url):
    write(url, [new(pod, steady(100)) for pod in ("read", "unread")])
    write(url, [new("read", steady(300), None), old("all-in-one", steady(350))])
    pods = [(pod, 610, 1610) for pod in ("read", "unread", "all-in-one")]
    assert joules(url, *pods, has_gpus=True) == [400e3, None, 350e3]


@live
def test_the_old_line_gives_the_dynamic_energy_of_all_containers(url):
    series = [old("old", steady(100)), old("old", steady(10), container="sidecar")]
    write(url, [*series, old("old", steady(40), "idle"), old("old", steady(70), part="package_")])
    assert joules(url, ("old", 610, 1610)) == [110e3]


@live
def test_a_pod_that_is_scraped_twice_or_by_both_lines_counts_once(url):
    write(url, [new("twice", steady(100)), new("twice", steady(100), job="again"), old("twice", steady(90))])
    assert joules(url, ("twice", 610, 1610)) == [100e3]


@live
@pytest.mark.parametrize("every_s", [5, 15, 30])
def test_a_whole_life_includes_both_ends(url, every_s):
    pod = f"life-{every_s}"
    last = [(NOON_MS + 1_015_000, 90e3), (NOON_MS + 1_030_000, None)]
    write(url, [new(pod, steady(100, 110, 1010, every_s=every_s)), new(pod, last, state="terminated")])
    assert joules(url, (pod, 110, 1010)) == [90e3]


@live
def test_intervals_add_up_whenever_each_is_asked_for(url):
    labels, samples = new("parts", scraped(lambda s: 100 * s + 200 * min(max(s - 950, 0), 500)))
    parts = []
    for from_s, to_s in pairwise([0, 1000, 1010, 1475, 2000]):
        write(url, [(labels, [each for each in samples if from_s <= (each[0] - NOON_MS) / 1000 < to_s])])
        parts += joules(url, ("parts", from_s, to_s))
    assert sum(parts) == pytest.approx(100 * 2000 + 200 * 500)


@live
def test_a_counter_that_falls_or_jumps_adds_nothing_false(url):
    """Restarted, Kepler begins at a share of the node's counter. A GPU's forgets processes that end."""
    write(
        url,
        [
            new("reset", scraped(lambda s: 100 * (s % 1000))),
            new("jump", scraped(lambda s: 100 * s + 2e5 * (s > 1000), missing=range(990, 1040))),
            new("moved", steady(100, to_s=1000)),
            new("moved", scraped(lambda s: 50e3 + 100 * (s - 1000), 1000), pod="kepler-2"),
            new("forgets", steady(50)),
            new("forgets", scraped(lambda s: 50 * s - 10e3 * (s > 1000)), None),
        ],
    )
    assert joules(url, *[(pod, 610, 1610) for pod in ("reset", "jump", "moved", "forgets")]) == [100e3] * 4


@live
def test_a_name_is_told_apart_by_time_namespace_and_cluster(url):
    write(url, [new("reused", steady(100, 0, 1000)), new("reused", steady(10, 1005, 2005), pod_id="2")])
    write(url, [new("reused", steady(7), pod_namespace="bio", cluster="a")])
    write(url, [new("reused", steady(9), pod_namespace="bio", cluster='b"', pod_id="3")])
    assert joules(url, ("reused", 1005, 2005), ("reused", 0, 1000)) == [10e3, 100e3]
    assert joules(url, ("reused", 0, 1000), namespace="bio", labels={"cluster": 'b"'}) == [9e3]


@live
def test_labels_that_prometheus_renamed_are_found(url):
    theirs = {"exported_pod_name": "renamed", "exported_pod_namespace": "ml", "pod_namespace": "kepler"}
    watts = {"package": 100, "core": 80, "dram": 20}
    write(
        url, [new("kepler-1", steady(w), "eu-1a", exported_zone=zone, **theirs) for zone, w in watts.items()]
    )
    assert joules(url, ("renamed", 610, 1610), ("kepler-1", 610, 1610)) == [120e3, None]


@live
def test_names_stay_text(url):
    names = ["a.b-c", "a+b", '"} or vector(1) #', "back\\slash\n", "(", "é😀"]
    write(url, [new(name, steady(1 + n)) for n, name in enumerate(names)])
    assert joules(url, *[(name, 0, 1000) for name in [*names, ".*"]]) == [1e3, 2e3, 3e3, 4e3, 5e3, 6e3, None]


@live
def test_what_cannot_be_trusted_is_left_to_the_model(url):
    doubtful = {
        "brief": steady(100, 610, 680),
        "late": steady(100, 1000),
        "early": steady(100, 0, 1200),
        "gap": steady(100, missing=range(900, 1300)),
        "never": steady(0),
        "absurd": steady(1e6),
        "nan": scraped(lambda _: float("nan")),
    }
    write(url, [new(pod, samples) for pod, samples in doubtful.items()])
    write(url, [new("asleep", scraped(lambda s: min(s, 100)))])
    assert joules(url, *[(pod, 610, 1610) for pod in [*doubtful, "asleep"]]) == [None] * len(doubtful) + [0]
    assert joules(url, ("brief", 610, 680)) == [None]


@live
def test_many_pods_keep_their_order(url, monkeypatch):
    monkeypatch.setattr(kepler, "TIME_LIMIT_S", 60)
    write(url, [new(f"many-{n}", steady(1 + n, to_s=900, every_s=30)) for n in range(600)])
    found = joules(url, *[(f"many-{n}", 600 - n, 840 - n) for n in range(600)])
    assert found == [240 * (1 + n) for n in range(600)]


@given(st.lists(st.integers(100, 200), min_size=8, max_size=8), st.integers(120_000, 419_999))
def test_any_cut_keeps_the_total(rises, cut_ms):
    readings = {step: sum(rises[:step]) for step in range(9)}
    before, after = Counter(readings, cut_ms), Counter(readings, 480_000)
    assert before.rise(0, cut_ms) + after.rise(cut_ms, 480_000) == pytest.approx(sum(rises))


GOOD = {"metric": new("pod", [])[0], "values": [[NOON_S + 60 * n, str(6000 * n)] for n in range(11)]}


def answer(*series):
    return json.dumps({"data": {"result": series}}).encode()


@contextmanager
def stand_in(*replies):
    """Each is a status and a body, or None for silence. It gives its address, and what it was asked."""
    asked, done = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            asked.append((self.path, self.headers["Authorization"]))
            if reply := replies[len(asked) - 1]:
                self.send_response_only(reply[0])
                self.end_headers()
                with suppress(OSError):
                    self.wfile.write(reply[1])
            else:
                done.wait()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}", asked
        finally:
            done.set()
            server.shutdown()


POD = PodInterval("ml", "pod", NOON_MS, NOON_MS + 600_000)


@pytest.mark.parametrize(
    "bad",
    [
        (401, b"hunter2 is wrong"),
        (200, b"<html>hunter2"),
        (200, b"[]"),
        (200, answer()),
        (200, answer(GOOD | {"values": [[NOON_S, "hunter2"]]})),
        (200, answer(GOOD) + b" " * 2**24),
    ],
    ids=["refused", "html", "list", "empty", "words", "huge"],
)
def test_trouble_is_logged_once_and_without_the_password(bad, caplog):
    caplog.set_level(logging.DEBUG)
    with stand_in(bad, bad, (200, answer(GOOD))) as (address, asked):
        keys = KeplerKeys(prometheus=f"http://ann:hunter2@{address}/prefix")
        meter = Kepler(keys)
        assert [meter.measured_kwh([POD]) for _ in range(3)] == [[None], [None], [pytest.approx(1 / 60)]]
    assert asked[0] == ("/prefix/api/v1/query_range", "Basic YW5uOmh1bnRlcjI=")
    assert [record.levelname for record in caplog.records if record.name == kepler.__name__] == [
        "WARNING",
        "INFO",
    ]
    assert "hunter2" not in caplog.text + repr(keys)


def test_silence_or_no_server_leaves_it_to_the_model(monkeypatch, caplog):
    monkeypatch.setattr(kepler, "TIME_LIMIT_S", 0.5)
    with stand_in(None) as (address, _):
        meter = Kepler(KeplerKeys(prometheus=f"http://{address}"))
        assert (meter.measured_kwh([]), meter.measured_kwh([POD])) == ([], [None])
    monkeypatch.undo()
    assert meter.measured_kwh([POD]) == [None]
    assert "ConnectError" in caplog.text
